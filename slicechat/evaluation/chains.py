"""Score predicted chains against reference ones, and say which stage went wrong."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from slicechat.analysis.pipeline import Analyzer
from slicechat.analysis.result import Settings
from slicechat.chat.conversation import Chat
from slicechat.chat.speaker import Speaker
from slicechat.evaluation.intervals import Estimate, ratio_by_case
from slicechat.progress import Progress, silent
from slicechat.reports.answerers import ModelAnswers
from slicechat.reports.draft import Case
from slicechat.reports.examples import Example
from slicechat.reports.graph import Graph
from slicechat.reports.graph_files import GENERAL, graph_for, known_graphs
from slicechat.reports.reg import END, RegCase, Step, normal, reg_case
from slicechat.reports.sentences import GLUE
from slicechat.reports.writing import write_draft

Embed = Callable[[str], Any]


def predict(
    examples: Sequence[Example], analyzer: Analyzer, give_organ: bool, progress: Progress
) -> tuple[list[RegCase], list[RegCase]]:
    """The pack's chains, and its answers to all of the organ's questions with no graph."""
    speaker, graphs = Speaker(analyzer.pack, analyzer.device), known_graphs(analyzer.pack)
    chains, unwalked = [], []
    for done, example in enumerate(examples):
        progress("Walking", done, len(examples))
        chat = Chat(analyzer.analyze(example.features, Settings()), speaker)
        case = Case(organ=example.case.organ if give_organ else "")
        (specimen,) = write_draft([(example.case.id, chat)], case).specimens
        chains.append(reg_case(specimen))
        answerer = ModelAnswers([chat], graph := graphs[specimen.graph], silent)
        replies = ((node, answerer(node)) for node in graph.nodes.values())
        steps = [Step(node.ask[0], str(reply.answer), END) for node, reply in replies if reply]
        unwalked.append(RegCase(example.case.id, (*chains[-1].steps[:1], *steps)))
    return chains, unwalked


def majority_chains(references: Sequence[RegCase], training: Sequence[RegCase]) -> list[RegCase]:
    """The commonest training chain of each case's true organ."""
    counts: dict[str, Counter[tuple[Step, ...]]] = defaultdict(Counter)
    for case in training:
        counts[normal(case.organ)][case.steps] += 1
    commonest = {organ: chains.most_common(1)[0][0] for organ, chains in counts.items()}
    return [replace(case, steps=commonest.get(normal(case.organ), ())) for case in references]


def chain_jaccard(references: Sequence[RegCase], predictions: Sequence[RegCase]) -> Estimate:
    return _mean([_jaccard(a.pairs, b.pairs) for a, b in _paired(references, predictions)])


def score_chains(
    references: Sequence[RegCase],
    predictions: Sequence[RegCase],
    graphs: dict[str, Graph],
    embed: Embed,
) -> tuple[dict[str, Estimate], dict[str, str]]:
    """The figures, and for each case that is not exactly right, the first stage that failed."""
    pairs = _paired(references, predictions)
    figures = {
        "Chain-Jaccard": chain_jaccard(references, predictions),
        "Edge F1": _mean([_dice(a.edges, b.edges) for a, b in pairs]),
        "Report score, approximate": _mean(
            [report_score(a.report, b.report, embed) for a, b in pairs]
        ),
    }
    return figures, {a.id: stage for a, b in pairs if (stage := _failed_stage(a, b, graphs))}


def report_score(reference: str, predicted: str, embed: Embed) -> float:
    """REG's formula. Content words stand in for its medical entities."""
    if not reference.strip() or not predicted.strip():
        return 0.0
    words, guessed = reference.lower().split(), predicted.lower().split()
    rouge = 2 * _common_subsequence(words, guessed) / (len(words) + len(guessed))
    grams, made = (_four_grams(text.split()) for text in (reference, predicted))
    matched = sum(count * min(count, grams[gram]) for gram, count in made.items())
    bleu = min(1.0, matched / made.total()) if made else 0.0
    keywords = (set(re.findall(r"\w{3,}", text.lower())) - GLUE for text in (reference, predicted))
    first, second = (np.asarray(embed(text)) for text in (reference, predicted))
    cosine = float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second)))
    closeness = min(1.0, max(0.0, 2 * cosine - 1 if cosine > 0.5 else cosine))
    return 0.15 * rouge + 0.15 * bleu + 0.4 * _jaccard(*keywords) + 0.3 * closeness


def _failed_stage(reference: RegCase, predicted: RegCase, graphs: dict[str, Graph]) -> str | None:
    organs = [graph_for(case.organ, graphs).name for case in (reference, predicted)]
    is_same_organ = normal(reference.organ) == normal(predicted.organ)
    if not is_same_organ and (organs[0] != organs[1] or GENERAL in organs):
        return "routing"
    if (reference.pairs ^ predicted.pairs) - {
        p for c in (reference, predicted) for p in c.pairs if p[1] == normal(c.organ)
    }:
        return "node"
    return "wording" if normal(reference.report) != normal(predicted.report) else None


def _paired(
    references: Sequence[RegCase], predictions: Sequence[RegCase]
) -> list[tuple[RegCase, RegCase]]:
    """A missing prediction counts as empty."""
    by_id = {case.id: case for case in predictions}
    return [(case, by_id.get(case.id, RegCase(case.id, ()))) for case in references]


def _mean(values: list[float]) -> Estimate:
    return ratio_by_case([str(n) for n in range(len(values))], values, np.ones(len(values)))


def _jaccard(first: set[Any], second: set[Any]) -> float:
    return len(first & second) / max(1, len(first | second))


def _dice(first: set[Any], second: set[Any]) -> float:
    return 2 * len(first & second) / max(1, len(first) + len(second))


def _four_grams(words: list[str]) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[start : start + 4]) for start in range(len(words) - 3))


def _common_subsequence(first: list[str], second: list[str]) -> int:
    lengths = [0] * (len(second) + 1)
    for word in first:
        above = lengths.copy()
        for place, other in enumerate(second, 1):
            lengths[place] = (
                above[place - 1] + 1 if word == other else max(above[place], lengths[place - 1])
            )
    return lengths[-1]
