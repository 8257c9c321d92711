"""Proportions with 95% intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Z = 1.959964
RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float | None  # None where nothing was counted
    low: float | None
    high: float | None
    count: int

    def __str__(self) -> str:
        if self.value is None:
            return "none to count"
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%}; n = {self.count:,})"


def wilson(right: int, total: int) -> tuple[float, float]:
    centre = (right + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(right * (total - right) / total + Z**2 / 4) / (total + Z**2)
    return max(0, centre - half), min(1, centre + half)


def proportion(outcomes: Sequence[bool]) -> Estimate:
    """Of independent trials."""
    if not outcomes:
        return Estimate(None, None, None, 0)
    return Estimate(
        sum(outcomes) / len(outcomes), *wilson(sum(outcomes), len(outcomes)), len(outcomes)
    )


def ratio_by_case(cases: Sequence[str], parts: ArrayLike, wholes: ArrayLike) -> Estimate:
    """sum(parts) / sum(wholes). Whole cases are resampled, since what one case gives is alike."""
    case_of = np.unique(cases, return_inverse=True)[1]
    sums = np.stack([np.bincount(case_of, np.asarray(v, float)) for v in (parts, wholes)])
    if not sums[1].sum():
        return Estimate(None, None, None, 0)
    drawn = np.random.default_rng(0).integers(sums.shape[1], size=(RESAMPLES, sums.shape[1]))
    part, whole = sums[:, drawn].sum(axis=2)
    low, high = np.percentile(part[whole > 0] / whole[whole > 0], [2.5, 97.5]).tolist()
    count = int(np.count_nonzero(np.asarray(wholes)))
    return Estimate(float(sums[0].sum() / sums[1].sum()), low, high, count)
