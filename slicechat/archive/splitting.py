"""A composite report as one text per specimen."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from slicechat.archive.markers import WORD, Marker, candidates, counted, covered, in_order
from slicechat.archive.sections import Passage, find_sections
from slicechat.errors import SlicechatError

PROCEDURE = re.compile(
    r"ectomy|biops|excision|(?:re|dis)section|ektomie|exzis|resektat", re.IGNORECASE
)
SPLIT_SECTIONS = ("diagnosis", "microscopy", "gross", "received", "frozen", "")
REQUEST = """Split the pathology report into its specimens. Reply with JSON alone. Copy each \
sentence exactly.

Report: Gastric antrum with mild gastritis. The duodenal biopsy is normal. No Helicobacter in the \
antrum.
JSON: [{"label": "antrum", "quotes": ["Gastric antrum with mild gastritis.", "No Helicobacter in \
the antrum."]}, {"label": "duodenum", "quotes": ["The duodenal biopsy is normal."]}]

Report: Haut vom Rücken mit einem dermalen Nävus.
JSON: [{"label": "Rücken", "quotes": ["Haut vom Rücken mit einem dermalen Nävus."]}]

Report: """


@dataclass(frozen=True)
class Split:
    report: str
    specimens: dict[str, list[Passage]]  # by label; "" for a report that has no labels
    shared: list[Passage] = field(default_factory=list)  # comments and the like
    missing: list[str] = field(default_factory=list)  # labels that the diagnosis skips

    def text_of(self, passages: list[Passage]) -> str:
        """With their headings, so that the text is a report of its own."""
        parts = (f"{p.heading}\n{self.report[p.start : p.end].strip()}" for p in passages)
        return "\n".join(parts).strip()


def split_report(report: str, ask: Callable[[str], str] | None = None) -> Split:
    """`ask` is a language model, for reports whose specimens have no numbers or letters."""
    sections = _resumed(report, find_sections(report))
    leading = _leading_markers(report, sections)
    if not (labels := _labels(leading.values())):
        return _prompted(report, sections, ask) if ask else Split(report, {"": sections})
    ordered, missing = in_order(labels)
    listed = (
        counted(candidates(report, s)) for s in sections if s.section in ("received", "gross")
    )
    missing = sorted({*missing, *_labels(listed)} - labels)
    if len(labels) == 1 and not missing:
        return Split(report, {ordered[0]: sections})
    passages: dict[str, list[Passage]] = {label: [] for label in ordered}
    shared: list[Passage] = []
    last: dict[str, tuple[str, ...]] = {}
    for section in sections:
        markers = leading.get(section) or _known_markers(report, section, labels)
        ends = [marker.start for marker in markers] + [section.end]
        if report[section.start : ends[0]].strip():
            # A heading repeated on a new page goes on with the same specimen.
            for label in last.get(section.heading, ("",)):
                passages.get(label, shared).append(replace(section, end=ends[0]))
        last = {section.heading: markers[-1].labels} if markers else {}
        for marker, end in zip(markers, ends[1:], strict=True):
            for label in marker.labels:
                passages.get(label, shared).append(replace(section, start=marker.end, end=end))
    return Split(report, passages, shared, missing)


def _labels(groups: Iterable[list[Marker]]) -> set[str]:
    return {label for markers in groups for marker in markers for label in marker.labels} - {""}


def _resumed(report: str, sections: list[Passage]) -> list[Passage]:
    """A comment or form may stand between two specimens' diagnoses, with no heading after it."""
    resumed: list[Passage] = []
    markers: list[Marker] = []
    for section in sections:
        if markers and section.section != "diagnosis":
            for marker in candidates(report, section):
                if _heads_a_specimen(report, marker) and marker in counted([*markers, marker]):
                    resumed.append(replace(section, end=marker.start))
                    section = Passage("diagnosis", "Diagnosis:", marker.start, section.end)
                    break
        resumed.append(section)
        if section.section == "diagnosis":
            markers = counted([*markers, *candidates(report, section)])
    return resumed


def _leading_markers(report: str, sections: list[Passage]) -> dict[Passage, list[Marker]]:
    """From the diagnosis, or else the next section that lists the specimens."""
    for kind in SPLIT_SECTIONS:
        found = {s: candidates(report, s) for s in sections if s.section == kind}
        markers = counted([marker for listed in found.values() for marker in listed])
        if not markers:
            continue
        title = report[
            max(s.start for s in found if s.start <= markers[0].start) : markers[0].start
        ]
        # Under "Colon, resection -", the letters are findings.
        if not PROCEDURE.search(title[-150:]) or _heads_a_specimen(report, markers[0]):
            markers = covered(report, markers)
            return {s: [m for m in markers if s.start <= m.start < s.end] for s in found}
    return {}


def _heads_a_specimen(report: str, marker: Marker) -> bool:
    title = re.split(r"[:\n]| -", report[marker.end : marker.end + 150].strip())[0]
    return bool(
        PROCEDURE.search(title) or re.match(rf"\s*{WORD}", report[marker.start : marker.end])
    )


def _known_markers(report: str, section: Passage, labels: set[str]) -> list[Marker]:
    """A section is split only where it opens with a specimen, or is one that usually does."""
    markers, left = [], set(labels)
    for marker in candidates(report, section):
        if marker.labels[0] in left:
            markers.append(marker)
            left -= set(marker.labels)
    opens = markers and not report[section.start : markers[0].start].strip()
    return markers if opens or section.section in SPLIT_SECTIONS else []


def _prompted(report: str, sections: list[Passage], ask: Callable[[str], str]) -> Split:
    reply = ask(f"{REQUEST}{report}\nJSON:")
    try:
        entries = json.loads(reply[reply.index("[") : reply.rindex("]") + 1])
        quotes = [(str(e["label"]), quote.split()) for e in entries for quote in e["quotes"]]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SlicechatError("The language model's split is rejected: not the JSON.") from error
    passages: dict[str, list[Passage]] = defaultdict(list)
    for label, words in quotes:
        passages[label].append(_quoted(report, sections, words))
    if not passages:
        raise SlicechatError("The language model's split is rejected: it quotes nothing.")
    return Split(report, dict(passages), _unquoted(report, sections, passages))


def _quoted(report: str, sections: list[Passage], words: list[str]) -> Passage:
    """Whole sentences only: half of "no carcinoma" is a quotation too."""
    quote = r"\s+".join(map(re.escape, words))
    pattern = re.compile(rf"(?:\A|[.:;]\s)\s*({quote})(?:(?<=[.;])(?=\s)|(?=[.;]\s|\W*\Z))")
    for section in sections:
        if words and (match := pattern.search(report[section.start : section.end])):
            start, end = (section.start + place for place in match.span(1))
            return replace(section, start=start, end=end)
    raise SlicechatError(
        f"The language model's split is rejected: {' '.join(words)!r} is no sentence of the report."
    )


def _unquoted(
    report: str, sections: list[Passage], specimens: dict[str, list[Passage]]
) -> list[Passage]:
    spans = sorted((p.start, p.end) for passages in specimens.values() for p in passages)
    rest = []
    for section in sections:
        start = section.start
        for first, last in [s for s in spans if section.start <= s[0] < section.end]:
            rest.append(replace(section, start=start, end=first))
            start = max(start, last)
        rest.append(replace(section, start=start))
    return [passage for passage in rest if re.search(r"\w", report[passage.start : passage.end])]
