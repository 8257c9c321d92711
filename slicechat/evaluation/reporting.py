"""A report model's figures on held-out cases, by case mix and beside the baselines."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slicechat.archive.attributes import Attributes, read_attributes
from slicechat.archive.case_mix import ALL, strata_of
from slicechat.archive.lexicon import Terms
from slicechat.archive.pairs import Pair
from slicechat.archive.wording import count_repetitions, count_unverifiable
from slicechat.evaluation.agreement import (
    ATTRIBUTES,
    Figure,
    agreement,
    class_f1,
    confusion,
    labels_of,
    mean_of,
    median_of,
)
from slicechat.evaluation.intervals import Estimate, Values, estimate, resampled
from slicechat.evaluation.retrieval import Search, search_both_ways
from slicechat.slides.geometry import Floats, Integers

MODEL, ORIGINAL, CHANCE = "Model", "Original", "Chance"
TEMPLATE, NEAREST, MIL = BASELINES = ("Template", "Nearest report", "Attention MIL")
AS_SCANNED, RECALL_AT = "As scanned", (1, 5, 10)
HEADLINES = ("Diagnosis macro-F1", "Malignancy F1", "Grade macro-F1")

Table = dict[str, dict[str, Estimate]]  # by figure, then by what gave the reports
Figures = dict[str, dict[str, Figure]]


@dataclass(frozen=True)
class Answers:
    """What the model and the baselines made of the cases, under one staining."""

    texts: dict[str, list[str]]
    classified: list[Attributes]  # by the MIL classifier, which writes no text
    embeddings: Floats
    unfamiliar: int  # cases unlike those of training, for which the app would give no draft


@dataclass(frozen=True)
class Findings:
    groups: dict[str, Table]  # all cases, and each stratum
    diagnoses: dict[str, Table]
    class_f1: dict[str, Table]  # by attribute
    lead: Table  # the model's figure less each baseline's
    change: Table  # this staining's figure less that as scanned
    confusion: dict[str, dict[str, dict[str, dict[str, int]]]]  # by attribute and system
    unfamiliar: int


class Judge:
    def __init__(
        self, pairs: list[Pair], report_embeddings: Floats, commonest: str | None, terms: Terms
    ) -> None:
        self.pairs, self.report_embeddings, self.terms = pairs, report_embeddings, terms
        self.originals = [read_attributes(pair.text, terms) for pair in pairs]
        self.strata = strata_of(self.originals, commonest)
        self.weights = resampled([pair.patient for pair in pairs])

    def read(self, answers: Answers) -> dict[str, list[Attributes]]:
        texts = answers.texts.items()
        read = {name: [read_attributes(text, self.terms) for text in of] for name, of in texts}
        return read | {MIL: answers.classified}

    def findings(self, stainings: dict[str, Answers]) -> dict[str, Findings]:
        """The first staining is the slides' own."""
        found, scanned = {}, None
        for staining, answers in stainings.items():
            read = self.read(answers)
            figures_of = self._figures(answers, read)
            overall = figures_of(np.arange(len(self.pairs)))
            headlines = {name: overall[name] for name in HEADLINES if name in overall}
            scanned = scanned or headlines
            by_class: dict[str, Figures] = {name: defaultdict(dict) for name in ATTRIBUTES}
            confusions: dict[str, dict[str, dict[str, dict[str, int]]]] = defaultdict(dict)
            for attribute in ATTRIBUTES:
                for system, given in read.items():
                    true, said = labels_of(self.originals, attribute), labels_of(given, attribute)
                    confusions[attribute][system] = confusion(true, said)
                    for name, figure in class_f1(self.weights, true, said).items():
                        by_class[attribute][name][system] = figure
            strata, diagnoses = _rows(self.strata), _rows(labels_of(self.originals, "diagnosis"))
            found[staining] = Findings(
                {ALL: _table(overall)} | {k: _table(figures_of(v)) for k, v in strata.items()},
                {name: _table(figures_of(rows)) for name, rows in diagnoses.items()},
                {attribute: _table(figures) for attribute, figures in by_class.items()},
                {k: {b: _less(v[MODEL], v[b]) for b in BASELINES} for k, v in headlines.items()},
                {k: {s: _less(v[s], scanned[k][s]) for s in v} for k, v in headlines.items()},
                dict(confusions),
                answers.unfamiliar,
            )
        return found

    def _figures(
        self, answers: Answers, read: dict[str, list[Attributes]]
    ) -> Callable[[Integers], Figures]:
        """For any choice of the cases. Retrieval always searches them all."""
        originals = [pair.text for pair in self.pairs]
        searches = search_both_ways(answers.embeddings, self.report_embeddings, originals)
        counts = {
            system: np.array(
                [(count_repetitions(t), count_unverifiable(t, self.terms)) for t in texts], float
            )
            for system, texts in (answers.texts | {ORIGINAL: originals}).items()
        }

        def figures_of(rows: Integers) -> Figures:
            weights, true = self.weights[:, rows], [self.originals[row] for row in rows]
            figures: Figures = defaultdict(dict)
            for system, given in read.items():
                for name, figure in agreement(weights, true, [given[row] for row in rows]).items():
                    figures[name][system] = figure
            for system, counted in counts.items():
                for name, column in (("Repetitions", 0), ("Unverifiable statements", 1)):
                    figures[f"{name} per report"][system] = mean_of(weights, counted[rows, column])
            return figures | _retrieval(weights, searches, rows)

        return figures_of


def _retrieval(weights: Values, searches: dict[str, Search], rows: Integers) -> Figures:
    figures = {}
    for way, search in searches.items():
        ranks = search.ranks[rows]
        for k in RECALL_AT:
            figures[f"Recall@{k}, {way}"] = {
                MODEL: mean_of(weights, (ranks <= k).astype(float)),
                CHANCE: mean_of(weights, search.chance(k)[rows]),
            }
        figures[f"Rank, median, {way}"] = {MODEL: median_of(weights, ranks)}
        figures[f"Rank, mean, {way}"] = {MODEL: mean_of(weights, ranks)}
    return figures


def _rows(labels: Sequence[str | None]) -> dict[str, Integers]:
    names = sorted(set(filter(None, labels)))
    return {name: np.flatnonzero([label == name for label in labels]) for name in names}


def _table(figures: Figures) -> Table:
    """Without the figures that no case gives."""
    return {
        name: {system: estimate(figure.values, figure.count) for system, figure in row.items()}
        for name, row in figures.items()
        if any(figure.count for figure in row.values())
    }


def _less(first: Figure, second: Figure) -> Estimate:
    return estimate(first.values - second.values, first.count)
