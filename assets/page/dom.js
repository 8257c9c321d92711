// Small helpers. Text enters the page only as text nodes, never as markup.

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, className = '') => make('button', { onclick, className }, text);

/** A panel's elements, by their data-name. */
export function parts(root) {
  return Object.fromEntries([...root.querySelectorAll('[data-name]')].map((e) => [e.dataset.name, e]));
}

const shown = new WeakMap();

/** Rebuild a list only when its data has changed, so that selections and scrolling survive. */
export function fill(element, data, build) {
  const signature = JSON.stringify(data);
  if (shown.get(element) === signature) return false;
  shown.set(element, signature);
  element.replaceChildren(...build(data));
  return true;
}

export function fillOptions(select, options, value) {
  fill(select, options, () => options.map(([id, text]) => make('option', { value: id }, text)));
  select.value = value;
}

export function toast(text) {
  const note = make('div', { className: 'toast', role: 'alert', onclick: () => note.remove() }, text);
  document.querySelectorAll('.toast').forEach((old) => old.remove());
  document.querySelector('#screen').append(note);
  setTimeout(() => note.remove(), 3000 + 60 * text.length);
}

/** Resolves to whether the user pressed `action`. */
export function dialog(title, content, action = '') {
  const close = (value) => () => box.close(value);
  const buttons = make('div', { className: 'row end' }, button(action ? 'Cancel' : 'Close', close('')));
  if (action) buttons.append(button(action, close('yes'), 'primary'));
  const box = make('dialog', { className: 'panel' }, make('h2', {}, title), ...content, buttons);
  document.querySelector('#screen').append(box);
  box.showModal();
  return new Promise((resolve) => {
    box.onclose = () => {
      box.remove();
      resolve(box.returnValue === 'yes');
    };
  });
}

export function chooseFile(accept = '') {
  return new Promise((resolve) => {
    make('input', { type: 'file', accept, onchange: (event) => resolve(event.target.files[0]) }).click();
  });
}

export async function copy(text) {
  if (!navigator.clipboard) return toast('This browser allows copying only by selecting the text.');
  await navigator.clipboard.writeText(text);
  toast('Copied.');
}

export const count = (number) => number.toLocaleString('en');
export const percent = (share) => `${+(100 * share).toFixed(1)}%`;
export const length = (microns) =>
  microns >= 999.5 ? `${+(microns / 1000).toPrecision(3)} mm` : `${+microns.toPrecision(3)} µm`;
