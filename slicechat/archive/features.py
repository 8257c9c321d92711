"""A paired slide's tile features, without the pruning that only chat needs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slicechat.analysis.cache import SlideCache
from slicechat.analysis.feature_files import files_of, is_feature_file, read_features
from slicechat.analysis.features import encode_tiles, read_for
from slicechat.analysis.pipeline import Analyzer, open_scaled, survey_and_tile
from slicechat.analysis.result import Settings, TileFeatures
from slicechat.progress import Progress, silent
from slicechat.slides.geometry import Floats, Pixels
from slicechat.slides.identity import content_hash
from slicechat.slides.slide import Slide
from slicechat.slides.tiles import Tiles

BLOCK_TILES = 64
Change = Callable[[Pixels, int], Pixels]  # of a tile, given its row


@dataclass(frozen=True)
class PairedSlide:
    features: TileFeatures
    sha256: str
    is_he: bool  # a feature file is taken to be
    slide: Slide | None  # None for a feature file


def read_slide(path: Path, analyzer: Analyzer, progress: Progress = silent) -> PairedSlide:
    part, settings = analyzer.pack.tile_encoder, Settings()
    if is_feature_file(path):
        digest = content_hash(files_of(path), progress)
        return PairedSlide(read_features(path, part)[0], digest, True, None)
    slide, digest = open_scaled(path, settings, progress)
    cache = SlideCache(digest)
    survey, tiles = survey_and_tile(slide, cache, part, settings, progress)
    features = encode_tiles(slide, tiles, part, analyzer.tile_encoder, cache, progress)
    return PairedSlide(features, digest, survey.stain == "H&E", slide)


def changed_features(
    slide: Slide, tiles: Tiles, analyzer: Analyzer, changes: Sequence[Change]
) -> Floats:
    """[changes, tiles, width]."""
    part, blocks = analyzer.pack.tile_encoder, []
    for rows in np.array_split(np.arange(len(tiles)), math.ceil(len(tiles) / BLOCK_TILES)):
        read = {int(row): read_for(part, slide, tiles.box(row)) for row in rows}
        changed = (np.stack([change(read[row], row) for row in read]) for change in changes)
        blocks.append(np.stack([analyzer.tile_encoder()(pixels) for pixels in changed]))
    return np.concatenate(blocks, axis=1)
