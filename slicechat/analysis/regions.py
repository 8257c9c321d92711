"""Cut a slide's tissue and tiles down to an outline."""

from dataclasses import replace

import numpy as np

from slicechat.analysis.result import Survey, TileFeatures
from slicechat.errors import SlicechatError
from slicechat.slides.outlines import Outline, fill_outline
from slicechat.slides.tiles import tissue_shares
from slicechat.slides.tissue import Tissue

UNPRUNED_TILES = 512  # a region up to this size reaches the language model whole


def cut_region(
    survey: Survey | None, features: TileFeatures, outline: Outline
) -> tuple[Survey | None, TileFeatures]:
    tiles, whole = features.tiles, survey.tissue if survey else _everywhere(features)
    inside = fill_outline(outline, whole.mask.shape, whole.downsample)
    tissue = replace(whole, mask=whole.mask & inside, left_out=whole.left_out & inside)
    shares = tissue_shares(tiles, tissue)
    rows = np.flatnonzero(shares > 0)
    if not len(rows):
        raise SlicechatError("No tissue found in this region. Draw it over tissue, or larger.")
    cut = features[rows]
    if cut.cellularity is not None and cut.nuclei is not None:
        part = shares[rows] / tissue_shares(cut.tiles, whole)  # a cut tile keeps its density
        cut = replace(cut, cellularity=cut.cellularity * part, nuclei=cut.nuclei * part)
    return survey and replace(survey, tissue=tissue), cut


def _everywhere(features: TileFeatures) -> Tissue:
    """A feature file has no mask, so all of every tile counts."""
    extent = features.tiles.corners.max(axis=0) + features.tiles.step
    downsample = max(1, features.tiles.step // 4, int(extent.max()) // 4000)
    mask = np.ones(extent[::-1] // downsample + 1, bool)
    return Tissue(mask, ~mask, downsample, mpp=0)
