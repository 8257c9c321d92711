"""The sections of a pathology report, by their English and German headings."""

import re
from dataclasses import dataclass
from pathlib import Path

from slicechat.errors import SlicechatError
from slicechat.tables import read_text

MAX_CHARACTERS = 200_000
_HEADINGS = {
    "clinical": r"(?:patient|clinical) (?:history|notes?|information|diagnosis|impression)"
    r"|(?:pre|post|pre/post) ?-? ?op(?:erative)? diagnosis|history"
    r"|klinische (?:angaben|diagnose)|klinik|anamnese|fragestellung",
    "frozen": r"(?:intra-?operative|frozen section) (?:diagnosis|consult(?:ation)?)"
    r"|schnellschnitt(?:diagnose)?",
    "received": r"specimen(?:s|\(s\))?(?: (?:received|submitted))?|(?:untersuchungs)?material",
    "gross": r"(?:gross|macroscopic)(?: anatomic)?(?: description| examination)?|macroscopy"
    r"|makroskopie|makroskopischer befund|makro",
    "microscopy": r"(?:microscopic|histologic(?:al)?) (?:description|examination|findings)"
    r"|microscop(?:ic|y)|mikroskopie|histologie|(?:mikroskop|histolog)ischer befund|mikro",
    "comment": r"(?:diagnosis )?comment(?:s|\(s\))?|notes?|kommentar|anmerkung|bemerkung",
    "diagnosis": r"(?:final:? )?(?:surgical )?(?:(?:histo)?patholog(?:ic|ical|y) |microscopic )?"
    r"diagnos[ei]s(?:\(es\))?|conclusion|diagnosen?|(?:kritische )?beurteilung|begutachtung",
    "synoptic": r"case synopsis|synoptic (?:report|data)(?: ?-[^.:\n]*)?"
    r"|(?:\w+ ){1,2}(?:pathologic parameters"
    r"|cancer template|case summary)",
    "addendum": r"addend(?:um|a)|special procedures?|nachbericht|nachtrag"
    r"|immunohistochemistry|immunhisto(?:chemie|logie)|molekularpathologie",
}
# Scanned archives often have ". " where a line ended.
LINE_START = r"(?:^|(?<=[.:] ))[ \t]*"
HEADING = re.compile(
    rf"{LINE_START}(?=(?-i:[A-Z]))"
    rf"(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in _HEADINGS.items())})"
    r"(?:[ \t]*(?::+|\.(?= )|$| -)|(?-i:(?<=[a-z])(?=[A-Z])))"
    # Unmistakable, wherever a scan has put it.
    r"|(?P<final>(?-i:F)inal (?:\w+ )?(?-i:D)iagnos[ei]s\b[ :.]*)",
    re.IGNORECASE | re.MULTILINE,
)
MID_SENTENCE = re.compile(r"\b(?:see|siehe|the|this|of|in|with|for)\.?\s*\Z", re.IGNORECASE)
SYNOPTIC_FIELDS = re.compile(r"\s*(?:Diagnosis|(?i:specimens?)):")


@dataclass(frozen=True)
class Passage:
    section: str  # a key of _HEADINGS, or "" before the first heading
    heading: str
    start: int
    end: int


def read_report(path: Path) -> str:
    return checked(read_text(path), path.name)


def checked(report: str, name: str) -> str:
    """With plain spaces and line ends."""
    if not report.strip():
        raise SlicechatError(f"{name} is empty.")
    if len(report) > MAX_CHARACTERS:
        raise SlicechatError(f"{name} is over {MAX_CHARACTERS:,} characters. Give one report.")
    return re.sub(r"[\xa0\u202f]", " ", re.sub(r"\r\n?", "\n", report))


def find_sections(report: str) -> list[Passage]:
    sections, kind, heading, start = [], "", "", 0
    for match in HEADING.finditer(report):
        is_cited = ":" not in match[0] and MID_SENTENCE.search(report[start : match.start()][-12:])
        if is_cited or (kind == "synoptic" and SYNOPTIC_FIELDS.match(match[0])):
            continue
        sections.append(Passage(kind, heading, start, match.start()))
        kind = "diagnosis" if match["final"] else str(match.lastgroup)
        heading, start = match[0].strip(), match.end()
    sections.append(Passage(kind, heading, start, len(report)))
    return [section for section in sections if report[section.start : section.end].strip()]
