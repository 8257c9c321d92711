"""Question graphs from example chains: each answer leads to its commonest set of successors."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from slicechat.reports.reg import END, ORGAN_QUESTION, REPORT_QUESTION, RegCase, normal

ORGAN, REPORT = normal(ORGAN_QUESTION), normal(REPORT_QUESTION)


def mine_graphs(cases: Sequence[RegCase]) -> dict[str, str]:
    """The YAML of each organ's graph, by its file's name."""
    by_organ = defaultdict(list)
    for case in cases:
        if name := _name(case.organ):
            by_organ[name].append(case)
    return {
        name: yaml.safe_dump(_graph(own), sort_keys=False, allow_unicode=True, width=1000)
        for name, own in by_organ.items()
    }


def _graph(cases: Sequence[RegCase]) -> dict[str, Any]:
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    successors: dict[str, dict[str, list[frozenset[str]]]] = defaultdict(lambda: defaultdict(list))
    starts = []
    for case in cases:
        following: dict[tuple[str, str], set[str]] = defaultdict(set)
        for step in case.steps:
            question, answer = normal(step.question), normal(step.answer)
            spellings[question][step.question] += 1
            spellings[answer][step.answer] += 1
            following[question, answer] |= {normal(step.next_question)} - {END, REPORT}
        for (question, answer), after in following.items():
            if answer and question not in (ORGAN, REPORT):
                successors[question][answer].append(frozenset(after))
        roots = set(case.answers) - {after for _, after in case.edges}
        starts.append(frozenset(roots | following[ORGAN, normal(case.organ)]))
    start = _commonest(starts) & set(successors)
    leads = {
        question: {answer: _commonest(sets) & set(successors) for answer, sets in answers.items()}
        for question, answers in successors.items()
    }
    order = _reachable(start, leads, cases)
    names = {question: f"{n}_{_name(question)[:40]}" for n, question in enumerate(order, 1)}

    def spelled(text: str) -> str:
        return spellings[text].most_common(1)[0][0].replace("|", "/")

    def listed(questions: frozenset[str]) -> list[str]:
        return [names[question] for question in order if question in questions]

    nodes = {
        names[question]: {
            "ask": spelled(question),
            "role": _role(question),
            "answers": {spelled(a): listed(after) for a, after in leads[question].items()},
        }
        for question in order
    }
    organ = _commonest(case.organ for case in cases).replace("|", "/")
    return {"organ": organ, "start": listed(start), "nodes": nodes}


def _reachable(
    start: frozenset[str], leads: dict[str, dict[str, frozenset[str]]], cases: Sequence[RegCase]
) -> list[str]:
    """In the order in which the chains tend to ask them."""
    found, waiting = set[str](), list(start)
    while waiting:
        if (question := waiting.pop()) not in found:
            found.add(question)
            waiting += frozenset().union(*leads[question].values())
    places = defaultdict(list)
    for case in cases:
        for place, question in enumerate(answers := case.answers):
            places[question].append(place / len(answers))
    return sorted(found, key=lambda q: (sum(places[q]) / len(places[q]), q))


def _role(question: str) -> str:
    if re.search(r"#\d+ diagnosis", question):
        return "finding"
    return "specimen" if question.endswith("the procedure") else "feature"


def _commonest(values: Iterable[Any]) -> Any:
    return Counter(values).most_common(1)[0][0]


def _name(text: str) -> str:
    return "_".join(re.findall(r"\w+", text.lower()))
