"""The pruning map as a figure, an animation, or GeoJSON for QuPath, and the tissue map."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from slicechat.analysis.inspection import bounding_box, stage_areas_mm2
from slicechat.analysis.result import Analysis
from slicechat.errors import SlicechatError
from slicechat.slides.geometry import Box, Mask
from slicechat.storage import writing
from slicechat.tissues import COLOURS

MAP_SUFFIXES = (".png", ".pdf", ".gif", ".geojson")
NEWLY_PRUNED, EARLIER_PRUNED, KEPT = "#ff8c00", "#102a6e", "#009e73"
OPACITY = 170
PANEL_WIDTH, PANEL_HEIGHT, LINE, GAP = 900, 900, 44, 24


def check_map_path(path: Path, tissue_types: bool = False) -> None:
    suffixes = MAP_SUFFIXES[:2] if tissue_types else MAP_SUFFIXES
    if path.suffix.lower() not in suffixes:
        raise SlicechatError(f"This map is saved as {', '.join(suffixes)}; not as {path.name}.")


def save_map(analysis: Analysis, path: Path, *, tissue_types: bool = False) -> None:
    """The suffix chooses the format. No format holds the slide's name or label."""
    check_map_path(path, tissue_types)
    suffix, stages = path.suffix.lower(), range(len(analysis.pruning.stage_counts))
    with writing(path) as scratch:
        if tissue_types:
            draw_tissue_types(analysis).save(scratch, dpi=(300, 300), quality=95)
            return
        if suffix == ".geojson":
            scratch.write_text(json.dumps(to_geojson(analysis)), encoding="utf-8")
            return
        panels = [draw_stage(analysis, stage) for stage in stages]
        if suffix == ".gif":
            first, *others = (_sheet(analysis, [panel], columns=1) for panel in panels)
            durations = [900] * len(others) + [2500]
            first.save(scratch, save_all=True, append_images=others, duration=durations, loop=0)
        else:
            columns = 2 if panels[0].width > 1.6 * panels[0].height else 3
            sheet = _sheet(analysis, panels, columns)
            sheet.save(scratch, dpi=(300, 300), title="Pruning map", quality=95)


def to_geojson(analysis: Analysis) -> dict[str, Any]:
    """One QuPath tile object for each tile, classed by its fate and named by its tissue."""
    features, pruning = [], analysis.pruning
    for row, stage in enumerate(pruning.dropped_at.tolist()):
        x, y, side, _ = analysis.tiles.box(row)
        ring = [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]
        last = stage == len(pruning.scores)
        colour = KEPT if not stage else NEWLY_PRUNED if last else EARLIER_PRUNED
        scores = enumerate(pruning.scores[:, row].tolist(), start=1)
        properties = {
            "objectType": "tile",
            "classification": {
                "name": f"Pruned at stage {stage}" if stage else "Kept",
                "color": ImageColor.getrgb(colour),
            },
            "measurements": {f"Router {n} score": s for n, s in scores if math.isfinite(s)},
        }
        if (types := analysis.features.types) is not None:
            properties["name"] = str(types[row])
        geometry = {"type": "Polygon", "coordinates": [ring]}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return {"type": "FeatureCollection", "features": features}


def draw_tissue_types(analysis: Analysis, names: Mapping[str, str] | None = None) -> Image.Image:
    """The slide, its tissue map, and a legend with the shares."""
    if not analysis.composition:
        raise SlicechatError("There is no tissue map. It needs an H&E slide and the model lite.")
    shares = {name: share for name, share in analysis.composition.items() if share}
    layers = [(analysis.features.holds(name), COLOURS[name]) for name in shares]
    (plain, zoom), (mapped, _) = _painted(analysis, []), _painted(analysis, layers)
    across, down = (
        (0, plain.height + GAP) if plain.width > 1.6 * plain.height else (plain.width + GAP, 0)
    )
    width, height = across + plain.width, max(down + plain.height, len(layers) * LINE)
    sheet = Image.new("RGB", (width + 440, height + LINE), "white")
    sheet.paste(plain)
    sheet.paste(mapped, (across, down))
    for line, (name, share) in enumerate(shares.items()):
        stated = f"{share:.0%}" if share >= 0.005 else "<1%"
        meaning = f"{(names or {}).get(name, name)} {stated}"
        _legend(sheet, width + GAP, line * LINE, COLOURS[name], meaning)
    _scale_bar(sheet, (analysis.scale.mpp or 0) / zoom)
    return sheet


