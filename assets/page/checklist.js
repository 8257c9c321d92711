// A draft's chain of questions, each with its answer, source and evidence.
import { CAPTION, captionRow } from './caption.js';
import { button, make, percent, toast } from './dom.js';
import { get, here, open, set, state } from './store.js';
import { thumbnail } from './tools.js';

const ESCAPES = ['indeterminate', 'inadequate', 'other', 'needs immunostains or levels'];
const SOURCES = { user: 'Your answer', measurement: 'Measured', computed: 'Computed', 'language model': 'Language model', 'trained head': 'Trained head', waiting: '' };

/** `change` sends one answer to the server. */
export function checklist(specimens, change, draft) {
  return specimens.flatMap((specimen) => {
    const isMeasured = (link) => link.kind === 'measured';
    const rows = (links) => links.map((link) => (link.node === CAPTION ? captionRow : row)(specimen, link, (reply) => change({ specimen: specimen.key, node: link.node, ...reply }), draft));
    const measured = specimen.links.filter(isMeasured);
    return [
      specimens.length > 1 ? make('h3', {}, specimen.label) : '',
      ...rows(specimen.links.filter((link) => !isMeasured(link))),
      measured.length ? make('details', {}, make('summary', {}, `Measured (${measured.length})`), ...rows(measured)) : '',
    ];
  });
}

function row(specimen, link, send) {
  const title = link.slide && specimen.slides.length > 1 ? `${link.label} (${link.slide})` : link.label;
  const element = make(
    'div',
    { className: `link ${link.confirmed ? '' : 'unconfirmed'}`, title: link.question },
    make('label', {}, make('span', {}, title), control(link, send)),
    link.kind === 'outlined' && outlines(specimen, send),
    link.source === 'user' && (link.note || ESCAPES.includes(link.answer)) && entry('Note', link.note, (note) => send({ answer: link.answer, note })),
    make('div', { className: 'row wrap note' }, ...provenance(specimen, link, send)),
    make('div', { className: 'thumbnails' }, ...link.evidence.slice(0, 4).map(evidence)),
  );
  element.dataset.node = link.node;
  return element;
}

function evidence({ id, caption, ...box }) {
  return id && Object.assign(thumbnail(id, box, () => show(id, box)), caption && { title: caption });
}

function control(link, send) {
  if (link.kind === 'measured' || link.kind === 'computed') return make('b', {}, link.said || '—');
  if (link.kind === 'text' || link.kind === 'number') {
    const input = entry(link.label, link.said, (answer) => send({ answer }));
    input.setAttribute('list', 'escapes');
    return input;
  }
  const measured = link.source === 'measurement' ? [[link.answer, link.said]] : [];
  const options = [['', '—'], ...measured, ...link.options].map(([value, text]) => make('option', { value, selected: value === link.answer }, text));
  return make('select', { onchange: (event) => send({ answer: event.target.value }) }, ...options);
}

function entry(placeholder, value, send) {
  return make('input', { value, placeholder, autocomplete: 'off', onchange: (event) => send(event.target.value) });
}

function provenance(specimen, link, send) {
  const said = Object.fromEntries(link.options);
  const scores = Object.entries(link.scores);
  const others = link.node === 'organ' ? scores : [];
  const score = link.scores[link.answer];
  const isModels = !link.confirmed && link.source !== 'computed';
  return [
    [SOURCES[link.source], isModels && score && `${percent(score)}, uncalibrated`, !link.confirmed && 'unconfirmed'].filter(Boolean).join(' · '),
    isModels && link.note,
    isModels && button('Confirm', () => send({ answer: link.answer })),
    link.source === 'trained head' && button('Heat map', () => showHeat(link.node === 'organ' ? 'organ' : `${specimen.graph}/${link.node}`)),
    ...others.filter(([answer]) => !ESCAPES.includes(answer)).map(([answer, chance]) => button(`${said[answer]} ${percent(chance)}`, () => send({ answer }))),
  ];
}

function outlines(specimen, send) {
  const regions = specimen.slides.includes(state.id) ? state.slide.regions : [];
  if (!regions.length) return make('p', { className: 'note' }, 'To measure it, outline the tumour on one section of this specimen.');
  const boxes = regions.map((region) => make('input', { type: 'checkbox', value: region.id }));
  const confirm = () => {
    const chosen = boxes.filter((box) => box.checked).map((box) => Number(box.value));
    return chosen.length ? send({ regions: chosen }) : toast('Tick the regions that are tumour.');
  };
  const choices = boxes.map((box, index) => make('label', { className: 'row' }, box, regions[index].name));
  return make('div', { className: 'row wrap note' }, ...choices, button('Tumour, all on one section', confirm));
}

async function show(id, box) {
  if (id !== state.id) await open(id);
  set({ marked: [box] });
  state.viewer.flyTo(box);
}

async function showHeat(head) {
  const { map } = state;
  const values = await get(here('/attention'), { head }).catch((error) => toast(error.message));
  if (values && map === state.map) set({ attention: { map, head, values }, layer: 'attention', overlay: true });
}
