"""A model can look good on an archive by getting only its commonest diagnosis right."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

from slicechat.archive.attributes import Attributes

ALL, OTHERS, UNREAD = "All cases", "Other diagnoses", "Diagnosis not read"


def commonest_diagnosis(reports: Iterable[Attributes]) -> str | None:
    counts = Counter(report.diagnosis for report in reports if report.diagnosis)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def strata_of(reports: Sequence[Attributes], commonest: str | None) -> list[str]:
    names = {commonest: f"Commonest diagnosis: {commonest}", None: UNREAD}
    return [names.get(report.diagnosis, OTHERS) for report in reports]


def stratified_sample(strata: Sequence[str], count: int) -> list[int]:
    """Rows, equally many of each stratum as long as it has any. The same ones each time, so that
    two models can be read on the same cases."""
    rows, drawn, turns = list(range(len(strata))), Counter[str](), {}
    random.Random(0).shuffle(rows)
    for row in rows:
        drawn[strata[row]] += 1
        turns[row] = drawn[strata[row]]
    return sorted(sorted(rows, key=turns.__getitem__)[:count])
