"""The chain of questions and answers behind a draft."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from slicechat.reports.grades import AT_LEAST, RULES
from slicechat.reports.graph import ESCAPES, Graph, Node, walk
from slicechat.reports.phrases import Phrases

ORGAN = "organ"
Source = Literal[
    "user", "measurement", "computed", "language model", "trained head", "captioner", "waiting"
]


@dataclass(frozen=True)
class Reply:
    """One source's answer to a node."""

    answer: str | None = None  # an option's English text, or free text
    source: Source = "waiting"
    confirmed: bool = True  # False for a model's answer, and for whatever is computed from one
    scores: dict[str, float] = field(default_factory=dict)  # a model's, uncalibrated; best first
    evidence: list[dict[str, Any]] = field(default_factory=list)  # a box, with its slide's sha256
    note: str = ""
    slide: str = ""  # the label of the one slide that a measurement is of


@dataclass(frozen=True, kw_only=True)
class Link(Reply):
    """A node with its reply. It holds all that is needed to show it without the graph."""

    node: str
    question: str  # in English
    label: str  # this and `said` are in the draft's language
    said: str
    role: str
    kind: str
    options: list[tuple[str, str]]  # each answer with its translation
    next: list[str]


Answerer = Callable[[Node], Reply | None]


def follow(graph: Graph, answerers: Sequence[Answerer], phrases: Phrases) -> list[Link]:
    """The first answerer with a reply answers each node."""
    replies: dict[str, Reply] = {}

    def answer_of(node: Node) -> str | None:
        tried = (answerer(node) for answerer in (*answerers, lambda _: _computed(node, replies)))
        replies[node.name] = next(filter(None, tried), Reply())
        return replies[node.name].answer

    return [link_of(node, replies[node.name], phrases) for node in walk(graph, answer_of)]


def link_of(node: Node, reply: Reply, phrases: Phrases) -> Link:
    options = {key: phrases.pick(option.text) for key, option in node.options.items()}
    options |= {escape: phrases(escape) for escape in ESCAPES}
    said = options.get(reply.answer or "", reply.answer or "")
    if node.kind == "number" and reply.answer not in ESCAPES:
        said = phrases.number(said)
    if node.kind == "computed":
        said = said.replace(AT_LEAST, f"{phrases(AT_LEAST.strip())} ")
        options = {escape: options[escape] for escape in ESCAPES}
    return Link(
        **vars(reply),
        node=node.name,
        question=node.ask[0],
        label=phrases.pick(node.label),
        said=said,
        role=node.role,
        kind="outlined" if node.rule == "tumour" else node.kind,
        options=list(options.items()),
        next=list(node.successors(reply.answer)),
    )


def _computed(node: Node, replies: dict[str, Reply]) -> Reply | None:
    parts = [replies.get(name, Reply()) for name in node.parts]
    answers = [part.answer for part in parts]
    if node.kind != "computed" or None in answers:
        return None
    reply = Reply("indeterminate", "computed", all(part.confirmed for part in parts))
    if set(answers) & set(ESCAPES):
        return reply
    return replace(reply, answer=RULES[node.rule][0](*answers))
