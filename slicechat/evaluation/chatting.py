"""Whether a measuring pack answers what was asked, and whether it reads the slide tokens."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slicechat.analysis.pipeline import Analyzer
from slicechat.analysis.result import Analysis, Settings
from slicechat.chat.conversation import Answer, Chat
from slicechat.chat.findings import TOPICS, gather
from slicechat.chat.findings.finding import Finding
from slicechat.chat.questions import tissues_in
from slicechat.chat.speaker import Speaker
from slicechat.chat.topics import DESCRIPTION, QUALITY
from slicechat.chat.wording import FROM_TOKENS
from slicechat.errors import SlicechatError
from slicechat.evaluation.intervals import Estimate, proportion, ratio_by_case
from slicechat.evaluation.mapping import HeldOut
from slicechat.evaluation.records import read_records
from slicechat.progress import Progress
from slicechat.slides.outlines import make_outline
from slicechat.tables import read_rows
from slicechat.tissues import TISSUES

DECLINE = "decline"
GROUPS = {"description": DESCRIPTION, "quality": QUALITY, "smalltalk": (), DECLINE: ()}
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
REGIONS_PER_CASE, REGION_TILES = 8, 5  # tiles a side


@dataclass(frozen=True)
class Question:
    text: str
    expected: str  # a topic of findings, or a key of GROUPS
    before: str = ""


def read_questions(table: Path) -> list[Question]:
    questions = []
    for line, row in read_rows(table, ("question",)):
        expected = row.get("expected", "").lower()
        if expected.partition(":")[0] not in (*TOPICS, *GROUPS) or not row["question"]:
            raise SlicechatError(
                f"{table.name}, line {line}: it needs a question, and in the column 'expected' "
                f"one of {', '.join([*GROUPS, *TOPICS])}."
            )
        questions.append(Question(row["question"], expected, row.get("before", "")))
    return questions


def wsi_bench_questions(folder: Path) -> list[Question]:
    """Only its overall descriptions can be answered without a diagnosis."""
    if not (paths := sorted(folder.glob("*.json"))):
        raise SlicechatError(f"{folder} holds no WSI-Bench files (.json).")
    return [
        Question(record["question"], "description" if "Global" in path.name else DECLINE)
        for path in paths
        for record in read_records(path)
    ]


def question_scores(
    questions: list[Question], analyses: list[Analysis], speaker: Speaker, progress: Progress
) -> tuple[dict[str, Estimate], list[Question]]:
    """The questions go round the slides. Also returns those that were handled wrongly."""
    outcomes, missed = defaultdict(list), []
    for done, question in enumerate(questions):
        progress("Asking", done, len(questions))
        analysis = analyses[done * len(analyses) // len(questions)]
        chat = Chat(analysis, speaker)
        chat.resume([question.before] * bool(question.before), [])
        answer, wanted = (
            chat.ask(question.text),
            GROUPS.get(question.expected, (question.expected,)),
        )
        is_answerable = question.expected != DECLINE and (not wanted or gather(analysis, wanted)[1])
        is_right = _covers(answer, wanted) if is_answerable else answer.status == "declined"
        outcomes["answerable, right" if is_answerable else "others, declined"].append(is_right)
        missed += [] if is_right else [question]
        if answer.status == "answered" and answer.topics:
            facts = gather(analysis, answer.topics)[0].facts
            outcomes["with a wrong number"].append(_has_wrong_number(answer, facts, analysis))
            if any(fact.note for fact in facts) and analysis.pack.language_model:
                outcomes["mended by the checker"].append(answer.replaced > 0)
    return {name: proportion(values) for name, values in sorted(outcomes.items())}, missed


def _covers(answer: Answer, wanted: tuple[str, ...]) -> bool:
    """A description is no answer to a narrower question, even where it holds the figure."""
    given, needed = ({frozenset(re.split("[:+]", t)) for t in ts} for ts in (answer.topics, wanted))
    is_stand_in = (answer.topics == DESCRIPTION) != (wanted == DESCRIPTION)
    return (
        answer.status == "answered"
        and needed <= given
        and bool(needed) == bool(given)
        and not is_stand_in
    )


def _has_wrong_number(answer: Answer, facts: list[Finding], analysis: Analysis) -> bool:
    """Against the plain findings, and for a tissue's share against what `analyze` prints."""
    stated = answer.text.partition("\n")[0]
    if facts and sorted(NUMBER.findall(stated)) != sorted(
        NUMBER.findall(" ".join(fact.wordings[0] for fact in facts))
    ):
        return True
    shares = analysis.summary()["composition"]
    claims = re.findall(r"([\d.]+)% (?:of the tissue is )?(\w+)", stated)
    claims += [(share, name) for name, share in re.findall(r"(\w+) makes up ([\d.]+)%", stated)]
    return any(
        abs(float(share) - 100 * shares[name.lower()]) > 0.51
        for share, name in claims
        if name.lower() in shares
    )


def visual_path(
    slides: list[HeldOut], analyzer: Analyzer, speaker: Speaker, progress: Progress
) -> dict[str, Estimate]:
    """How often the model, given no findings, names the tissue that the map shows most of."""
    cases, truths, guesses = [], [], []
    for case, region in _regions(slides, analyzer, progress):
        reply, _ = Chat(region, speaker).raw(FROM_TOKENS, 8)
        cases.append(case)
        truths.append(max(TISSUES, key=region.share_of))
        guesses.append(" ".join(tissues_in(reply)))
    agrees = np.array(truths)[:, None] == np.array(guesses)  # [region, whose tokens]
    is_foreign = np.array(cases)[:, None] != np.array(cases)
    own, ones = agrees.diagonal(), np.ones(len(cases))
    foreign = (agrees & is_foreign).sum(axis=1) / is_foreign.sum(axis=1).clip(min=1)
    return {
        "Main tissue named from its own tokens": ratio_by_case(cases, own, ones),
        "From another case's tokens": ratio_by_case(cases, foreign, ones),
        "Difference": ratio_by_case(cases, own - foreign, ones),
    }


def _regions(
    slides: list[HeldOut], analyzer: Analyzer, progress: Progress
) -> Iterator[tuple[str, Analysis]]:
    """Squares around random named tiles, on the first slide of each case."""
    firsts, random = {slide.case: slide for slide in reversed(slides)}, np.random.default_rng(0)
    for done, (case, slide) in enumerate(firsts.items()):
        progress("Asking about regions", done, len(firsts))
        whole, step = slide.analysis, slide.analysis.tiles.step
        named = np.flatnonzero(np.any([whole.features.holds(name) for name in TISSUES], axis=0))
        for row in random.permutation(named)[:REGIONS_PER_CASE]:
            square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * REGION_TILES - REGION_TILES // 2
            outline = make_outline([(whole.tiles.corners[row] + square * step).tolist()])
            yield case, analyzer.analyze(whole.path, Settings(mpp=whole.scale.mpp, outline=outline))


def without_language_model(analysis: Analysis) -> Analysis:
    return replace(analysis, pack=replace(analysis.pack, language_model=None))
