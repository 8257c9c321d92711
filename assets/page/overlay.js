// Drawing over the slide. The pen is in slide pixels; `zoom` is screen pixels per slide pixel.
import { here, state, url } from './store.js';

export const NEWLY = 'rgb(255, 140, 0)';
export const EARLIER = 'rgb(16, 42, 110)';
export const RAMP = ['#440154', '#46327e', '#365c8d', '#277f8e', '#1fa187', '#4ac16d', '#a0da39', '#fde725'];
export const lastStage = (map) => map.counts.length - 1;
export const stageOf = (map) => Math.min(state.stage ?? Infinity, lastStage(map));

const kept = new WeakMap();

/** What is derived from a map is built once. */
function once(map, name, build) {
  if (!kept.has(map)) kept.set(map, {});
  return (kept.get(map)[name] ??= build());
}

/** One path of tiles for each class that `classOf` gives. */
function paths(map, name, classes, classOf) {
  return once(map, name, () => {
    const all = Array.from({ length: classes }, () => new Path2D());
    map.corners.forEach(([x, y], row) => all[classOf(row)]?.rect(x, y, map.step, map.step));
    return all;
  });
}

const byFate = (map) => paths(map, 'fates', map.counts.length, (row) => map.dropped_at[row]);

export function paint(pen, path, colour) {
  pen.fillStyle = colour;
  pen.fill(path);
}

export function drawPruning(pen, map, stage) {
  byFate(map).slice(1, stage + 1).forEach((path, index) => paint(pen, path, index + 1 === stage ? NEWLY : EARLIER));
}

/** Colours show rank: the scores themselves have no unit. */
function drawRanks(pen, map, name, values) {
  const borders = once(map, `${name} borders`, () => {
    const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
    return RAMP.slice(1).map((_, index) => sorted[Math.floor(((index + 1) * sorted.length) / RAMP.length)]);
  });
  const classOf = (row) => (values[row] === null ? -1 : borders.filter((border) => border < values[row]).length);
  paths(map, name, RAMP.length, classOf).forEach((path, index) => paint(pen, path, RAMP[index]));
}

function drawTypes(pen, map) {
  const names = map.composition.map(({ name }) => name);
  const byType = paths(map, 'types', names.length, (row) => names.indexOf(map.types[row]));
  byType.forEach((path, index) => paint(pen, path, map.composition[index].colour));
}

function drawMask(pen, map, redraw) {
  const image = once(map, 'mask', () => Object.assign(new Image(), { src: url(here('/mask')), onload: redraw }));
  pen.imageSmoothingEnabled = false;
  if (image.naturalWidth) pen.drawImage(image, 0, 0, image.width * map.mask_downsample, image.height * map.mask_downsample);
}

function drawCurve(pen, map, stage, zoom) {
  const path = once(map, `curve ${stage}`, () => {
    const line = new Path2D();
    const left = map.curve.filter((row) => !map.dropped_at[row] || map.dropped_at[row] >= stage);
    left.forEach((row) => line.lineTo(...map.corners[row].map((value) => value + map.step / 2)));
    return line;
  });
  stroke(pen, path, zoom, '#111', 1);
}

export function stroke(pen, path, zoom, colour, width = 2) {
  for (const [style, pixels] of [['#fff', width + 1.5], [colour, width]]) {
    Object.assign(pen, { strokeStyle: style, lineWidth: pixels / zoom, lineJoin: 'round', globalAlpha: 1 });
    pen.stroke(path);
  }
}

export function drawLayers(pen, zoom, redraw) {
  const { map, layer, look } = state;
  if (look?.types && !map && state.overlay) {
    pen.globalAlpha = state.opacity;
    drawTypes(pen, look);
  }
  if (!map) return;
  if (!state.slide.size) byFate(map).forEach((path) => paint(pen, path, '#d6bed0'));
  if (!state.overlay) return;
  const stage = stageOf(map);
  const router = Math.max(stage, 1) - 1;
  pen.globalAlpha = state.opacity;
  if (layer === 'pruning') drawPruning(pen, map, stage);
  if (layer === 'types' && map.types) drawTypes(pen, map);
  if (layer === 'scores') drawRanks(pen, map, `scores ${router}`, map.scores[router]);
  if (layer === 'cellularity' && map.cellularity) drawRanks(pen, map, layer, map.cellularity);
  if (layer === 'attention' && state.attention?.map === map) {
    // A copy for each attention, since two models can share one map.
    drawRanks(pen, once(state.attention, 'map', () => ({ ...map })), layer, state.attention.values);
  }
  if (layer === 'mask' && map.mask_downsample) drawMask(pen, map, redraw);
  if (state.curve) drawCurve(pen, map, stage, zoom);
}

export function ringsPath(rings) {
  const path = new Path2D();
  for (const ring of rings) {
    path.moveTo(...ring[0]);
    ring.forEach((point) => path.lineTo(...point));
    path.closePath();
  }
  return path;
}

export function drawMarks(pen, zoom) {
  for (const [id, rings] of Object.entries(state.outlines)) {
    stroke(pen, once(rings, 'path', () => ringsPath(rings)), zoom, id === state.scope ? '#6d28d9' : '#64748b', id === state.scope ? 3 : 1.5);
  }
  const boxes = new Path2D();
  state.marked.forEach(({ x, y, width, height }) => boxes.rect(x, y, width, height));
  stroke(pen, boxes, zoom, '#00875f');
}

export function tileBox(map, row) {
  const [x, y] = map.corners[row];
  return { x, y, width: map.step, height: map.step };
}

/** The row of the tile at a place, or -1. */
export const tileAt = (map, [x, y]) => map.corners.findIndex(([left, top]) => x >= left && x < left + map.step && y >= top && y < top + map.step);
