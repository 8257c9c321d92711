"""A measured fact, and the ways to state figures and places."""

from dataclasses import dataclass, field

import numpy as np

from slicechat.analysis.result import Analysis, Survey
from slicechat.analysis.tissue_map import COARSEST_MPP
from slicechat.slides.fragments import name_places
from slicechat.slides.geometry import Box, Floats


class NotMeasuredError(Exception):
    """This slide does not allow the measurement; the message says why."""


@dataclass(frozen=True)
class Finding:
    """One measured fact."""

    note: str  # as the language model reads it; empty for a fact that it does not word
    wordings: tuple[str, ...]  # true sentences for it; the first is the plain finding
    evidence: tuple[Box, ...] = ()
    # For multiple choice: the words that a right option has, and figures by their unit.
    verdicts: tuple[str, ...] = ()
    figures: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Findings:
    facts: list[Finding]
    remarks: list[str] = field(default_factory=list)  # limits of the method, always said as written


def figure(value: float) -> str:
    """No more digits than the tissue mask can support."""
    return (
        f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 0.995 else f"{value:.2g}"
    )


def percent(part: float, whole: float) -> str:
    share = 100 * part / whole
    return f"{share:.1f}%" if 0 < share < 1 or 99 < share < 100 else f"{share:.0f}%"


def survey_of(analysis: Analysis) -> Survey:
    if analysis.survey is None:
        raise NotMeasuredError("A feature file has no pixels to measure. Open the slide itself.")
    return analysis.survey


def tile_centres(analysis: Analysis) -> Floats:
    return np.asarray(analysis.tiles.corners + analysis.tiles.step / 2, np.float32)


def place_of(analysis: Analysis, x: float, y: float) -> str:
    return name_places(np.array([[x, y]], np.float32), tile_centres(analysis))[0]


def he_survey_of(analysis: Analysis, judged: str) -> Survey:
    if (survey := survey_of(analysis)).stain != "H&E":
        raise NotMeasuredError(
            f"The colours do not look like H&E, and I can judge {judged} only on H&E."
        )
    return survey


def detailed_survey_of(analysis: Analysis, judged: str) -> Survey:
    survey = he_survey_of(analysis, judged)
    if (mpp := analysis.scale.mpp or 0) > COARSEST_MPP:
        raise NotMeasuredError(
            f"At {mpp:.2g} µm per pixel the scan is too coarse to judge {judged}; that needs 5x "
            "or more."
        )
    return survey


def commonest_place(analysis: Analysis, weights: Floats) -> tuple[str, str]:
    """The part of the tissue where most of the tiles' weight lies, and its share."""
    centres = tile_centres(analysis)
    places, part_of = np.unique(name_places(centres, centres), return_inverse=True)
    sums = np.bincount(part_of, weights)
    return str(places[sums.argmax()]), percent(sums.max(), sums.sum())
