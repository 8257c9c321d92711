"""The judgement of a report model as one record, and as one HTML page that needs no other file."""

from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

from slicechat.archive.attributes import Attributes
from slicechat.archive.case_mix import ALL
from slicechat.archive.wording import wording
from slicechat.evaluation.agreement import ATTRIBUTES, labels_of
from slicechat.evaluation.reporting import (
    AS_SCANNED,
    BASELINES,
    HEADLINES,
    MODEL,
    Answers,
    Findings,
    Judge,
)
from slicechat.evaluation.umap import umap
from slicechat.storage import ASSETS

# Okabe and Ito's palette, which most colour-blind readers tell apart.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000")
FEW_CASES = 10


@dataclass(frozen=True)
class JudgedCase:
    case: str
    specimen: str
    original: str
    generated: str
    original_read: Attributes
    generated_read: Attributes
    place: list[float]  # in the UMAP, from 0 to 1


@dataclass(frozen=True)
class Judgement:
    model: str
    split: str
    patients: int
    training_cases: int
    distinct_reports: int
    unread: dict[str, int]  # originals in which the extractor found no such attribute
    left_out: list[str]
    template: str
    stainings: dict[str, Findings]
    cases: list[JudgedCase]


def make_judgement(
    judge: Judge,
    stainings: dict[str, Answers],
    model: str,
    training_cases: int,
    left_out: list[str],
) -> Judgement:
    answers, pairs = stainings[AS_SCANNED], judge.pairs
    places = umap(answers.embeddings)
    places = 0.5 + (places - (places.min(0) + places.max(0)) / 2) / max(np.ptp(places, 0).max(), 1)
    texts, read = answers.texts[MODEL], judge.read(answers)[MODEL]
    return Judgement(
        model,
        pairs[0].split,
        len({pair.patient for pair in pairs}),
        training_cases,
        len({wording(pair.text) for pair in pairs}),
        {name: list(labels_of(judge.originals, name)).count(None) for name in ATTRIBUTES},
        left_out,
        answers.texts[BASELINES[0]][0],
        judge.findings(stainings),
        [
            JudgedCase(p.case, p.specimen, p.text, texts[i], judge.originals[i], read[i], place)
            for i, (p, place) in enumerate(zip(pairs, places.tolist(), strict=True))
        ],
    )


def summary(judgement: Judgement) -> list[str]:
    cases, unread = len(judgement.cases), judgement.unread["diagnosis"]
    lines = [
        f"{cases:,} {judgement.split} cases of {judgement.patients:,} patients. "
        f"No diagnosis could be read in {unread:,} of their original reports."
    ]
    for staining, findings in judgement.stainings.items():
        for name in findings.lead:
            lines.append(f"{name}, {staining.lower()}:")
            lines += [f"  {system}: {e}" for system, e in findings.groups[ALL][name].items()]
    return lines


def as_html(judgement: Judgement) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS / "judging"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    diagnoses = [case.original_read.diagnosis for case in judgement.cases]
    ranked = sorted(set(filter(None, diagnoses)), key=lambda name: (-diagnoses.count(name), name))
    malignancy = [(c.original_read.malignant, c.generated_read.malignant) for c in judgement.cases]
    values: dict[str, Any] = {
        "scanned": judgement.stainings[AS_SCANNED],
        "colours": dict(zip(ranked, COLOURS, strict=False)),
        "sizes": {name: diagnoses.count(name) for name in ranked},
        "cancers": [said for true, said in malignancy if true],
        "benign": [said for true, said in malignancy if true is False],
        "ALL": ALL,
        "HEADLINES": HEADLINES,
        "FEW_CASES": FEW_CASES,
    }
    return environment.get_template("report.html").render(vars(judgement) | values)
