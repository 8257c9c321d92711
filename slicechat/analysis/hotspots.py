"""The fields of a slide that hold the most, or the least, of something."""

import cv2
import numpy as np

from slicechat.analysis.result import Analysis
from slicechat.slides.geometry import Box, Floats, Integers, Mask

FIELD_UM = 340
LEAST_TISSUE = 0.8  # of the fullest field, so that a sliver at an edge is never picked
FIELDS = 3


def extreme_fields(analysis: Analysis, most: bool) -> list[Box]:
    """By cellularity, the most extreme first. Empty where it cannot be judged."""
    scores, areas = analysis.cellularity, analysis.tile_tissue_mm2
    if scores is None or areas is None or scores.max() <= 0:
        return []
    nuclei, tissue = _field_sums(analysis, scores), _field_sums(analysis, areas)
    full = np.flatnonzero(tissue >= LEAST_TISSUE * tissue.max())
    density = nuclei[full] / tissue[full]
    return _fields_apart(analysis, full[np.argsort(-density if most else density, kind="stable")])


def fields_of(analysis: Analysis, tissue: str) -> list[Box]:
    return fullest_fields(analysis, analysis.features.holds(tissue))


def fullest_fields(analysis: Analysis, held: Mask) -> list[Box]:
    """The fields with the most tissue in the `held` tiles, each centred on one of them."""
    areas = analysis.tile_tissue_mm2
    assert areas is not None
    rows, amounts = np.flatnonzero(held), _field_sums(analysis, areas * held)
    return _fields_apart(analysis, rows[np.argsort(-amounts[rows], kind="stable")])


def _reach(analysis: Analysis) -> int:
    """Tiles from a field's centre to its edge."""
    assert analysis.scale.mpp is not None
    return max(0, round((FIELD_UM / (analysis.tiles.step * analysis.scale.mpp) - 1) / 2))


def _field_sums(analysis: Analysis, values: Floats) -> Floats:
    (x, y), side = analysis.tiles.cells.T, 2 * _reach(analysis) + 1
    grid = np.zeros((y.max() + 1, x.max() + 1), np.float32)
    grid[y, x] = values
    sums = cv2.boxFilter(grid, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(sums[y, x], np.float32)


def _fields_apart(analysis: Analysis, ranked: Integers) -> list[Box]:
    """Square fields around the first tiles that do not overlap."""
    tiles, reach = analysis.tiles, _reach(analysis)
    fields: list[Box] = []
    while len(ranked) and len(fields) < FIELDS:
        corner = tiles.corners[ranked[0]]
        left, top = np.maximum(corner - reach * tiles.step, 0).tolist()
        right, bottom = np.minimum(corner + (reach + 1) * tiles.step, analysis.size).tolist()
        fields.append(Box(left, top, right - left, bottom - top))
        ranked = ranked[np.abs(tiles.corners[ranked] - corner).max(axis=1) > 2 * reach * tiles.step]
    return fields
