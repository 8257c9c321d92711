"""A report's fixed words, in each language of assets/phrases."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml

from slicechat.errors import SlicechatError
from slicechat.storage import ASSETS

LANGUAGES = ("en", "de")  # in the order in which a graph gives its texts


@dataclass(frozen=True)
class Phrases:
    language: str
    table: dict[str, Any]

    def __call__(self, key: str, **values: object) -> str:
        return str(self.table[key]).format(**values)

    def pick(self, texts: tuple[str, ...]) -> str:
        """From a graph's text; the English one if it has no translation."""
        return texts[: LANGUAGES.index(self.language) + 1][-1]

    def number(self, english: str) -> str:
        marks = {".": self.table["decimal"], ",": self.table["thousands"]}
        return english.translate(str.maketrans(marks))


@cache
def phrases_in(language: str) -> Phrases:
    if language not in LANGUAGES:
        raise SlicechatError(f"Reports are written in {' or '.join(LANGUAGES)}, not {language!r}.")
    return Phrases(language, yaml.safe_load((ASSETS / "phrases" / f"{language}.yaml").read_bytes()))
