"""A report draft for one case: its chains, and the text that was written from them."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from slicechat.reports.chain import Link
from slicechat.reports.phrases import Phrases

# What the user has answered: specimen key → "organ" or "graph/node" → answer, note and outlines.
Decisions = dict[str, dict[str, dict[str, Any]]]


@dataclass(frozen=True)
class Case:
    """What the user states. The organ chooses the graph; nothing else reaches a model."""

    accession: str = ""
    organ: str = ""
    note: str = ""

    def lines(self, phrases: Phrases) -> list[str]:
        organ = f"{phrases('organ')} ({phrases('as_given')})"
        stated = {phrases("accession"): self.accession, organ: self.organ}
        stated[phrases("note")] = " ".join(self.note.split())
        return [f"{name}: {value}" for name, value in stated.items() if value]


@dataclass(frozen=True)
class SlideSource:
    label: str
    sha256: str
    settings: str  # the pack, and all else that the figures depend on


@dataclass(frozen=True)
class Specimen:
    label: str
    key: str  # its slides, so that an answer never passes to other tissue
    graph: str
    slides: list[SlideSource]
    links: list[Link]  # the organ first
    conclusion: list[str]  # its sentences, without marks


@dataclass(frozen=True)
class Draft:
    text: str
    generated: str  # the text before any edit
    language: str
    case: Case
    specimens: list[Specimen]
    not_assessable: list[str]
    unconfirmed: list[str]  # the lines that rest on a model's answer
    decisions: Decisions = field(default_factory=dict)

    @property
    def chain(self) -> list[dict[str, Any]]:
        return [{"specimen": s.label, **asdict(link)} for s in self.specimens for link in s.links]


def draft_from(fields: dict[str, Any]) -> Draft:
    """The inverse of `asdict`."""
    specimens = [
        Specimen(
            **specimen
            | {"slides": [SlideSource(**slide) for slide in specimen["slides"]]}
            | {"links": [Link(**link) for link in specimen["links"]]}
        )
        for specimen in fields["specimens"]
    ]
    return replace(Draft(**fields), case=Case(**fields["case"]), specimens=specimens)
