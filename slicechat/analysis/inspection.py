"""Questions that a researcher asks of a pruning map."""

import cv2
import numpy as np

from slicechat.analysis.result import Analysis
from slicechat.errors import SlicechatError
from slicechat.slides.geometry import Box, Integers
from slicechat.slides.tiles import Tiles

LONGEST_TOUR = 40


def compactness(analysis: Analysis) -> float | None:
    """How round the dropped windows are, on average: the spread of a disc of as many tiles,
    divided by the window's own. It is 1 for a disc, and near 0 for a thin or scattered strip."""
    figures = []
    for stage in range(1, len(analysis.pruning.stage_counts)):
        cells = analysis.tiles.cells[analysis.pruning.dropped_at == stage]
        if len(cells):
            spread = cells.var(axis=0).sum() + 1 / 6  # a tile has a spread of its own
            figures.append(np.sqrt(len(cells) / (2 * np.pi) / spread))
    return float(np.mean(figures)) if figures else None


def stage_areas_mm2(analysis: Analysis) -> list[float] | None:
    """The tissue under the tiles that are left before the first router and after each."""
    areas, dropped_at = analysis.tile_tissue_mm2, analysis.pruning.dropped_at
    if areas is None:
        return None
    stages = range(len(analysis.pruning.stage_counts))
    return [float(areas[(dropped_at == 0) | (dropped_at > stage)].sum()) for stage in stages]


def pruned_regions(analysis: Analysis) -> list[tuple[int, Box]]:
    """Each connected patch that one stage dropped, with that stage: the most cellular first, or
    the largest where cellularity is unknown."""
    tiles, scores = analysis.tiles, analysis.cellularity
    x, y = tiles.cells.T
    patches = []
    for stage in range(1, len(analysis.pruning.stage_counts)):
        dropped = analysis.pruning.dropped_at == stage
        grid = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
        grid[y[dropped], x[dropped]] = 1
        count, labels = cv2.connectedComponents(grid)
        label_of = labels[y, x] * dropped
        for label in range(1, count):
            rows = np.flatnonzero(label_of == label)
            rank = len(rows) if scores is None else scores[rows].mean()
            patches.append((-float(rank), stage, bounding_box(tiles[rows])))
    return [(stage, box) for _, stage, box in sorted(patches)[:LONGEST_TOUR]]


def similar_tiles(analysis: Analysis, row: int, count: int = 12) -> Integers:
    """The other tiles whose features point most nearly the same way, the closest first."""
    features = analysis.features.features
    if not 0 <= row < len(features):
        raise SlicechatError("That place has no tile. Click on tissue.")
    centred = features - features.mean(axis=0)
    cosines = centred @ centred[row] / np.linalg.norm(centred, axis=1).clip(min=1e-12)
    ranked = np.argsort(-cosines, kind="stable")
    return np.asarray(ranked[ranked != row][:count])


def bounding_box(tiles: Tiles) -> Box:
    first, last = tiles.corners.min(axis=0), tiles.corners.max(axis=0)
    return Box(*first.tolist(), *(last - first + tiles.step).tolist())