def draw_stage(analysis: Analysis, stage: int) -> Image.Image:
    dropped_at = analysis.pruning.dropped_at
    is_gone = (dropped_at > 0) & (dropped_at <= stage)
    layers = [(is_gone, EARLIER_PRUNED), (is_gone & (dropped_at == stage), NEWLY_PRUNED)]
    bare = [(~is_gone, "#d6bed0")] if analysis.survey is None else []
    picture, zoom = _painted(analysis, [*layers, *bare])
    panel = Image.new("RGB", (PANEL_WIDTH, picture.height + 2 * LINE), "white")
    panel.paste(picture, (0, LINE))
    caption = f"{f'Stage {stage}' if stage else 'Input'}: "
    caption += f"{analysis.pruning.stage_counts[stage]:,} tokens"
    if areas := stage_areas_mm2(analysis):
        caption += f", {areas[stage]:.2f} sq mm"
    _write(panel, 0, 0, caption)
    if mpp := analysis.scale.mpp:
        _scale_bar(panel, mpp / zoom)
    return panel


def _painted(analysis: Analysis, layers: list[tuple[Mask, str]]) -> tuple[Image.Image, float]:
    """The slide with each layer's tiles in its colour, and its pixels per slide pixel."""
    view, tiles = _view(analysis), analysis.tiles
    zoom = min(PANEL_WIDTH / view.width, PANEL_HEIGHT / view.height)
    size = (max(1, round(view.width * zoom)), max(1, round(view.height * zoom)))
    picture, colours = _background(analysis, view, size), Image.new("RGBA", size)
    corners, pen = tiles.corners - (view.x, view.y), ImageDraw.Draw(colours)
    starts = np.rint(corners * zoom)
    boxes = np.hstack([starts, np.maximum(starts, np.rint((corners + tiles.step) * zoom) - 1)])
    for chosen, colour in layers:
        for box in boxes[chosen].tolist():
            pen.rectangle(box, (*ImageColor.getrgb(colour), OPACITY))
    picture.paste(colours, mask=colours)
    return picture, zoom


def _view(analysis: Analysis) -> Box:
    """The tissue with a margin, so that a slide that is mostly glass still shows it."""
    x, y, width, height = bounding_box(analysis.tiles)
    margin = max(width, height) // 50
    left, top = max(0, x - margin), max(0, y - margin)
    right = min(analysis.size.width, x + width + margin)
    bottom = min(analysis.size.height, y + height + margin)
    return Box(left, top, max(1, right - left), max(1, bottom - top))


def _background(analysis: Analysis, view: Box, size: tuple[int, int]) -> Image.Image:
    if analysis.survey is None:
        return Image.new("RGB", size, (246, 246, 246))
    thumbnail, tissue = Image.fromarray(analysis.survey.thumbnail), analysis.survey.tissue
    covered = np.array(tissue.mask.shape[::-1]) * tissue.downsample
    corners = np.array([[view.x, view.y], [view.x + view.width, view.y + view.height]])
    left, top, right, bottom = (corners / covered * thumbnail.size).ravel().tolist()
    return thumbnail.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom))


def _scale_bar(panel: Image.Image, microns_per_pixel: float) -> None:
    longest = microns_per_pixel * PANEL_WIDTH / 5
    decade = 10 ** math.floor(math.log10(longest))
    microns = max(n * decade for n in (1, 2, 5) if n * decade <= longest)
    length, top = round(microns / microns_per_pixel), panel.height - LINE
    ImageDraw.Draw(panel).rectangle([0, top + 18, length - 1, top + 24], "black")
    _write(panel, length + 12, top, f"{microns / 1000:g} mm")


def _sheet(analysis: Analysis, panels: list[Image.Image], columns: int) -> Image.Image:
    width, height = panels[0].width + GAP, panels[0].height + GAP
    bottom = GAP + math.ceil(len(panels) / columns) * height
    sheet = Image.new("RGB", (GAP + columns * width, bottom + 3 * LINE), "white")
    for index, panel in enumerate(panels):
        sheet.paste(panel, (GAP + index % columns * width, GAP + index // columns * height))
    legend = ((NEWLY_PRUNED, "Pruned at this stage"), (EARLIER_PRUNED, "Pruned earlier"))
    for left, (colour, meaning) in zip((GAP, GAP + 360), legend, strict=True):
        _legend(sheet, left, bottom, colour, meaning)
    keep = f"{analysis.pack.name}, {analysis.pruning.keep:.0%} kept"
    _write(sheet, GAP, bottom + LINE, f"{keep}. Kept is not evidence; pruned is not unseen.")
    return sheet


def _legend(image: Image.Image, x: int, y: int, colour: str, meaning: str) -> None:
    ImageDraw.Draw(image).rectangle([x, y + 8, x + 28, y + 36], colour)
    _write(image, x + 40, y, meaning)


def _write(image: Image.Image, x: int, y: int, text: str) -> None:
    ImageDraw.Draw(image).text((x, y + LINE // 2), text, "black", ImageFont.load_default(28), "lm")
