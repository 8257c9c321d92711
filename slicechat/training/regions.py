"""Training samples: square regions cut at random from measured slides."""

import math
from dataclasses import dataclass, replace

import numpy as np

from slicechat.analysis.result import Survey, TileFeatures
from slicechat.slides.geometry import Integers, Size
from slicechat.slides.tiles import Tiles
from slicechat.tissues import TISSUES


@dataclass(frozen=True)
class Region:
    mpp: float
    size: Size
    survey: Survey
    features: TileFeatures


def rows_around(tiles: Tiles, centre: int, count: int) -> Integers:
    """The smallest square around one tile that holds `count` of them."""
    distance = np.abs(tiles.corners - tiles.corners[centre]).max(axis=1)
    return np.flatnonzero(distance <= np.sort(distance)[:count][-1])


def draw_region(
    slides: list[Region], fewest: int, most: int, random: np.random.Generator
) -> Region:
    """About `fewest` to `most` tiles; small and large are equally likely. So are the tissues at its
    centre, as far as the slides have them."""
    wanted = str(random.choice(TISSUES[:4] if random.random() < 0.8 else TISSUES))
    held = [np.flatnonzero(slide.features.holds(wanted)) for slide in slides]
    if not any(len(rows) for rows in held):
        held = [np.arange(len(slide.features.tiles)) for slide in slides]
    weights = np.sqrt([len(rows) for rows in held])
    index = random.choice(len(slides), p=weights / weights.sum())
    slide, count = slides[index], round(math.exp(random.uniform(math.log(fewest), math.log(most))))
    features = slide.features[rows_around(slide.features.tiles, random.choice(held[index]), count)]
    tiles, tissue = features.tiles, slide.survey.tissue
    left, top = tiles.corners.min(axis=0) // tissue.downsample
    right, bottom = (tiles.corners.max(axis=0) + tiles.step) // tissue.downsample
    mask, left_out = (
        np.ascontiguousarray(layer[top:bottom, left:right])
        for layer in (tissue.mask, tissue.left_out)
    )
    moved = Tiles(tiles.corners - np.array([left, top]) * tissue.downsample, tiles.step)
    return Region(
        slide.mpp,
        Size(mask.shape[1] * tissue.downsample, mask.shape[0] * tissue.downsample),
        replace(slide.survey, tissue=replace(tissue, mask=mask, left_out=left_out), folds=None),
        replace(features, tiles=moved),
    )
