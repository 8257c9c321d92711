"""What is known about a slide once it has been analysed."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from slicechat.errors import SlicechatError
from slicechat.packs.manifest import Pack
from slicechat.slides.fragments import Fragment, find_fragments
from slicechat.slides.geometry import Floats, Integers, Pixels, Size, area_mm2
from slicechat.slides.outlines import Outline
from slicechat.slides.scale import Scale, check_mpp
from slicechat.slides.stain import Stain
from slicechat.slides.tiles import Tiles, tissue_shares
from slicechat.slides.tissue import Tissue


@dataclass(frozen=True, kw_only=True)
class Settings:
    mpp: float | None = None  # overrides the file's scale
    keep: float | None = None  # share of tokens to keep; None is the pack's trained rate
    device: str | None = None
    sensitivity: float = 1.0  # of the tissue mask
    include_marks: bool = False  # put back what was left out as pen or dirt
    along_hilbert: bool = True  # False takes windows in raster order, for comparison
    outline: Outline | None = None  # analyse this region alone

    def __post_init__(self) -> None:
        if self.mpp is not None:
            check_mpp(self.mpp)
        if self.keep is not None and not 0 < self.keep <= 1:
            raise SlicechatError(f"The keep rate must be above 0 and at most 1, not {self.keep:g}.")
        if not 0.25 <= self.sensitivity <= 4:
            raise SlicechatError(f"Sensitivity runs from 0.25 to 4, not {self.sensitivity:g}.")


@dataclass(frozen=True)
class Survey:
    """What an overview of the slide shows."""

    tissue: Tissue
    stain: Stain
    thumbnail: Pixels
    undecodable_mm2: float


@dataclass(frozen=True)
class TileFeatures:
    tiles: Tiles
    features: Floats  # [N, width]
    cellularity: Floats | None = None  # [N]; feature files have none
    unreadable: int = 0  # tiles that could not be decoded, and are not among the N
    grid: Floats | None = None  # [N, 2], where a feature file gives grid coordinates itself


@dataclass(frozen=True)
class Pruning:
    keep: float
    dropped_at: Integers  # [N] the stage that dropped each tile, from 1; 0 if it was kept
    scores: Floats  # [routers, N]; NaN once a tile is gone
    curve: Integers  # [N] rows in the order along which windows were taken
    tokens: Floats  # [kept, width] what the language model reads
    grid: Floats  # [kept, 2] their grid coordinates

    @property
    def kept(self) -> Integers:
        return np.flatnonzero(self.dropped_at == 0)

    @property
    def stage_counts(self) -> list[int]:
        dropped = np.bincount(self.dropped_at, minlength=len(self.scores) + 1)[1:]
        return [len(self.dropped_at), *(len(self.dropped_at) - dropped.cumsum()).tolist()]


@dataclass(frozen=True)
class Analysis:
    path: Path
    content_hash: str
    pack: Pack
    size: Size
    scale: Scale
    survey: Survey | None  # None for a feature file
    features: TileFeatures
    pruning: Pruning
    outline: Outline | None = None  # set where all of the above is of one region
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def tiles(self) -> Tiles:
        return self.features.tiles

    @cached_property
    def fragments(self) -> list[Fragment]:
        return find_fragments(self.survey.tissue) if self.survey else []

    @cached_property
    def tile_tissue_mm2(self) -> Floats | None:
        if self.survey is None or self.scale.mpp is None:
            return None
        whole = area_mm2(self.tiles.step**2, self.scale.mpp)
        return tissue_shares(self.tiles, self.survey.tissue) * np.float32(whole)

    def summary(self) -> dict[str, Any]:
        """The record that `slicechat analyze --json` prints."""
        survey = self.survey
        return {
            "slide": str(self.path),
            "sha256": self.content_hash,
            "model": self.pack.name,
            "mpp": self.scale.mpp,
            "mpp_origin": self.scale.origin,
            "stain": survey and survey.stain,
            "tissue_mm2": survey and round(survey.tissue.area_mm2, 3),
            "left_out_mm2": survey and round(survey.tissue.left_out_mm2, 3),
            "fragments": survey and len(self.fragments),
            "tiles": len(self.tiles),
            "tile_pixels": self.tiles.step,
            "unreadable_tiles": self.features.unreadable,
            "stage_counts": self.pruning.stage_counts,
            "kept": self.pruning.kept.tolist(),
            "composition": {},  # no pack has a tissue head
            "warnings": self.warnings,
            "seconds": {step: round(seconds, 3) for step, seconds in self.seconds.items()},
        }
