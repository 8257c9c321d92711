"""Captions and exchanges for training, written from what was measured."""

import bisect
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from slicechat.analysis.result import Analysis, TileFeatures
from slicechat.chat.findings import gather
from slicechat.chat.findings.finding import Finding, figure
from slicechat.chat.findings.tissues import NAMES
from slicechat.chat.questions import read_question
from slicechat.chat.wording import FROM_TOKENS, request_for
from slicechat.storage import ASSETS
from slicechat.tables import read_rows
from slicechat.tissues import TISSUES

LEVEL_BORDERS = (2.5, 6.0, 12.0, 22.0)  # of the cellularity score
LEVELS = ("Almost without", "Sparse in", "Moderate in", "Crowded with", "Packed solid with")
# Topics whose answers vary most are asked most.
EMPHASIS = {"amount": 5, "compare": 5, "place": 3, "composition": 3, "area": 3, "main": 2}
NUMBER = re.compile(r"(?<![\w.,])(?<!tage )(?!1\b(?![.,]\d))\d+(?:[.,]\d+)*")


def caption(features: TileFeatures) -> str:
    assert features.cellularity is not None
    shares = {tissue: features.holds(tissue).mean() for tissue in TISSUES}
    common = [NAMES[t] for t in sorted(shares, key=lambda t: -shares[t])[:3] if shares[t] > 0.1]
    level = LEVELS[bisect.bisect(LEVEL_BORDERS, np.percentile(features.cellularity, 90))]
    return f"Mostly {', then '.join(common) or 'other tissue'}. {level} nuclei."


def exchange_from_tokens(analysis: Analysis) -> tuple[str, str]:
    """No findings are given, so only the slide tokens can answer."""
    tissue = max(TISSUES, key=analysis.share_of)
    return FROM_TOKENS, f"Mostly {NAMES[tissue]}."


def draw_exchange(analysis: Analysis, random: np.random.Generator) -> tuple[str, str]:
    """A request as the app makes it, and its answer."""
    questions = _questions()
    kinds, weights = list(questions), np.array([EMPHASIS.get(kind, 1) for kind in questions])
    facts: list[Finding] = []
    while not facts:
        asked = questions[kinds[random.choice(len(kinds), p=weights / weights.sum())]]
        question, topics = asked[random.integers(len(asked))]
        facts = [fact for fact in gather(analysis, topics)[0].facts if fact.note]
    if random.random() < 0.7:
        facts = [_renumbered(fact, random) for fact in facts]
    # An order gets the plain wording, and a question the conversational one.
    sentences = [fact.wordings[-1 if question.endswith("?") else 0] for fact in facts]
    return request_for(facts, question), " ".join(sentences)


@cache
def _questions() -> dict[str, list[tuple[str, tuple[str, ...]]]]:
    """The answerable example questions with their topics, by the first of these."""
    questions = defaultdict(list)
    for _, row in read_rows(ASSETS / "chat" / "example-questions.csv", ("question",)):
        before = read_question(row["before"]) if row["before"] else None
        if topics := read_question(row["question"], before).topics:
            questions[topics[0].partition(":")[0]].append((row["question"], topics))
    return questions


def _renumbered(fact: Finding, random: np.random.Generator) -> Finding:
    """Small regions alone would never teach it to copy large numbers."""

    @cache
    def other(number: str, unit: str) -> str:
        if unit.startswith("%"):
            return str(random.integers(2, 100)) if number.isdigit() else number
        if unit == " mm" or "." in number:
            return figure(10 ** random.uniform(-1.7, 2.9))
        return f"{round(10 ** random.uniform(0.3, 4.7)):,}"

    def change(text: str) -> str:
        return NUMBER.sub(lambda m: other(m[0], _unit(text[m.end() :])), text)

    return replace(fact, note=change(fact.note), wordings=tuple(map(change, fact.wordings)))


def _unit(following: str) -> str:
    return next((unit for unit in ("%", " mm") if following.startswith(unit)), "")
