// The slide list, and the ways to bring in a slide.
import { chooseFile, dialog, fill, make, parts, toast } from './dom.js';
import { act, open, present, state, watch } from './store.js';

const LISTED = 500;

export function mount(root) {
  const ui = parts(root);
  const setDark = (dark) => document.body.classList.toggle('dark', dark);
  if (localStorage.getItem('theme')) setDark(localStorage.getItem('theme') === 'dark');
  ui.theme.onclick = () => localStorage.setItem('theme', setDark(!document.body.classList.contains('dark')) ? 'dark' : 'light');
  ui.open.onclick = async () => take(state.library.desktop ? act('POST', '/desktop/open') : upload(ui.open));
  ui.folder.onclick = () => take(act('POST', '/desktop/open', undefined, { folder: true }));
  ui.refresh.onclick = () => act('POST', '/library');
  ui.public.onclick = () => act('POST', '/public-slide');
  ui.prepare.onclick = () => act(state.library.preparing.running ? 'DELETE' : 'POST', '/prepare', undefined, { slide: state.id });
  ui.present.onclick = () => (state.present ? present(false) : startPresenting());
  ui.filter.oninput = render;
  let fetching = false;
  watch(render);

  function render() {
    const library = state.library;
    const wanted = state.present ? '' : ui.filter.value.toLowerCase();
    const slides = (library?.slides ?? []).filter((s) => `${s.name} ${s.accession}`.toLowerCase().includes(wanted));
    showList(ui.slides, slides);
    ui.present.textContent = state.present ? 'End presentation' : 'Present';
    for (const control of [ui.open, ui.prepare, ui.present]) control.disabled = !library || control.ariaBusy === 'true';
    if (!library) return;
    const [, done, total] = library.preparing.progress;
    ui.prepare.textContent = library.preparing.running ? `Stop preparing (${done} of ${total})` : 'Prepare folder';
    ui.folder.hidden = !library.desktop;
    const real = library.slides.find((slide) => slide.name === 'CMU-1-Small-Region.svs');
    ui.public.hidden = !library.offers_public || Boolean(real);
    const justEnded = fetching && !library.fetching.running;
    ui.public.disabled = fetching = library.fetching.running;
    if (justEnded) library.fetching.error ? toast(library.fetching.error) : open(real.id);
  }
}

function showList(list, slides) {
  const groups = new Map();
  for (const slide of slides.slice(0, LISTED)) groups.set(slide.accession, [...(groups.get(slide.accession) ?? []), slide]);
  const names = [...groups.keys()].sort((a, b) => !a - !b || a.localeCompare(b, 'en', { numeric: true }));
  fill(list, slides.map(({ id, name, accession, place }) => [id, name, accession, place]), () => [
    ...names.flatMap((name) => [make('h3', {}, name || (names.length > 1 ? 'Other slides' : 'Slides')), ...groups.get(name).map(item)]),
    ...(slides.length > LISTED ? [make('p', { className: 'note' }, `${slides.length - LISTED} more: type to find them.`)] : []),
  ]);
  const statuses = new Map(slides.map((slide) => [slide.id, slide.status]));
  for (const element of list.querySelectorAll('.slide')) {
    element.ariaCurrent = String(element.value === state.id);
    element.querySelector('small').textContent = statuses.get(element.value);
  }
}

function item({ id, name, place }) {
  const picture = make('img', { loading: 'lazy', alt: '', onerror: () => (picture.style.visibility = 'hidden') });
  picture.src = `/api/slides/${id}/thumbnail`;
  const text = make('span', {}, make('b', {}, place ? `${place} · ${name}` : name), make('small'));
  return make('button', { className: 'slide', value: id, title: name, onclick: () => open(id) }, picture, text);
}

async function upload(control) {
  const file = await chooseFile();
  Object.assign(control, { disabled: true, ariaBusy: 'true', textContent: 'Copying…' });
  const result = await act('POST', '/upload', file, { name: file.name });
  Object.assign(control, { disabled: false, ariaBusy: 'false', textContent: 'Open…' });
  return result;
}

async function take(pending) {
  const result = await pending;
  if (result?.slide) await open(result.slide);
  else if (result?.bundle) toast('The demo bundle is stored. Open its slide to see it.');
}

async function startPresenting() {
  const cases = new Map(state.library.slides.filter((slide) => slide.case).map((slide) => [slide.case, slide]));
  const boxes = [...cases].map(([id, slide]) => {
    const box = make('input', { type: 'checkbox', value: id, checked: slide.presented || id === state.slide?.case?.id });
    return make('label', { className: 'row' }, box, slide.accession || slide.name);
  });
  const note = make('p', {}, 'Only these cases will show, without file names, accession numbers, notes or labels. Questions that you asked earlier stay visible.');
  if (!(await dialog('Present', [note, make('div', { className: 'choices' }, ...boxes)], 'Start'))) return;
  const chosen = boxes.map((label) => label.firstChild).filter((box) => box.checked).map((box) => Number(box.value));
  if ((await act('PUT', '/presented', { chosen })) !== undefined) await present(true);
}
