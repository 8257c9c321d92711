"""An export's lines: the draft as the user left it, between what no edit can remove."""

import re
from dataclasses import dataclass
from typing import Literal

from slicechat.reports.draft import Draft
from slicechat.reports.phrases import phrases_in
from slicechat.reports.writing import SECTIONS

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")  # no document can hold them


@dataclass(frozen=True)
class Block:
    text: str
    style: Literal["title", "heading", "machine", "reviewed", "fixed", "small"]
    section: str = ""

    @property
    def is_finding(self) -> bool:
        return self.style in ("machine", "reviewed")


def blocks_of(draft: Draft) -> list[Block]:
    phrases, generated = phrases_in(draft.language), draft.generated.splitlines()
    headings, marks = {phrases(s).upper(): s for s in SECTIONS}, ("measured", "unconfirmed")
    lines = [CONTROLS.sub("", line) for line in draft.text.strip().splitlines()]
    blocks, section = [Block(phrases("heading"), "title")], ""
    for line in lines:
        section = headings.get(line, section)
        if line in headings:
            blocks.append(Block(line, "heading", section))
        elif any(phrases(mark) in line for mark in marks):
            blocks.append(Block(line, "machine", section))
        elif (
            not line.strip()
            or line == phrases("waiting")
            or (section == SECTIONS[-1] and line in generated)
        ):
            blocks.append(Block(line, "fixed", section))
        elif line != phrases("heading"):
            blocks.append(Block(line, "reviewed", section))
    if hidden := [line for line in draft.unconfirmed if line not in lines]:
        blocks += [Block("", "fixed"), Block(phrases("still_unconfirmed").upper(), "heading")]
        blocks += [Block(line, "machine") for line in hidden]
    notes = [phrases("legend"), *[phrases("uncalibrated")] * bool(draft.unconfirmed)]
    slides = (slide for specimen in draft.specimens for slide in specimen.slides)
    notes += [
        phrases("source", slide=s.label, sha256=s.sha256, settings=s.settings) for s in slides
    ]
    closing = [Block("", "fixed"), Block(phrases("provenance").upper(), "heading")]
    return [*blocks, *closing, *(Block(CONTROLS.sub("", note), "small") for note in notes)]
