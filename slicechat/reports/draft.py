"""A report draft for one case. Each statement in it is the answer to a recorded question."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from slicechat.analysis.result import Analysis
from slicechat.chat.conversation import Chat
from slicechat.chat.findings import gather
from slicechat.progress import Progress, silent

HEADING = "DRAFT: for review by a pathologist. For research and teaching, not for diagnosis."
MEASURED = {
    "stain": "Which stain is it?",
    "area": "How much tissue is there?",
    "fragment_count": "How many fragments are there?",
    "largest_fragment": "How large is the largest fragment?",
    "most_cellular": "Where is the tissue most cellular?",
}
MORPHOLOGY = "Describe the microscopic features of this slide."
DIAGNOSIS = "What is the most likely diagnosis?"
NEVER_ASSESSED = [
    "Margins, stage and nodal status: they need the whole specimen.",
    "Immunostain and molecular results: they need their own tests.",
]


@dataclass(frozen=True)
class Case:
    """What the user states. None of it reaches the model."""

    accession: str = ""
    organ: str = ""
    note: str = ""

    def lines(self) -> list[str]:
        stated = {"Accession": self.accession, "Organ": self.organ, "Clinical note": self.note}
        return [f"{name} (as given): {value}" for name, value in stated.items() if value]


@dataclass(frozen=True)
class Link:
    slide: str
    question: str
    answer: str
    source: Literal["measurement", "model, unconfirmed"]


@dataclass(frozen=True)
class Draft:
    text: str
    chain: list[Link]
    not_assessable: list[str]

    def record(self) -> dict[str, Any]:
        return asdict(self)


def write_draft(
    slides: list[tuple[str, Chat]],
    case: Case,
    progress: Progress = silent,
    left_out: Sequence[tuple[str, str]] = (),
) -> Draft:
    """`slides` pairs each slide's label with a chat about it; `left_out`, with the reason why
    it could not be analysed."""
    chain: list[Link] = []
    gaps = [f"{label} was not analysed: {reason}" for label, reason in left_out]
    descriptions: list[str] = []
    conclusions: list[str] = []
    sources = []
    for label, chat in slides:
        links, remarks = _measure(label, chat.analysis, gaps)
        links += _suggest(label, chat, gaps, progress)
        sources.append(" ".join([_source(label, chat.analysis), *remarks]))
        chain += links
        measured = [link.answer for link in links if link.source == "measurement"]
        if said := [*measured, *chat.analysis.warnings]:
            descriptions.append(f"{label}: {' '.join(said)}")
        for link in links:
            section = {MORPHOLOGY: descriptions, DIAGNOSIS: conclusions}.get(link.question, [])
            section.append(f"{label} [unconfirmed]: {link.answer}")
    gaps = [*dict.fromkeys(gaps), *NEVER_ASSESSED]
    sections = {
        "SPECIMEN": [
            *case.lines(),
            f"Slides: {'; '.join(label for label, _ in [*slides, *left_out])}",
        ],
        "MICROSCOPIC DESCRIPTION": descriptions or ["[To be written by the pathologist]"],
        "CONCLUSION": conclusions or ["[To be written by the pathologist]"],
        "NOT ASSESSABLE": [f"- {gap}" for gap in gaps],
        "SOURCE AND METHOD": sources,
    }
    blocks = ("\n".join([title, *lines]) for title, lines in sections.items())
    return Draft("\n\n".join([HEADING, *blocks]) + "\n", chain, gaps)


def _measure(label: str, analysis: Analysis, gaps: list[str]) -> tuple[list[Link], list[str]]:
    """The plain findings, since a report wants the same wording every time, and their limits."""
    links, remarks = [], []
    for topic, question in MEASURED.items():
        findings, measured = gather(analysis, [topic])
        facts = [fact.wordings[0] for fact in findings.facts]
        if measured:
            links.append(Link(label, question, " ".join(facts or findings.remarks), "measurement"))
            remarks += findings.remarks if facts else []
        else:
            gaps.append(f"{label}: {' '.join(findings.remarks)}")
    return links, remarks


def _suggest(label: str, chat: Chat, gaps: list[str], progress: Progress) -> list[Link]:
    if chat.analysis.pack.competence != "diagnosis":
        gaps.append("Diagnosis, grade and tissue type: this model only measures.")
        return []
    links = []
    for question, subject in ((MORPHOLOGY, "morphology"), (DIAGNOSIS, "diagnosis")):
        answer = Chat(chat.analysis, chat.speaker).ask(question, progress)
        text = " ".join(answer.text.split())
        if answer.status == "answered":
            links.append(Link(label, question, text, "model, unconfirmed"))
        else:
            gaps.append(f"{label}, {subject}: {text}")
    return links


def _source(label: str, analysis: Analysis) -> str:
    mpp = analysis.scale.mpp
    scale = f"{mpp:.4g} µm/px ({analysis.scale.origin})" if mpp else "a feature file"
    return (
        f"{label}: SHA-256 {analysis.content_hash[:12]}, {scale}, model {analysis.pack.name}, "
        f"{analysis.pruning.keep:.0%} of the tokens kept."
    )
