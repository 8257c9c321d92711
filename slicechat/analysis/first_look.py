"""A description of a large slide from the tiles read so far, which are spread evenly over it."""

import math
from dataclasses import dataclass

import numpy as np

from slicechat.analysis.result import Survey, TileFeatures
from slicechat.packs.manifest import Pack
from slicechat.slides.geometry import Names
from slicechat.slides.tiles import SQUARE, Tiles, tissue_shares
from slicechat.tissues import CLASSES, OTHER, UNRECOGNISED
from slicechat.wilson import wilson

FEWEST_TILES = 1500  # a smaller slide is finished before a description could be read


@dataclass(frozen=True)
class FirstLook:
    tiles: Tiles  # those that have been read
    types: Names | None
    coverage: float  # their share of the tissue
    is_final: bool
    tissue_mm2: float
    shares: dict[str, tuple[float, float, float]]  # an estimate, and its 95% interval

    @property
    def text(self) -> str:
        """Never says that a tissue is absent: the rest of the slide may hold it."""
        read = f"First look, from {max(1, math.floor(100 * self.coverage))}% of"
        opening = f"{'Finished, from all' if self.is_final else read} the {self.tissue_mm2:.1f} mm²"
        opening += " of tissue."
        if not self.shares:
            return opening
        ranked = sorted(self.shares, key=lambda n: (n in (OTHER, UNRECOGNISED), -self.shares[n][0]))
        listed = ", ".join(f"{name} {self._stated(*self.shares[name])}" for name in ranked)
        limit = (
            "The tissue map is an estimate, and can miss small amounts."
            if self.is_final
            else "The 95% ranges allow for what is still unread, not for errors of the tissue map."
        )
        return f"{opening} {listed.capitalize()}. {limit}"

    def _stated(self, share: float, low: float, high: float) -> str:
        if self.is_final:
            return f"{share:.0%}" if share >= 0.01 else "under 1%"
        if share < 0.01:
            return f"up to {math.ceil(100 * high)}%"
        return f"{share:.0%} ({math.floor(100 * low)}–{math.ceil(100 * high)}%)"


def first_look(
    survey: Survey, tiles: Tiles, read: TileFeatures, pack: Pack, is_final: bool = False
) -> FirstLook:
    areas, shares = tissue_shares(read.tiles, survey.tissue), {}
    coverage = float(areas.sum() / tissue_shares(tiles, survey.tissue).sum())
    if read.types is not None and pack.tissue_head:
        # Neighbours are read together and are alike, so each square of them is one observation.
        squares = (read.tiles.corners - tiles.corners.min(axis=0)) // (SQUARE * tiles.step)
        weights = np.bincount(np.unique(squares, axis=0, return_inverse=True)[1], areas)
        count = float(weights.sum() ** 2 / (weights**2).sum()) / max(1 - coverage, 1e-9)
        for name in CLASSES:
            if name in (*pack.tissue_head.names, OTHER, UNRECOGNISED):
                share = min(1.0, float(areas[read.holds(name)].sum() / areas.sum()))
                shares[name] = (share, *wilson(share * count, count))
    return FirstLook(read.tiles, read.types, coverage, is_final, survey.tissue.area_mm2, shares)
