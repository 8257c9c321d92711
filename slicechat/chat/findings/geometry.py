"""Findings on the size and shape of the tissue, and on the scan."""

from slicechat.analysis.result import Analysis
from slicechat.chat.findings.finding import (
    Finding,
    Findings,
    NotMeasuredError,
    figure,
    percent,
    place_of,
    survey_of,
)
from slicechat.slides.fragments import SMALLEST_FRAGMENT_MM2
from slicechat.slides.outlines import fill_outline

RANKS = ("largest", *(f"{n} largest" for n in ("second", "third", "fourth", "fifth", "sixth")))


def area(analysis: Analysis) -> Findings:
    size = figure(mm2 := survey_of(analysis).tissue.area_mm2)
    wordings = (f"The tissue covers {size} mm².", f"There is {size} mm² of tissue.")
    return Findings([Finding(f"tissue area: {size} mm²", wordings, figures=(("mm²", mm2),))])


def coverage(analysis: Analysis) -> Findings:
    tissue = survey_of(analysis).tissue
    mask = tissue.mask
    if analysis.outline:
        inside = fill_outline(analysis.outline, mask.shape, tissue.downsample)
        share = percent(int(mask.sum()), int(inside.sum()))
        return Findings([], [f"Tissue fills {share} of the region."])
    share = percent(int(mask.sum()), mask.size)
    wordings = (f"Tissue fills {share} of the scanned image.",)
    return Findings([Finding(f"share of the image that is tissue: {share}", wordings)])


def fragment_count(analysis: Analysis) -> Findings:
    survey_of(analysis)
    count = len(analysis.fragments)
    verb, pieces = ("is", "1 fragment") if count == 1 else ("are", f"{count} fragments")
    wordings = (f"The tissue lies in {pieces}.", f"There {verb} {pieces} of tissue.")
    boxes = tuple(fragment.box for fragment in analysis.fragments[: len(RANKS)])
    remark = (
        f"Pieces that touch count as one, and specks under {SMALLEST_FRAGMENT_MM2} mm² "
        "are not counted."
    )
    return Findings(
        [Finding(f"fragments: {count}", wordings, boxes, figures=(("", count),))], [remark]
    )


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


def scale(analysis: Analysis) -> Findings:
    survey_of(analysis)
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


def _fragments(analysis: Analysis, indices: list[int], rank: str | None = None) -> Findings:
    survey_of(analysis)
    if not analysis.fragments:
        raise NotMeasuredError(f"No piece of tissue reaches {SMALLEST_FRAGMENT_MM2} mm².")
    facts = []
    for index in indices:
        fragment = analysis.fragments[index]
        name = "only" if len(analysis.fragments) == 1 else rank or RANKS[index]
        length, size = figure(fragment.length_mm), figure(fragment.area_mm2)
        place = place_of(analysis, *fragment.centre)
        wordings = (
            f"The {name} fragment ({place}) is {length} mm long and covers {size} mm².",
            f"The {name} fragment, in the {place} part, measures {length} mm across "
            f"and {size} mm² in area.",
        )
        note = f"{name} fragment: {place}; length {length} mm; area {size} mm²"
        figures = (("mm", fragment.length_mm), ("mm²", fragment.area_mm2))
        facts.append(Finding(note, wordings, (fragment.box,), (place,), figures))
    remarks = ["Length is the greatest straight-line extent; pieces that touch count as one."]
    if any(analysis.fragments[index].touches_edge for index in indices):
        remarks.append("Some of this tissue runs off the edge of the scan, and may be larger.")
    return Findings(facts, remarks)
