"""Let a small language model word the findings, and replace whatever it gets wrong."""

from collections.abc import Iterator

from slicechat.chat.checker import says
from slicechat.chat.findings import Finding

TOKENS_PER_FINDING = 48
QUESTION_CHARACTERS = 300  # the findings already hold all that the answer needs


def request_for(facts: list[Finding], question: str) -> str:
    notes = "".join(f"- {fact.note}\n" for fact in facts)
    return f"{question[:QUESTION_CHARACTERS]}\nMeasured:\n{notes.rstrip()}"


def checked_sentences(facts: list[Finding], drafts: Iterator[str]) -> Iterator[tuple[str, bool]]:
    """One sentence for each fact, and whether it is the model's own."""
    for fact in facts:
        draft = next(drafts, "")
        yield (draft, True) if says(draft, fact) else (fact.wordings[0], False)
