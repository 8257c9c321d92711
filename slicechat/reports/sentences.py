"""Sentences for a chain's links: plain ones, and a language model's where they hold."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from slicechat.reports.chain import Link
from slicechat.reports.graph import ESCAPES, NOT_SEEN, PRESENT

WORD = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+|[+=%<>?]")
NEGATIONS = frozenset({"no", "not", "without"})
# These make no claim of their own.
GLUE = frozenset(
    """a an and are diagnosis findings has identified is it of present section sections seen show
    shows specimen the there this tissue with""".split()
)


@dataclass(frozen=True)
class Sentence:
    text: str
    links: tuple[Link, ...]


def stated_links(links: Sequence[Link]) -> list[Link]:
    """Those with an answer, less each diagnosis that a later one refines."""
    by_node = {link.node: link for link in links}

    def is_refined(link: Link) -> bool:
        children = (x for name in link.next if (x := by_node.get(name)) and x.role == "diagnosis")
        return link.role == "diagnosis" and any(map(_names_a_diagnosis, children))

    return [link for link in links if link.answer and (link.note or not is_refined(link))]


def wording_request(chain: Sequence[tuple[str, str]]) -> str:
    lines = "".join(f"{question} {answer}\n" for question, answer in chain)
    return f"Write these findings as a pathology report. Add nothing.\n{lines}Report:\n"


def plain_sentence(link: Link) -> Sentence:
    text = link.said if _names_a_diagnosis(link) else f"{link.label.rstrip('?')}: {link.said}"
    text = f"{text.removesuffix('.')} ({link.note.removesuffix('.')})" if link.note else text
    first = text[0] if text[1:2].isupper() else text[0].upper()  # pT keeps its case
    return Sentence(f"{first}{text[1:].removesuffix('.')}.", (link,))


def worded(links: Sequence[Link], drafts: Iterable[str]) -> list[Sentence]:
    """A model's sentence stands in for the links that it states. Each link is stated once, so a
    model that repeats itself gains nothing."""
    open_links = [link for link in links if link.kind == "choice" and not link.note]
    found: dict[str, Sentence] = {}
    for draft in drafts:
        draft = re.sub(r"^\W*(?:\d\.\s+)?", "", draft).strip(" ;.")
        if stated := _states(draft, open_links):
            sentence = Sentence(f"{draft[0].upper()}{draft[1:]}.", stated)
            found |= {link.node: sentence for link in stated}
            open_links = [link for link in open_links if link not in stated]
    sentences = [found.get(link.node) or plain_sentence(link) for link in links]
    return list({id(sentence): sentence for sentence in sentences}.values())


def _states(draft: str, links: Sequence[Link]) -> tuple[Link, ...]:
    """The links that a sentence states, if it says nothing else. Only answers that name their own
    subject may share a sentence: "2" or "present" could belong to either."""
    words = _words(draft)
    claims = [word for word in words if word not in GLUE]
    if len(claims) != len(set(claims)):
        return ()
    for link in links:
        polarity = {PRESENT: [], NOT_SEEN: ["not"]}.get(link.answer or "", _claims(link.said))
        label = [] if _names_a_diagnosis(link) else _claims(link.label)
        meant = [["not" if w in NEGATIONS else w for w in ws] for ws in (claims, label + polarity)]
        if (
            claims
            and sorted(meant[0]) == sorted(meant[1])
            and _holds(claims, _claims(link.said), link)
        ):
            return (link,)
    named = tuple(
        link
        for link in links
        if _names_a_diagnosis(link) and _holds(claims, _claims(link.said), link)
    )
    return named if named and claims == [w for link in named for w in _claims(link.said)] else ()


def _holds(claims: list[str], answer: list[str], link: Link) -> bool:
    """Whether the answer's words stand together, in their order."""
    return link.answer in (PRESENT, NOT_SEEN) or f" {' '.join(answer)} " in f" {' '.join(claims)} "


def _names_a_diagnosis(link: Link) -> bool:
    return link.role in ("diagnosis", "finding") and link.answer not in (None, *ESCAPES)


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def _claims(text: str) -> list[str]:
    return [word for word in _words(text) if word not in GLUE]
