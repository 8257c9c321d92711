"""Example chains with their feature files, as training and scoring both take them."""

from dataclasses import dataclass
from pathlib import Path

from slicechat.analysis.feature_files import FEATURE_SUFFIXES
from slicechat.errors import SlicechatError
from slicechat.reports.answerers import head_name
from slicechat.reports.chain import ORGAN
from slicechat.reports.graph import Graph
from slicechat.reports.graph_files import GENERAL, graph_for
from slicechat.reports.reg import RegCase, normal


@dataclass(frozen=True)
class Example:
    case: RegCase
    features: Path


def find_examples(cases: list[RegCase], folder: Path) -> list[Example]:
    """A case's file is named as its id, with or without the slide's suffix."""
    files = {p.stem: p for p in sorted(folder.rglob("*")) if p.suffix.lower() in FEATURE_SUFFIXES}
    found = [(case, files.get(case.id) or files.get(Path(case.id).stem)) for case in cases]
    if missing := [case.id for case, path in found if path is None]:
        raise SlicechatError(
            f"{folder} has no feature file for {len(missing):,} of {len(cases):,} cases, such as "
            f"{missing[0]}. Make them with slicechat embed."
        )
    return [Example(case, path) for case, path in found if path]


def head_answers(case: RegCase, graphs: dict[str, Graph]) -> dict[str, str]:
    """What the chain teaches each head: the answers that are options of its organ's graph."""
    graph, given = graph_for(case.organ, graphs), case.answers
    answers = {} if graph.name == GENERAL else {ORGAN: graph.name}
    for node in graph.nodes.values():
        options = {normal(option): option for option in node.options}
        answer = options.get(normal(given.get(normal(node.ask[0]), "").replace("|", "/")))
        if answer and node.kind == "choice" and not node.is_users:
            answers[head_name(graph.name, node.name)] = answer
    return answers
