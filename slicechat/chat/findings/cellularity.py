"""Findings on nuclei."""

from slicechat.analysis.hotspots import extreme_fields
from slicechat.analysis.result import Analysis
from slicechat.chat.findings.finding import (
    Finding,
    Findings,
    NotMeasuredError,
    detailed_survey_of,
    he_survey_of,
    place_of,
)
from slicechat.slides.geometry import Box


def most_cellular(analysis: Analysis) -> Findings:
    return _cellular(analysis, "most")


def least_cellular(analysis: Analysis) -> Findings:
    return _cellular(analysis, "least")


def nuclear_density(analysis: Analysis) -> Findings:
    detailed_survey_of(analysis, "nuclear density")
    nuclei, areas = analysis.features.nuclei, analysis.tile_tissue_mm2
    if nuclei is None or areas is None or not nuclei.any():
        raise NotMeasuredError("I detected too little nuclear staining to count.")
    density = float(f"{nuclei.sum() / areas.sum():.2g}")
    wordings = (f"The tissue holds roughly {density:,.0f} nuclei per mm².",)
    fact = Finding(f"nuclei per mm²: {density:,.0f}", wordings, figures=(("nuclei", density),))
    remark = "This counts nucleus-sized dark spots, and can be off by a factor of two."
    return Findings([fact], [remark])


def cellular_fields(analysis: Analysis, most: bool) -> list[Box]:
    he_survey_of(analysis, "cellularity")
    fields = extreme_fields(analysis, most)
    if not fields:
        raise NotMeasuredError("I detected too little nuclear staining to compare regions.")
    return fields


def _cellular(analysis: Analysis, extreme: str) -> Findings:
    fields = cellular_fields(analysis, most=extreme == "most")
    best = fields[0]
    place = place_of(analysis, best.x + best.width / 2, best.y + best.height / 2)
    wordings = (
        f"The {extreme} cellular field lies in the {place} part of the tissue.",
        f"The tissue is {extreme} cellular in its {place} part.",
    )
    remark = "This ranks fields by nuclear staining; it does not say what the cells are."
    return Findings(
        [Finding(f"{extreme} cellular: {place}", wordings, tuple(fields), (place,))], [remark]
    )
