// The controls under the viewer: stage, layer, opacity and legend.
import { count, fill, make } from './dom.js';
import { EARLIER, lastStage, NEWLY, RAMP, stageOf } from './overlay.js';
import { set, state, watch } from './store.js';

const STAGE_MS = 1000;

export function mountStages(ui) {
  let playing = null;
  const stop = () => {
    clearInterval(playing);
    playing = null;
    ui.play.textContent = '▶ Play';
  };
  ui.play.onclick = () => {
    if (playing) return stop();
    const map = state.map;
    ui.play.textContent = '■ Stop';
    set({ stage: 0, layer: 'pruning', overlay: true });
    playing = setInterval(() => {
      if (state.map === map) set({ stage: stageOf(map) + 1 });
      if (state.map !== map || stageOf(map) === lastStage(map)) stop();
    }, STAGE_MS);
  };
  ui.slider.oninput = () => {
    stop();
    set({ stage: Number(ui.slider.value) });
  };
  ui.layer.onchange = () => set({ layer: ui.layer.value, overlay: true });
  ui.overlay.onchange = () => set({ overlay: ui.overlay.checked });
  ui.opacity.oninput = () => set({ opacity: Number(ui.opacity.value), overlay: true });

  watch(() => {
    const { map } = state;
    const stage = map ? stageOf(map) : 0;
    ui.play.disabled = ui.slider.disabled = !map;
    if (map) ui.slider.max = lastStage(map);
    ui.slider.value = stage;
    ui.layer.value = state.layer;
    ui.overlay.checked = state.overlay;
    ui.opacity.value = state.opacity;
    const counts = map?.counts ?? [];
    fill(ui.counts, [counts, stage], () => counts.map((n, index) => make('span', { ariaCurrent: String(index === stage) }, count(n))));
    const area = map?.areas ? `, ${map.areas[stage].toFixed(2)} mm²` : '';
    ui.tokens.textContent = map ? `Stage ${stage}: ${count(counts[stage])} tokens${area}` : '';
    fill(ui.legend, legend(map, stage), (entries) =>
      entries.map(([background, text]) => make('span', {}, background && make('i', { style: `background: ${background}` }), text)));
  });
}

const shares = (map) =>
  map.composition.filter(({ share }) => share).map(({ name, share, colour }) => [colour, `${name} ${share < 0.005 ? '<1' : Math.round(100 * share)}%`]);

function legend(map, stage) {
  const ramp = `linear-gradient(to right, ${RAMP}); width: 4em`;
  if (!map) return state.look?.types ? state.look.composition.map(({ name, colour }) => [colour, name]) : [];
  return {
    pruning: [[NEWLY, 'Pruned at this stage'], [EARLIER, 'Pruned earlier'], ['transparent', 'Kept']],
    types: map.types ? shares(map) : [['', 'Only for H&E slides, with the model lite']],
    scores: [[ramp, `Router ${Math.max(stage, 1)}: lowest to highest score`]],
    cellularity: [map.cellularity ? [ramp, 'Least to most nuclear staining'] : ['', 'Only for H&E slides']],
    attention: [state.attention?.map === map ? [ramp, `Least to most attention: ${state.attention.head}`] : ['', 'Choose Heat map in the report']],
    mask: map.mask_downsample ? [['#009e73', 'Tissue'], ['#cc00aa', 'Left out: pen, dirt, edges']] : [['', 'A feature file has none']],
  }[state.layer];
}
