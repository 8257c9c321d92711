// The deep-zoom viewer: magnification, rotation, the scale bar, and the canvas over it.
import { button, length, parts } from './dom.js';
import { drawLayers, drawMarks } from './overlay.js';
import { mountStages } from './stages.js';
import { mountStatus } from './status.js';
import { refresh, set, state, watch } from './store.js';
import { mountTools } from './tools.js';

const POWERS = [2, 4, 10, 20, 40];
const MPP_AT_1X = 10;
const BLANK = 'data:image/gif;base64,R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==';

export function mount(root) {
  const ui = parts(root);
  const viewer = OpenSeadragon({
    element: ui.picture,
    drawer: 'canvas',
    showNavigationControl: false,
    showNavigator: true,
    navigatorAutoFade: false,
    navigatorOpacity: 1,
    navigatorSizeRatio: 0.16,
    navigatorBackground: '#fff',
    navigatorDisplayRegionColor: '#6d28d9',
    maxZoomPixelRatio: 8,
    minZoomImageRatio: 0.1,
    animationTime: 0.4,
    imageLoaderLimit: 4, // leaves the browser connections for everything else
    timeout: 600_000,
    gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
  });
  const { viewport } = viewer;
  viewer.canvas.append(ui.canvas); // over the slide, and under the navigator
  const mpp = () => state.slide?.scale?.mpp;
  const isOpen = () => viewer.world.getItemCount() > 0;
  const toSlide = (point) => {
    const { x, y } = viewport.viewportToImageCoordinates(viewport.pointFromPixel(point, true));
    return [x, y];
  };
  const tools = mountTools(ui, viewer, toSlide, draw);
  const zoomTo = (power) => mpp() && isOpen() && viewport.zoomTo(viewport.imageToViewportZoom((power * mpp()) / MPP_AT_1X));
  const rotate = (degrees) => viewport.setRotation(viewport.getRotation() + degrees);
  const keys = {
    ...Object.fromEntries(POWERS.map((power, index) => [index + 1, () => zoomTo(power)])),
    0: () => viewport.goHome(),
    r: () => rotate(90),
    R: () => rotate(-90),
    o: () => set({ overlay: !state.overlay }),
    ...tools.keys,
  };
  const powers = POWERS.map((power, index) => Object.assign(button(`${power}x`, keys[index + 1]), { title: `Key ${index + 1}` }));
  ui.powers.append(Object.assign(button('Fit', keys[0]), { title: 'Key 0' }), ...powers);
  ui.left.onclick = keys.R;
  ui.right.onclick = keys.r;
  document.addEventListener('keydown', (event) => {
    const typing = event.target.matches('textarea, select, input:not([type=range], [type=checkbox])');
    if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
  });
  // OpenSeadragon's own letter keys would also rotate, and mirror the slide under the overlay.
  viewer.addHandler('canvas-key', (event) => (event.preventDefaultAction = /^[rf0]$/i.test(event.originalEvent.key)));
  for (const name of ['update-viewport', 'animation', 'resize', 'close']) viewer.addHandler(name, draw);

  let opened = null;
  let waitingBox = null;
  viewer.addHandler('open', () => {
    if (waitingBox) flyTo(waitingBox);
    setTimeout(refresh, 500); // its first tiles may have started an overview
  });
  watch(() => {
    const size = state.slide?.size ?? state.map?.size;
    const wanted = size ? state.id : null;
    if (wanted !== opened) {
      opened = wanted;
      viewer.close();
      viewport.setRotation(0, true);
      tools.clear();
      if (wanted) viewer.open(tileSource(wanted, size, Boolean(state.slide.size)));
    }
    powers.forEach((control) => (control.disabled = !mpp()));
    draw();
  });
  set({ viewer: { flyTo, viewRing, isOpen } });
  mountStages(ui);
  mountStatus(ui);

  function flyTo(box) {
    waitingBox = isOpen() ? null : box;
    set({ marked: [box] });
    if (waitingBox) return;
    const margin = 0.15 * Math.max(box.width, box.height);
    viewport.fitBounds(viewport.imageToViewportRectangle(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin));
  }

  function viewRing() {
    const { x, y } = viewport.getContainerSize();
    return [[0, 0], [x, 0], [x, y], [0, y]].map((corner) => toSlide(new OpenSeadragon.Point(...corner)));
  }

  function draw() {
    const ratio = window.devicePixelRatio;
    ui.canvas.width = ui.stage.clientWidth * ratio;
    ui.canvas.height = ui.stage.clientHeight * ratio;
    ui.scale.hidden = !isOpen();
    if (!isOpen()) return;
    const at = (x, y) => viewport.pixelFromPoint(viewport.imageToViewportCoordinates(x, y), true);
    const origin = at(0, 0);
    const { x: cos, y: sin } = at(1e4, 0).minus(origin).divide(1e4);
    const zoom = Math.hypot(cos, sin); // screen pixels per slide pixel
    const pen = ui.canvas.getContext('2d');
    pen.setTransform(...[cos, sin, -sin, cos, origin.x, origin.y].map((value) => value * ratio));
    drawLayers(pen, zoom, draw);
    drawMarks(pen, zoom);
    tools.draw(pen, zoom, (point) => at(...point).times(ratio));
    showScale(zoom);
  }

  function showScale(zoom) {
    const turned = Math.round(((viewport.getRotation() % 360) + 360) % 360);
    ui.bar.hidden = !mpp();
    if (!mpp()) return void (ui.reading.textContent = 'No scale');
    const longest = (130 / zoom) * mpp();
    const decade = 10 ** Math.floor(Math.log10(longest));
    const microns = [5, 2, 1].map((n) => n * decade).find((n) => n <= longest);
    ui.bar.style.width = `${(microns / mpp()) * zoom}px`;
    const power = +((zoom * MPP_AT_1X) / mpp()).toPrecision(2);
    ui.reading.textContent = [length(microns), `${power}x`, turned && `${turned}°`].filter(Boolean).join(' · ');
  }
}

function tileSource(id, [width, height], hasPixels) {
  const getTileUrl = (level, x, y) => (hasPixels ? `/api/slides/${id}/tiles/${level}/${x}/${y}` : BLANK);
  const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
  return { width, height, tileSize: 256, minLevel: Math.min(8, maxLevel), maxLevel, getTileUrl };
}
