"""Training samples: square regions cut at random from measured slides."""

import math
from dataclasses import dataclass, replace

import numpy as np

from slicechat.analysis.result import Survey, TileFeatures
from slicechat.slides.geometry import Size
from slicechat.slides.tiles import Tiles


@dataclass(frozen=True)
class Region:
    mpp: float
    size: Size
    survey: Survey
    features: TileFeatures


def draw_region(
    slides: list[Region], fewest: int, most: int, random: np.random.Generator
) -> Region:
    """About `fewest` to `most` tiles around a random one; small and large are equally likely."""
    slide = slides[random.integers(len(slides))]
    tiles, tissue = slide.features.tiles, slide.survey.tissue
    count = min(len(tiles), round(math.exp(random.uniform(math.log(fewest), math.log(most)))))
    distance = np.abs(tiles.corners - tiles.corners[random.integers(len(tiles))]).max(axis=1)
    rows = np.flatnonzero(distance <= np.partition(distance, count - 1)[count - 1])
    left, top = tiles.corners[rows].min(axis=0) // tissue.downsample
    right, bottom = (tiles.corners[rows].max(axis=0) + tiles.step) // tissue.downsample
    mask, left_out = (
        np.ascontiguousarray(layer[top:bottom, left:right])
        for layer in (tissue.mask, tissue.left_out)
    )
    scores = slide.features.cellularity
    assert scores is not None
    moved = Tiles(tiles.corners[rows] - np.array([left, top]) * tissue.downsample, tiles.step)
    return Region(
        slide.mpp,
        Size(mask.shape[1] * tissue.downsample, mask.shape[0] * tissue.downsample),
        replace(slide.survey, tissue=replace(tissue, mask=mask, left_out=left_out)),
        TileFeatures(moved, slide.features.features[rows], scores[rows]),
    )
