// The case's draft. Edits are saved by the draft's own id, so they cannot reach another case.
import { copy, fill, fillOptions, make, parts, toast } from './dom.js';
import { act, beforeLeaving, here, refresh, request, save, state, url, watch } from './store.js';

const SAVE_MS = 300;

export function mount(root) {
  const ui = parts(root);
  let draft = null; // the one in the box
  let newest = null;
  let saving = Promise.resolve();
  let timer;
  const unsaved = new Set(); // drafts with edits that the server does not have yet

  ui.draft.onclick = async () => {
    await flush();
    act('POST', here('/draft'));
  };
  ui.stop.onclick = () => act('DELETE', here('/draft'));
  ui.version.onchange = async () => {
    const id = Number(ui.version.value);
    await flush();
    draft = { ...state.slide.drafts.find((version) => version.id === id) };
    render();
  };
  ui.text.oninput = () => {
    draft.text = ui.text.value;
    unsaved.add(draft);
    render();
    clearTimeout(timer);
    timer = setTimeout(flush, SAVE_MS);
  };
  ui.copy.onclick = () => copy(ui.text.value);
  ui.save.onclick = () => save('report-draft.txt', new Blob([ui.text.value], { type: 'text/plain' }));
  window.addEventListener('beforeunload', (event) => {
    if (!unsaved.size) return;
    flush();
    event.preventDefault();
  });
  beforeLeaving(flush);
  watch(render);

  function flush() {
    clearTimeout(timer);
    return (saving = saving.then(async () => {
      for (const edited of [...unsaved]) await send(edited);
    }));
  }

  async function send(edited) {
    const { id, text, revision } = edited;
    try {
      const saved = await (await request('PUT', url(`/drafts/${id}`), { text, revision })).json();
      if (saved.id !== id) toast('This draft was also changed in another window. Both versions are kept.');
      Object.assign(edited, { id: saved.id, revision: saved.revision });
      if (edited.text === text) unsaved.delete(edited);
      await refresh();
    } catch (error) {
      if (error.message.includes('deleted')) return void unsaved.delete(edited);
      toast(`The draft is not saved. ${error.message}`);
      timer = setTimeout(flush, 10 * SAVE_MS);
    }
  }

  function render() {
    const { drafts = [], drafting, case: stated } = state.slide ?? {};
    const latest = drafts.at(-1);
    const stored = drafts.find((version) => version.id === draft?.id);
    if (latest?.id !== newest || draft?.case_id !== stated?.id) {
      newest = latest?.id;
      if (!draft || draft.id !== newest || draft.case_id !== stated.id) {
        draft = latest ? ([...unsaved].find((edited) => edited.id === newest) ?? { ...latest }) : null;
      }
    } else if (stored?.revision > draft?.revision && !unsaved.has(draft)) {
      draft = { ...stored };
    }
    if (ui.text.value !== (draft?.text ?? '')) ui.text.value = draft?.text ?? '';
    const made = (version) => new Date(`${version.created.replace(' ', 'T')}Z`).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
    fillOptions(ui.version, drafts.map((version, index) => [version.id, `Version ${index + 1}, ${made(version)}`]), draft?.id);
    const outdated = drafts.find((version) => version.id === draft?.id)?.outdated;
    const warnings = [outdated && 'The case or a scale has changed since this draft was made. Draft it again.', drafting?.error].filter(Boolean);
    fill(ui.warnings, warnings, () => warnings.map((text) => make('p', {}, text)));
    ui.version.hidden = ui.text.disabled = ui.copy.disabled = ui.save.disabled = !draft;
    ui.draft.disabled = !stated || drafting.running;
    ui.stop.hidden = !drafting?.running;
    ui.news.textContent = drafting?.running ? `${drafting.progress[0]}…` : unsaved.size ? 'Saving…' : draft ? 'Saved' : '';
  }
}
