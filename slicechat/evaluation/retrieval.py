"""Finding a case's report among the others, and a report's case."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicechat.archive.wording import wording
from slicechat.evaluation.intervals import Values
from slicechat.slides.geometry import Floats, Mask


@dataclass(frozen=True)
class Search:
    ranks: Values  # [queries] of the first right answer, from 1
    right: Values  # [queries] how many answers are right
    gallery: int

    def chance(self, k: int) -> Values:
        """Of each query's recall, if the order were random."""
        k = min(k, self.gallery)
        missing = np.array([math.comb(self.gallery - int(right), k) for right in self.right], float)
        return np.asarray(1 - missing / float(math.comb(self.gallery, k)), float)


def search_both_ways(cases: Floats, reports: Floats, texts: Sequence[str]) -> dict[str, Search]:
    """Identical reports are one report, and each of its cases is a right answer."""
    _, first, report_of = np.unique([wording(text) for text in texts], True, True)
    likeness = unit_rows(cases) @ unit_rows(reports[first]).T
    is_own = report_of[:, None] == np.arange(len(first))
    return {
        "case to report": _search(likeness, is_own),
        "report to case": _search(likeness.T[report_of], is_own.T[report_of]),
    }


def _search(likeness: Floats, is_right: Mask) -> Search:
    """A wrong answer that scores the same ranks ahead, or a constant model would be perfect."""
    best = np.where(is_right, likeness, -np.inf).max(axis=1, keepdims=True)
    ahead = (~(likeness < best - 1e-6) & ~is_right).sum(axis=1)
    return Search(1.0 + ahead, is_right.sum(axis=1), likeness.shape[1])


def unit_rows(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))
