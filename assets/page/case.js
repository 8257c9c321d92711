// The case that the open slide belongs to.
import { dialog, fillOptions, make, parts, toast } from './dom.js';
import { setScale } from './status.js';
import { act, here, open, refreshList, request, state, url, watch } from './store.js';

export function mount(root) {
  const ui = parts(root);
  const fields = [...ui.fields.querySelectorAll('[name]')];
  let saving = Promise.resolve(); // in order, so that the last keystroke wins
  let pending = 0;
  let shown = null;
  for (const field of fields) {
    field.oninput = () => {
      const [path, value] = [here(`/case/${field.name}`), field.value];
      pending++;
      saving = saving.then(() => act('PUT', path, { value })).finally(() => pending--);
    };
  }
  ui.case.onchange = () => act('PUT', here('/case'), { case: Number(ui.case.value) || null });
  ui.scale.onsubmit = (event) => {
    event.preventDefault();
    setScale(ui.mpp.value);
  };
  ui.label.onclick = () => showLabel().catch((error) => toast(error.message));
  ui.delete.onclick = deleteCase;

  watch(() => {
    const { case: stated, scale, size } = state.slide ?? {};
    const switched = shown !== (shown = `${state.id} ${stated?.id}`);
    const isFree = (field) => switched || (!pending && field !== document.activeElement);
    ui.fields.disabled = !stated;
    for (const field of fields.filter(isFree)) field.value = stated?.[field.name] ?? '';
    if (switched || !ui.scale.contains(document.activeElement)) ui.mpp.value = scale?.mpp ? +scale.mpp.toPrecision(5) : '';
    ui.scale.hidden = ui.label.hidden = !size;
    ui.origin.textContent = scale ? `${scale.mpp ? 'Origin' : 'No scale'}: ${scale.origin}.` : '';
    const named = (state.library?.slides ?? []).filter((slide) => slide.accession && !state.present);
    const cases = new Map(named.map((slide) => [slide.case, slide.accession]));
    if (stated) cases.set(stated.id, `${stated.accession || 'An unnamed case'} (${stated.slides} slide${stated.slides > 1 ? 's' : ''})`);
    fillOptions(ui.case, [...cases, ...(stated?.slides > 1 ? [[0, 'A new case']] : [])], stated?.id);
  });
}

async function showLabel() {
  const id = state.id;
  const src = URL.createObjectURL(await (await request('GET', url(here('/label')))).blob());
  if (id === state.id) await dialog('Slide label', [make('img', { src, alt: 'Slide label' })]);
  URL.revokeObjectURL(src);
}

async function deleteCase() {
  const address = url(here('/case'));
  const { accession, slides } = state.slide.case;
  const text = `This deletes the conversations, regions, drafts, analyses and uploaded copies of its ${slides > 1 ? `${slides} slides` : 'slide'}, for good. Your own slide files are not touched.`;
  if (!(await dialog(`Delete ${accession || 'this case'}?`, [make('p', {}, text)], 'Delete'))) return;
  await open(null);
  await request('DELETE', address).then(() => toast('The case is deleted.'), (error) => toast(error.message));
  await refreshList();
}
