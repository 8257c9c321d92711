// The case's draft. Edits are saved by the draft's own id, so they cannot reach another case.
import { checklist } from './checklist.js';
import { copy, fill, fillOptions, make, parts, toast } from './dom.js';
import { act, beforeLeaving, here, refresh, request, save, state, url, watch } from './store.js';

const SAVE_MS = 300;

export function mount(root) {
  const ui = parts(root);
  let draft = null; // the one in the box
  let newest = null;
  let saving = Promise.resolve();
  let timer;
  let changing = false;
  let attempts = 0;
  const unsaved = new Set(); // drafts with edits that the server does not have yet

  ui.draft.onclick = async () => {
    await flush();
    act('POST', here('/draft'), undefined, { language: ui.language.value });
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
  ui.copy.onclick = () => exported('txt', async (blob) => copy(await blob.text()));
  ui.save.onclick = () => exported(ui.format.value, (blob, kind) => save(`report-draft.${kind}`, blob));
  window.addEventListener('beforeunload', (event) => {
    if (!unsaved.size) return;
    flush();
    event.preventDefault();
  });
  beforeLeaving(flush);
  watch(render);

  async function exported(kind, use) {
    const [slide, chosen] = [here(), draft];
    await flush();
    try {
      if (unsaved.has(chosen)) throw new Error('The draft is not saved yet, so it cannot be exported.');
      await use(await (await request('GET', url(`${slide}/drafts/${chosen.id}/export/${kind}`))).blob(), kind);
    } catch (error) {
      toast(error.message);
    }
  }

  async function change(reply) {
    const [slide, chosen] = [here(), draft];
    changing = true;
    render();
    await flush();
    if (!unsaved.has(chosen)) await act('PUT', `${slide}/drafts/${chosen.id}/answer`, reply);
    changing = false;
    attempts++; // a refused answer must not stay in its box
    render();
  }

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

  function showChain(data) {
    const { scrollTop } = ui.chain;
    ui.chain.dataset.draft = draft?.id;
    if (fill(ui.chain, data, ([specimens]) => checklist(specimens, change, draft?.id))) ui.chain.scrollTop = scrollTop;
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
    const { outdated, specimens = [] } = drafts.find((version) => version.id === draft?.id) ?? {};
    const busy = changing || Boolean(drafting?.running);
    if (!busy || ui.chain.dataset.draft !== String(draft?.id)) showChain([specimens, state.id, state.slide?.regions, attempts, draft?.id]);
    ui.chain.hidden = !specimens.length;
    ui.chain.inert = ui.text.readOnly = busy;
    const warnings = [outdated && 'The case, a scale or an answer has changed since this draft was made. Draft it again.', drafting?.error].filter(Boolean);
    fill(ui.warnings, warnings, () => warnings.map((text) => make('p', {}, text)));
    ui.version.hidden = ui.text.disabled = !draft;
    ui.copy.disabled = ui.save.disabled = !draft || busy;
    ui.draft.disabled = !stated || drafting.running;
    ui.stop.hidden = !drafting?.running;
    ui.news.textContent = drafting?.running ? `${drafting.progress[0]}…` : unsaved.size ? 'Saving…' : draft ? 'Saved' : '';
  }
}
