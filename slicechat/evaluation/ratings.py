"""A reader study's paired statistics: each generated report against its own original."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from slicechat.archive.case_mix import ALL
from slicechat.evaluation.intervals import Estimate, Values, estimate, resampled, weighted_mean
from slicechat.workspace.studies import MEASURES, Rating

EXACT_UP_TO, FLIPS = 14, 20_000


@dataclass(frozen=True)
class Paired:
    original: Estimate
    generated: Estimate
    difference: Estimate  # generated less original
    p: float


@dataclass(frozen=True)
class Result:
    reader: str | None  # None is the mean of all readers
    stratum: str
    cases: int
    measures: dict[str, Paired]


def paired_results(ratings: list[Rating]) -> list[Result]:
    readers = sorted({rating.reader for rating in ratings})
    results = []
    for reader in [None, *readers] if len(readers) > 1 else [None]:
        for stratum in (ALL, *sorted({rating.case.stratum for rating in ratings})):
            by_case = defaultdict(list)
            for r in ratings:
                if reader in (None, r.reader) and stratum in (ALL, r.case.stratum):
                    marks = [[of[name] for name in MEASURES] for of in (r.original, r.generated)]
                    by_case[r.case.patient, r.case.case, r.case.specimen].append(marks)
            means = np.array([np.mean(np.array(m, float), axis=0) for m in by_case.values()])
            patients = [patient for patient, _, _ in by_case]
            measures = {n: _paired(patients, *means[..., i].T) for i, n in enumerate(MEASURES)}
            results.append(Result(reader, stratum, len(by_case), measures))
    return results


def _paired(patients: list[str], original: Values, generated: Values) -> Paired:
    weights, difference = resampled(patients), generated - original
    first, second, third = (
        estimate(weighted_mean(weights, values), len(patients))
        for values in (original, generated, difference)
    )
    by_patient = np.bincount(np.unique(patients, return_inverse=True)[1], difference)
    return Paired(first, second, third, sign_flip_p(by_patient.astype(float)))


def sign_flip_p(differences: Values) -> float:
    """Two-sided: how often so large a sum arises if either report were as likely to lead."""
    nonzero = differences[np.abs(differences) > 1e-9]
    if (count := len(nonzero)) <= EXACT_UP_TO:
        flipped = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flipped = np.random.default_rng(0).integers(2, size=(FLIPS, count))
        flipped[0] = 0  # what was observed is one of the outcomes
    return float(np.mean(np.abs((1 - 2 * flipped) @ nonzero) >= abs(nonzero.sum()) - 1e-9))


def result_lines(results: list[Result]) -> list[str]:
    lines = []
    for result in results:
        lines.append(f"{result.reader or 'All readers'}; {result.stratum}; {result.cases} cases")
        lines += [
            f"  {name}: original {m.original.written('.2f')}, generated "
            f"{m.generated.written('.2f')}, difference {m.difference.written('+.2f')}, "
            f"p = {m.p:.2g}"
            for name, m in result.measures.items()
        ]
    return lines
