"""Multiple-choice questions: their options, and which of them a measurement supports."""

import math
import re
from collections.abc import Callable, Sequence

from slicechat.chat.findings.finding import Finding

LETTER = r"(?:^|\s)\(?([A-H])[).:]\s+|(?:^|\s)\(?([a-h])\)\s+"
INSTRUCTION = re.compile(r"\n.*|\.?\s+(?:Answer|Reply|Respond|Choose|Pick|Give)\b.*", re.DOTALL)
NUMBERS = dict(
    zip("one two three four five six seven eight nine ten".split(), range(1, 11), strict=True)
)
PLACES = {"top": "upper", "bottom": "lower", "centre": "central", "center": "central"}
PLACES |= {"middle": "central"} | {word: word for word in "upper lower left right central".split()}


def split_options(question: str) -> tuple[str, dict[str, str]]:
    """The question without its options, and the options by capital letter."""
    marks: list[re.Match[str]] = []
    for mark in re.finditer(LETTER, question):
        if (mark[1] or mark[2]).upper() == chr(ord("A") + len(marks)):
            marks.append(mark)
    if len(marks) < 2:
        return question, {}
    ends = [*(mark.start() for mark in marks[1:]), len(question)]
    texts = (question[mark.end() : end] for mark, end in zip(marks, ends, strict=True))
    options = [INSTRUCTION.sub("", text).strip(" ,;") for text in texts]
    return question[: marks[0].start()], dict(zip("ABCDEFGH", options, strict=False))


def supported_option(
    options: dict[str, str], facts: Sequence[Finding], tissues_in: Callable[[str], Sequence[str]]
) -> str | None:
    """The letter, if exactly one option fits."""
    verdicts = {verdict for fact in facts for verdict in fact.verdicts}
    fitting = [
        letter
        for letter, text in options.items()
        if _claim(text.lower(), tissues_in(text)) in verdicts
    ]
    if not fitting and len(facts) == 1:
        fitting = _fitting_figures(options, dict(facts[0].figures))
    return fitting[0] if len(fitting) == 1 else None


def _claim(option: str, tissues: Sequence[str]) -> str:
    """The option in the form of a finding's verdict."""
    words = re.findall(r"[a-z&]+", option)
    if {"no", "not", "neither", "none", "without"} & set(words):
        return ""
    if len(tissues) == 2 and {"more", "less"} & set(words):
        return ">".join(tissues if "more" in words else tissues[::-1])
    if {"equal", "same"} & set(words):
        return "equal"
    if "h&e" in words or "eosin" in words:
        return "h&e"
    places = " ".join(PLACES[word] for word in words if word in PLACES)
    return " ".join(tissues) or places or " ".join(words)


def _fitting_figures(options: dict[str, str], figures: dict[str, float]) -> list[str]:
    fitting = []
    for letter, text in options.items():
        text = re.sub(r"(?<=\d),(?=\d{3})", "", text.lower())
        text = re.sub("[a-z]+", lambda word: str(NUMBERS.get(word[0], word[0])), text)
        unit = "mm²" if re.search("mm[²2]|sq", text) else "".join(re.findall("%|[cmµu]m", text)[:1])
        numbers = [float(n) for n in re.findall(r"(?<![a-z])\d+(?:\.\d+)?", text)]
        value = figures.get(unit, figures.get("nuclei") if not unit else None)
        if value is not None and numbers and _is_within(value, numbers, text):
            fitting.append(letter)
    return fitting


def _is_within(value: float, numbers: list[float], option: str) -> bool:
    if len(numbers) > 1:
        return numbers[0] <= value <= numbers[1]
    if re.search(r"or more|at least|≥|\+", option):
        return value >= numbers[0]
    if re.search(r"or (?:less|fewer)|at most|up to|≤", option):
        return value <= numbers[0]
    if re.search("over|above|more|greater|>", option):
        return value > numbers[0]
    if re.search("under|below|less|fewer|<", option):
        return value < numbers[0]
    return math.isclose(value, numbers[0], rel_tol=0 if isinstance(value, int) else 0.15)
