"""Figures with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slicechat.wilson import wilson

RESAMPLES = 2000

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float | None  # None where nothing was counted
    low: float | None
    high: float | None
    count: int

    def __str__(self) -> str:
        if self.value is None:
            return "none to count"
        return self.written(".1%", f"n = {self.count:,}")

    def written(self, form: str, note: str = "") -> str:
        if self.value is None:
            return "–"
        interval = "" if self.low is None else f"{self.low:{form}} to {self.high:{form}}"
        beside = "; ".join(filter(None, (interval, note)))
        return f"{self.value:{form}}" + (f" ({beside})" if beside else "")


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
    part, whole = sums[:, _draws(sums.shape[1])].sum(axis=2)
    low, high = np.percentile(part[whole > 0] / whole[whole > 0], [2.5, 97.5]).tolist()
    count = int(np.count_nonzero(np.asarray(wholes)))
    return Estimate(float(sums[0].sum() / sums[1].sum()), low, high, count)


def resampled(patients: Sequence[str]) -> Values:
    """[1 + RESAMPLES, rows]: how often each row counts, as observed and then in each resample of
    the patients. Figures made from the same weights can be subtracted, which pairs them."""
    names, patient_of = np.unique(patients, return_inverse=True)
    counts = [np.bincount(drawn, minlength=len(names)) for drawn in _draws(len(names))]
    return np.array([np.ones(len(names)), *counts], float)[:, patient_of]


def weighted_mean(weights: Values, values: ArrayLike) -> Values:
    """For each row of weights, over the values that are not NaN."""
    numbers = np.asarray(values, float)
    return divided(weights @ np.nan_to_num(numbers), weights @ ~np.isnan(numbers))


def weighted_median(weights: Values, values: Values) -> Values:
    known = ~np.isnan(values)
    samples = (values[known].repeat(row) for row in weights[:, known].astype(int))
    return np.array([np.median(sample) if len(sample) else np.nan for sample in samples])


def divided(parts: Values, wholes: Values) -> Values:
    return parts / np.where(wholes > 0, wholes, np.nan)


def estimate(figures: Values, count: int) -> Estimate:
    """From a figure for each row of `resampled`. Where the resamples all agree, as with one patient
    or no mistake, they say nothing of its uncertainty, and there is no interval."""
    if np.isnan(figures[0]):
        return Estimate(None, None, None, 0)
    low, high = np.nanpercentile(figures[1:], [2.5, 97.5]).tolist()
    if high - low < 1e-9:
        low = high = None
    return Estimate(float(figures[0]), low, high, count)


def _draws(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
