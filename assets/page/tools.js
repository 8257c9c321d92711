// What the pointer does on the slide: inspect a tile, measure, or mark a region.
import { count, fill, length, make, toast } from './dom.js';
import { ringsPath, stroke, tileAt, tileBox } from './overlay.js';
import { act, cropUrl, get, here, set, state, watch } from './store.js';

const rectangle = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];

export async function addRegion(path, body) {
  const id = state.id;
  const added = await act('POST', here(path), body);
  if (added && id === state.id) set({ scope: String(added[0]) });
}

export function thumbnail(id, box, onclick) {
  const picture = state.slide.size ? make('img', { src: cropUrl(id, box), alt: '' }) : '◎';
  return make('button', { className: 'thumbnail', title: 'Show this place', ariaLabel: 'Show this place', onclick }, picture);
}

export function mountTools(ui, viewer, toSlide, redraw) {
  let tool = 'move';
  let points = []; // of the present or last drag, in slide pixels
  let corners = []; // of the same, on the screen

  function choose(name) {
    tool = ui.stage.dataset.tool = name;
    points = [];
    for (const control of ui.tools.children) control.ariaPressed = String(control.value === name);
    redraw();
  }

  // Upright on the screen, however the slide is turned.
  const ring = () => (tool === 'outline' ? points : rectangle(corners[0], corners.at(-1)).map((c) => toSlide(new OpenSeadragon.Point(...c))));
  const isDrawing = () => tool !== 'move' && state.viewer.isOpen();
  const extend = ({ position }) => {
    points.push(toSlide(position));
    corners.push([position.x, position.y]);
  };

  for (const control of ui.tools.children) control.onclick = () => choose(control.value);
  viewer.addHandler('canvas-press', (event) => {
    if (!isDrawing()) return;
    [points, corners] = [[], []];
    extend(event);
  });
  viewer.addHandler('canvas-drag', (event) => {
    if (!isDrawing()) return;
    event.preventDefaultAction = true;
    extend(event);
    redraw();
  });
  viewer.addHandler('canvas-drag-end', (event) => {
    if (!isDrawing()) return;
    event.preventDefaultAction = true;
    if (tool === 'ruler' || points.length < 2) return;
    addRegion('/regions', { rings: [ring()] });
    choose('move');
  });
  viewer.addHandler('canvas-click', ({ quick, position }) => {
    if (!quick || tool !== 'move' || !state.map || !state.viewer.isOpen()) return;
    const picked = tileAt(state.map, toSlide(position));
    set({ picked, similar: [], marked: picked < 0 ? [] : [tileBox(state.map, picked)] });
  });
  ui.picture.onpointerleave = () => (ui.tip.hidden = true);
  ui.picture.onpointermove = (event) => {
    const frame = ui.stage.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.x, event.clientY - frame.y];
    const hovering = tool === 'move' && !event.buttons && state.map && state.overlay && state.viewer.isOpen();
    const row = hovering ? tileAt(state.map, toSlide(new OpenSeadragon.Point(x, y))) : -1;
    ui.tip.hidden = row < 0;
    if (row < 0) return;
    const scores = state.map.scores.map((router) => router[row]).filter((score) => score !== null);
    ui.tip.textContent = `${fate(row)}${state.map.types ? `\nTissue type: ${state.map.types[row]}` : ''}\nRouter scores: ${scores.map((score) => score.toFixed(2)).join(', ')}`;
    ui.tip.style.left = `${Math.min(x + 14, frame.width - ui.tip.offsetWidth)}px`;
    ui.tip.style.top = `${Math.min(y + 16, frame.height - ui.tip.offsetHeight)}px`;
  };
  mountPicked(ui);
  ui.tools.firstElementChild.ariaPressed = 'true';

  function draw(pen, zoom, toCanvas) {
    if (points.length < 2) return;
    if (tool !== 'ruler') return stroke(pen, ringsPath([ring()]), zoom, '#6d28d9');
    const [from, to] = [points[0], points.at(-1)];
    stroke(pen, ringsPath([[from, to]]), zoom, '#111');
    const pixels = Math.hypot(to[0] - from[0], to[1] - from[1]);
    const mpp = state.slide.scale?.mpp;
    const text = mpp ? length(pixels * mpp) : `${count(Math.round(pixels))} pixels (no scale)`;
    const { x, y } = toCanvas(to);
    pen.resetTransform();
    Object.assign(pen, { font: `bold ${16 * devicePixelRatio}px system-ui`, lineWidth: 5, strokeStyle: '#fff', fillStyle: '#111' });
    pen.strokeText(text, x + 10, y - 8);
    pen.fillText(text, x + 10, y - 8);
    ui.canvas.ariaLabel = `Ruler: ${text}`;
  }

  const shortcuts = { Escape: 'move', m: 'ruler', b: 'rectangle', p: 'outline' };
  const keys = Object.fromEntries(Object.entries(shortcuts).map(([key, name]) => [key, () => choose(name)]));
  return { draw, keys, clear: () => (points = []) };
}

function fate(row) {
  if (row < 0) return 'No tile here: the encoder was not given this place';
  const stage = state.map.dropped_at[row];
  return stage ? `Pruned at stage ${stage}` : 'Kept through every stage';
}

function mountPicked(ui) {
  ui.unpick.onclick = () => set({ picked: null, similar: [], marked: [] });
  ui.more.onclick = async () => {
    const { map, picked } = state;
    const found = await get(here(`/similar/${picked}`)).catch((error) => toast(error.message));
    if (!found || map !== state.map || picked !== state.picked) return;
    const similar = found.rows.map((row) => tileBox(map, row));
    set({ similar, marked: [tileBox(map, picked), ...similar] });
  };
  watch(() => {
    ui.picked.hidden = state.picked === null;
    if (state.picked !== null) ui.fate.textContent = fate(state.picked);
    ui.more.hidden = state.picked < 0;
    fill(ui.similar, state.similar, (boxes) => boxes.map((box) => thumbnail(state.id, box, () => state.viewer.flyTo(box))));
  });
}
