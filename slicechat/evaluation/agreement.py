"""How far the attributes read from two sets of reports agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicechat.archive.attributes import Attributes
from slicechat.evaluation.intervals import Values, divided, weighted_mean, weighted_median

ATTRIBUTES, MALIGNANT, NOT_STATED = ("diagnosis", "malignancy", "grade"), "malignant", "not stated"
Labels = Sequence[str | None]


@dataclass(frozen=True)
class Figure:
    values: Values  # one for each row of weights
    count: int  # of the cases that it rests on


def mean_of(weights: Values, values: Sequence[float] | Values) -> Figure:
    return Figure(weighted_mean(weights, values), int((~np.isnan(values)).sum()))


def median_of(weights: Values, values: Values) -> Figure:
    return Figure(weighted_median(weights, values), int((~np.isnan(values)).sum()))


def labels_of(reports: Sequence[Attributes], attribute: str) -> Labels:
    if attribute == "malignancy":
        return [{True: MALIGNANT, False: "not malignant", None: None}[r.malignant] for r in reports]
    return [getattr(report, attribute) for report in reports]


def class_f1(weights: Values, original: Labels, given: Labels) -> dict[str, Figure]:
    """Of each class among the originals. An original that does not say is left out; a given report
    that does not say is a miss."""
    figures, is_read = {}, np.array([label is not None for label in original])
    for name in sorted({label for label in original if label is not None}):
        true, said = (np.array([label == name for label in of]) for of in (original, given))
        hits, both = weights @ (true & said), weights @ true + weights @ (said & is_read)
        f1 = np.where(weights @ true > 0, divided(2 * hits, both), np.nan)
        figures[name] = Figure(f1, int(true.sum()))
    return figures


def agreement(
    weights: Values, originals: Sequence[Attributes], given: Sequence[Attributes]
) -> dict[str, Figure]:
    figures = {}
    for attribute in ATTRIBUTES:
        true, said = labels_of(originals, attribute), labels_of(given, attribute)
        classes, title = class_f1(weights, true, said), attribute.capitalize()
        right = [np.nan if a is None else a == b for a, b in zip(true, said, strict=True)]
        agreeing = mean_of(weights, right)
        if len(classes) > 1 and attribute == "malignancy":
            figures[f"{title} F1"] = Figure(classes[MALIGNANT].values, agreeing.count)
        elif len(classes) > 1:  # one class alone allows no false positive
            each = np.array([figure.values for figure in classes.values()])
            # Dropping a rare class from the resamples that lack it would raise the interval.
            macro = np.where(np.isnan(each), each[:, :1], each).mean(axis=0)
            figures[f"{title} macro-F1"] = Figure(macro, agreeing.count)
        figures[f"{title} agrees"] = agreeing
    for unit, name in enumerate(("mm", "percentage points")):
        true_extent, extent = (
            np.array([r.extent[unit] if r.extent else None for r in of], float)
            for of in (originals, given)
        )
        errors = np.abs(extent - true_extent)
        stated = np.where(np.isnan(true_extent), np.nan, ~np.isnan(extent))
        figures[f"Extent stated where the original does, {name}"] = mean_of(weights, stated)
        figures[f"Extent error, median, {name}"] = median_of(weights, errors)
        figures[f"Extent error, mean, {name}"] = mean_of(weights, errors)
    return figures


def confusion(original: Labels, given: Labels) -> dict[str, dict[str, int]]:
    """The count for each original class, and then each given one."""
    counts = Counter(zip(original, given, strict=True))
    rows = sorted({label for label in original if label is not None})
    added = sorted({b for a, b in counts if a is not None and b is not None} - set(rows))
    return {a: {b or NOT_STATED: counts[a, b] for b in (*rows, *added, None)} for a in rows}
