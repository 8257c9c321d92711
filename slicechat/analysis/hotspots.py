"""The most and the least cellular fields of a slide."""

import cv2
import numpy as np

from slicechat.analysis.result import Analysis
from slicechat.slides.geometry import Box
from slicechat.slides.tiles import tissue_shares

FIELD_UM = 340
LEAST_TISSUE = 0.8  # of the fullest field, so that a sliver at an edge is never picked


def extreme_fields(analysis: Analysis, most: bool, count: int = 3) -> list[Box]:
    """Square fields that do not overlap, the most extreme first. Empty where the slide's
    cellularity cannot be judged."""
    survey, scores, tiles = analysis.survey, analysis.features.cellularity, analysis.tiles
    if survey is None or survey.stain != "H&E" or scores is None or analysis.scale.mpp is None:
        return []
    reach = max(0, round((FIELD_UM / (tiles.step * analysis.scale.mpp) - 1) / 2))
    side = 2 * reach + 1
    x, y = tiles.cells.T
    layers = np.zeros((y.max() + 1, x.max() + 1, 2), np.float32)
    layers[y, x] = np.stack([scores, tissue_shares(tiles, survey.tissue)], axis=1)
    sums = cv2.boxFilter(layers, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
    nuclei, tissue = sums[y, x].T
    if nuclei.max() <= 0:
        return []
    full = np.flatnonzero(tissue >= LEAST_TISSUE * tissue.max())
    density = nuclei[full] / tissue[full]
    remaining = full[np.argsort(-density if most else density, kind="stable")]
    fields: list[Box] = []
    while len(remaining) and len(fields) < count:
        corner = tiles.corners[remaining[0]]
        left, top = np.maximum(corner - reach * tiles.step, 0).tolist()
        right, bottom = np.minimum(corner + (reach + 1) * tiles.step, analysis.size).tolist()
        fields.append(Box(left, top, right - left, bottom - top))
        apart = np.abs(tiles.corners[remaining] - corner).max(axis=1) >= side * tiles.step
        remaining = remaining[apart]
    return fields
