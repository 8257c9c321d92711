"""Let a small language model word the findings, and replace whatever it gets wrong."""

from collections.abc import Iterator

from slicechat.chat.checker import says
from slicechat.chat.findings.finding import Finding

TOKENS_PER_FINDING = 48
QUESTION_CHARACTERS = 120  # the findings already hold all that the answer needs
FROM_TOKENS = "Which tissue do you mostly see?"  # asked with no findings, to test the visual path


def request_for(facts: list[Finding], question: str) -> str:
    notes = "".join(f"- {fact.note}\n" for fact in facts if fact.note)
    return f"{question[:QUESTION_CHARACTERS]}\nMeasured:\n{notes.rstrip()}"


def likely_replies(facts: list[Finding]) -> list[str]:
    """Every wording of each fact, in a reply that states them all."""
    worded = [fact.wordings for fact in facts if fact.note]
    count = max(map(len, worded), default=0)
    return [" ".join(ways[i % len(ways)] for ways in worded) for i in range(count)]


def checked_sentences(facts: list[Finding], drafts: Iterator[str]) -> Iterator[tuple[str, bool]]:
    """One sentence for each fact, and whether the model's own had to be replaced."""
    for fact in facts:
        draft = next(drafts, "") if fact.note else fact.wordings[0]
        yield (draft, False) if says(draft, fact) else (fact.wordings[0], True)
