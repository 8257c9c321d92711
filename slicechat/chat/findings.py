"""What was measured on a slide, topic by topic, ready to be put into words."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from slicechat.analysis.hotspots import extreme_fields
from slicechat.analysis.result import Analysis, Survey
from slicechat.slides.fragments import SMALLEST_FRAGMENT_MM2, name_places
from slicechat.slides.geometry import Box, Floats
from slicechat.slides.outlines import fill_outline

RANKS = ("largest", *(f"{n} largest" for n in ("second", "third", "fourth", "fifth", "sixth")))
PRUNING_MEANING = (
    "Tokens share information before any is dropped, so a pruned tile was not unseen, "
    "and a kept tile is not evidence of disease."
)


class NotMeasuredError(Exception):
    """This slide does not allow the measurement; the message says why."""


@dataclass(frozen=True)
class Finding:
    """One measured fact."""

    note: str  # as the language model reads it
    wordings: tuple[str, ...]  # true sentences for it; the first is the plain finding
    evidence: tuple[Box, ...] = ()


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


def area(analysis: Analysis) -> Findings:
    size = figure(_survey(analysis).tissue.area_mm2)
    wordings = (f"The tissue covers {size} mm².", f"There is {size} mm² of tissue.")
    return Findings([Finding(f"tissue area: {size} mm²", wordings)])


def coverage(analysis: Analysis) -> Findings:
    tissue = _survey(analysis).tissue
    mask = tissue.mask
    if analysis.outline:
        inside = fill_outline(analysis.outline, mask.shape, tissue.downsample)
        share = percent(int(mask.sum()), int(inside.sum()))
        return Findings([], [f"Tissue fills {share} of the region."])
    share = percent(int(mask.sum()), mask.size)
    wordings = (f"Tissue fills {share} of the scanned image.",)
    return Findings([Finding(f"share of the image that is tissue: {share}", wordings)])


def fragment_count(analysis: Analysis) -> Findings:
    _survey(analysis)
    count = len(analysis.fragments)
    verb, pieces = ("is", "1 fragment") if count == 1 else ("are", f"{count} fragments")
    wordings = (f"The tissue lies in {pieces}.", f"There {verb} {pieces} of tissue.")
    boxes = tuple(fragment.box for fragment in analysis.fragments[: len(RANKS)])
    remark = (
        f"Pieces that touch count as one, and specks under {SMALLEST_FRAGMENT_MM2} mm² "
        "are not counted."
    )
    return Findings([Finding(f"fragments: {count}", wordings, boxes)], [remark])


def fragment_sizes(analysis: Analysis) -> Findings:
    listed = _fragments(analysis, list(range(min(len(analysis.fragments), len(RANKS)))))
    others = analysis.fragments[len(RANKS) :]
    if not others:
        return listed
    size = figure(sum(fragment.area_mm2 for fragment in others))
    verb = "fragment covers" if len(others) == 1 else "fragments cover"
    wordings = (f"The other {len(others)} {verb} {size} mm².",)
    rest = Finding(f"other fragments: {len(others)}; area {size} mm²", wordings)
    return Findings([*listed.facts, rest], listed.remarks)


def largest_fragment(analysis: Analysis) -> Findings:
    return _fragments(analysis, [0])


def smallest_fragment(analysis: Analysis) -> Findings:
    return _fragments(analysis, [len(analysis.fragments) - 1], "smallest")


def longest_fragment(analysis: Analysis) -> Findings:
    lengths = [fragment.length_mm for fragment in analysis.fragments]
    return _fragments(analysis, [lengths.index(max(lengths))] if lengths else [], "longest")


def shortest_fragment(analysis: Analysis) -> Findings:
    lengths = [fragment.length_mm for fragment in analysis.fragments]
    return _fragments(analysis, [lengths.index(min(lengths))] if lengths else [], "shortest")


def most_cellular(analysis: Analysis) -> Findings:
    return _cellular(analysis, "most")


def least_cellular(analysis: Analysis) -> Findings:
    return _cellular(analysis, "least")


def pruning(analysis: Analysis) -> Findings:
    total, *_, kept = analysis.pruning.stage_counts
    share, pruned = percent(kept, total), f"{total - kept:,} ({percent(total - kept, total)})"
    wordings = (
        f"Of {total:,} tiles, the encoder kept {kept:,} ({share}) and pruned {pruned}.",
        f"The encoder pruned {pruned} of {total:,} tiles and kept {kept:,} ({share}).",
    )
    facts = [Finding(f"tiles: {total:,}; kept {kept:,} ({share}); pruned {pruned}", wordings)]
    if (areas := analysis.tile_tissue_mm2) is not None:
        is_kept = analysis.pruning.dropped_at == 0
        inside, outside = figure(areas[is_kept].sum()), figure(areas[~is_kept].sum())
        sentence = f"The kept tiles hold {inside} mm² of tissue and the pruned tiles {outside} mm²."
        facts.append(Finding(f"tissue kept: {inside} mm²; pruned: {outside} mm²", (sentence,)))
    return Findings(facts, [PRUNING_MEANING])


def pruning_places(analysis: Analysis) -> Findings:
    centres, facts = _tile_centres(analysis), []
    places = np.array(name_places(centres, centres))
    for fate, chosen in (
        ("kept", analysis.pruning.dropped_at == 0),
        ("pruned", analysis.pruning.dropped_at > 0),
    ):
        if not chosen.any():
            continue
        place, count = Counter(places[chosen].tolist()).most_common(1)[0]
        share = percent(count, int(chosen.sum()))
        sentence = (
            f"The {place} part of the tissue holds more {fate} tiles than any other ({share})."
        )
        facts.append(Finding(f"{fate} tiles, commonest place: {place} ({share})", (sentence,)))
    return Findings(facts, [PRUNING_MEANING])


def hotspot_fate(analysis: Analysis) -> Findings:
    box = _fields(analysis, most=True)[0]
    offsets = analysis.tiles.corners - (box.x, box.y)
    inside = ((offsets >= 0) & (offsets < (box.width, box.height))).all(axis=1)
    total, kept = int(inside.sum()), int((analysis.pruning.dropped_at[inside] == 0).sum())
    sentence = f"The encoder kept {kept} of the {total} tiles in the most cellular field."
    note = f"most cellular field: kept {kept} of {total} tiles"
    return Findings([Finding(note, (sentence,), (box,))], [PRUNING_MEANING])


def stages(analysis: Analysis) -> Findings:
    counts, facts = analysis.pruning.stage_counts, []
    for stage in range(1, len(counts)):
        before, after = counts[stage - 1 : stage + 1]
        sentence = (
            f"Stage {stage} pruned {before - after:,} of {before:,} tokens and kept {after:,}."
        )
        note = f"stage {stage}: pruned {before - after:,} of {before:,}; kept {after:,}"
        facts.append(Finding(note, (sentence,)))
    return Findings(facts)


def method(analysis: Analysis) -> Findings:
    how = (
        "At each stage a router scores the remaining tiles, lines them up along a Hilbert curve, "
        "and drops the one unbroken stretch with the lowest total score."
    )
    why = "That shortens the language model's input; the scores give no reason for any one tile."
    colours = (
        "On the map, orange tiles were pruned at the chosen stage, and dark blue ones earlier."
    )
    return Findings([], [how, why, colours, PRUNING_MEANING])


def scale(analysis: Analysis) -> Findings:
    _survey(analysis)
    mpp, (width, height) = analysis.scale.mpp or 0, analysis.size
    extent = f"{figure(width * mpp / 1000)} × {figure(height * mpp / 1000)} mm"
    remark = (
        f"The scan has {mpp:.3g} µm per pixel ({analysis.scale.origin}) and measures "
        f"{width:,} × {height:,} pixels, or {extent}."
    )
    return Findings([], [remark])


def tile_size(analysis: Analysis) -> Findings:
    microns = f", or {analysis.tiles.step * mpp:.0f} µm" if (mpp := analysis.scale.mpp) else ""
    return Findings([], [f"A tile's side is {analysis.tiles.step} slide pixels{microns}."])


def stain(analysis: Analysis) -> Findings:
    if _survey(analysis).stain == "H&E":
        return Findings(
            [], ["The colours fit H&E, though PAS or a red immunostain can look alike."]
        )
    return Findings([], ["The colours do not look like H&E; I cannot tell which stain it is."])


TOPICS: dict[str, Callable[[Analysis], Findings]] = {
    topic.__name__: topic
    for topic in (
        *(area, coverage, fragment_count, fragment_sizes, largest_fragment, smallest_fragment),
        *(longest_fragment, shortest_fragment, most_cellular, least_cellular, pruning),
        *(pruning_places, hotspot_fate, stages, method, scale, tile_size, stain),
    )
}


def gather(analysis: Analysis, topics: list[str]) -> tuple[Findings, bool]:
    """The findings on several topics, and whether any could be measured. The reason why one
    could not is among the remarks."""
    facts, remarks, measured = [], [], False
    for topic in topics:
        try:
            found = TOPICS[topic](analysis)
        except NotMeasuredError as reason:
            remarks.append(str(reason))
        else:
            facts += found.facts
            remarks += found.remarks
            measured = True
    return Findings(list(dict.fromkeys(facts)), list(dict.fromkeys(remarks))), measured


def _survey(analysis: Analysis) -> Survey:
    if analysis.survey is None:
        raise NotMeasuredError("A feature file has no pixels to measure. Open the slide itself.")
    return analysis.survey


def _tile_centres(analysis: Analysis) -> Floats:
    return np.asarray(analysis.tiles.corners + analysis.tiles.step / 2, np.float32)


def _place(analysis: Analysis, x: float, y: float) -> str:
    return name_places(np.array([[x, y]], np.float32), _tile_centres(analysis))[0]


def _fragments(analysis: Analysis, indices: list[int], rank: str | None = None) -> Findings:
    _survey(analysis)
    if not analysis.fragments:
        raise NotMeasuredError(f"No piece of tissue reaches {SMALLEST_FRAGMENT_MM2} mm².")
    facts = []
    for index in indices:
        fragment = analysis.fragments[index]
        name = "only" if len(analysis.fragments) == 1 else rank or RANKS[index]
        length, size = figure(fragment.length_mm), figure(fragment.area_mm2)
        place = _place(analysis, *fragment.centre)
        wordings = (
            f"The {name} fragment ({place}) is {length} mm long and covers {size} mm².",
            f"The {name} fragment, in the {place} part, measures {length} mm across "
            f"and {size} mm² in area.",
        )
        note = f"{name} fragment: {place}; length {length} mm; area {size} mm²"
        facts.append(Finding(note, wordings, (fragment.box,)))
    remarks = ["Length is the greatest straight-line extent; pieces that touch count as one."]
    if any(analysis.fragments[index].touches_edge for index in indices):
        remarks.append("Some of this tissue runs off the edge of the scan, and may be larger.")
    return Findings(facts, remarks)


def _fields(analysis: Analysis, most: bool) -> list[Box]:
    if _survey(analysis).stain != "H&E":
        raise NotMeasuredError(
            "The colours do not look like H&E, and I can judge cellularity only on H&E."
        )
    fields = extreme_fields(analysis, most)
    if not fields:
        raise NotMeasuredError("I detected too little nuclear staining to compare regions.")
    return fields


def _cellular(analysis: Analysis, extreme: str) -> Findings:
    fields = _fields(analysis, most=extreme == "most")
    best = fields[0]
    place = _place(analysis, best.x + best.width / 2, best.y + best.height / 2)
    wordings = (
        f"The {extreme} cellular field lies in the {place} part of the tissue.",
        f"The tissue is {extreme} cellular in its {place} part.",
    )
    remark = "This ranks fields by nuclear staining; it does not say what the cells are."
    return Findings([Finding(f"{extreme} cellular: {place}", wordings, tuple(fields))], [remark])
