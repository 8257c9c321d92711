"""Work out which measurements a question asks for.

A question counts as understood only if every word in it is known. Otherwise "How large is the
granuloma?" would be answered with the size of the tissue.
"""

import difflib
import re
from dataclasses import dataclass

from slicechat.chat.vocabulary import BEYOND, MEANINGS
from slicechat.errors import SlicechatError

MAX_CHARACTERS = 4000
WORD = re.compile(r"h&e|[cm]m[²2]|[^\W\d_]+|%")
CLAUSE_END = re.compile(r"[?;.!](?:\s|$)|,? and (?=wh|how|is |are |did |does )", re.IGNORECASE)
EXTREMES = ("largest", "smallest", "longest", "shortest")
SUBJECTS = frozenset({"tissue", "slide", "fragment", "cellular", "prune", "tile", "scale", "stain"})
DESCRIPTION = ("area", "fragment_count", "largest_fragment", "most_cellular")


@dataclass(frozen=True)
class Reading:
    topics: tuple[str, ...] = ()  # of findings.TOPICS
    reply: str | None = None  # or else, a key of replies.REPLIES
    meanings: frozenset[str] = frozenset()


def check_question(question: str) -> str:
    if not question.strip():
        raise SlicechatError("The question is empty.")
    if len(question) > MAX_CHARACTERS:
        raise SlicechatError(
            f"The question has {len(question):,} characters; the limit is {MAX_CHARACTERS:,}."
        )
    return question.strip()


def read_question(question: str, previous: Reading | None = None) -> Reading:
    """`previous` is the reading of the question before, to which "it" may refer."""
    for subject, pattern in BEYOND.items():
        if pattern.search(question):
            return Reading(reply=subject)
    readings = []
    for clause in CLAUSE_END.split(re.sub(r"\bh ?(?:and|&) ?e\b", "h&e", question.lower())):
        if words := WORD.findall(clause):
            previous = _read_clause(words, previous)
            readings.append(previous)
    asking = [r for r in readings if r.reply not in ("greeting", "thanks")] or readings
    if unanswered := [reading for reading in asking if reading.reply]:
        return unanswered[0]
    if not asking:
        return Reading(reply="unknown")
    topics = dict.fromkeys(topic for reading in asking for topic in reading.topics)
    return Reading(tuple(topics), meanings=asking[-1].meanings)


def _read_clause(words: list[str], previous: Reading | None) -> Reading:
    known = [_known(word) for word in words]
    if None in known:
        return Reading(reply="unknown")
    said = frozenset().union(*(MEANINGS[str(word)] for word in known))
    if said & {"greeting", "thanks", "help"} and not said & SUBJECTS - {"slide"}:
        return Reading(reply=next(s for s in ("help", "thanks", "greeting") if s in said))
    if not said - {"slide", "it"} and "you" in words:
        return Reading(reply="help")
    if previous and not said & SUBJECTS:
        if previous.reply not in (None, "greeting", "thanks", "help"):
            # "And how large is it?" is still about whatever was declined.
            return previous if not said & {*EXTREMES, "describe"} or "it" in said else _read(said)
        inherited = previous.meanings & SUBJECTS - {"tissue", "slide"}
        if said & {*EXTREMES}:
            inherited &= {"fragment"}
        elif not said & {"most", "least"}:
            inherited |= previous.meanings & {*EXTREMES, "most", "least"}
        if "it" in said or not said & {"describe", "area"}:
            said |= inherited
    return _read(said)


def _read(said: frozenset[str]) -> Reading:
    if said & {"prune", "tile"} or said >= {"encoder", "why"} or said >= {"stage", "each"}:
        topics = _about_pruning(said)
    elif "stage" in said:
        return Reading(reply="extent")
    elif "cellular" in said:
        if not (topics := _about_cellularity(said)):
            return Reading(reply="cells")
    elif "side" in said:
        return Reading(reply="part")
    elif said & {"why", "encoder"}:
        topics = []
    else:
        topics = _about_geometry(said)
    return Reading(tuple(topics), None if topics else "unknown", said)


def _about_pruning(said: frozenset[str]) -> list[str]:
    if said & {"fragment", *EXTREMES} or said >= {"cellular", "least"}:
        return []
    if "cellular" in said:
        return ["hotspot_fate"] if "most" in said else []
    if "why" in said:
        return ["method"]
    if "stage" in said:
        return ["stages"]
    if "size" in said and "prune" not in said:
        return ["tile_size"]
    return ["pruning"] if said & {"count", "share"} else ["pruning", "pruning_places"]


def _about_cellularity(said: frozenset[str]) -> list[str]:
    if said & {
        "count",
        "size",
        "length",
        "share",
        "why",
        "stain",
        "smallest",
        "longest",
        "encoder",
    }:
        return []
    if "largest" in said and "fragment" in said:
        return []
    asked = [f"{extreme}_cellular" for extreme in ("most", "least") if extreme in said]
    return asked or (["most_cellular"] if said & {"where", "largest"} else [])


def _about_geometry(said: frozenset[str]) -> list[str]:
    topics: list[str] = [name for name in ("scale", "stain") if name in said]
    if "stain" in said:  # how strong or how even it is, is not measured
        return [] if said & {"most", "least", "share", "area", "size", "count"} else topics
    measuring = bool(said & {"size", "area", "length"})
    if extremes := [name for name in EXTREMES if name in said]:
        if "rank" in said:  # "the second largest" is in the list by size; no other rank is
            return [*topics, "fragment_sizes"] if extremes == ["largest"] else []
        if "length" in said:  # the greatest length need not be the largest fragment's
            swap = {} if "fragment" in said else {"largest": "longest", "smallest": "shortest"}
            extremes = [swap.get(name, name) for name in extremes]
        return [*topics, *(f"{name}_fragment" for name in extremes)]
    if "fragment" in said or "length" in said:
        sizes = measuring or bool(said & {"where", "describe", "share"})
        topics += ["area"] * ("tissue" in said and "area" in said)
        topics += ["fragment_count"] * ("count" in said or not sizes)
        return topics + ["fragment_sizes"] * sizes
    if topics:
        return topics
    if "share" in said:
        return ["area", "coverage"]
    if measuring:
        return ["scale", "area"] if said & {"slide", "tissue", "area"} == {"slide"} else ["area"]
    if "count" in said:
        return []
    if said >= {"where", "tissue"} and not said & {"most", "least"}:
        return ["fragment_sizes"]
    if said & {"describe", "slide"} and not said & {"most", "least"}:
        return list(DESCRIPTION)
    return []


def _known(word: str) -> str | None:
    """The word itself, or the long known word of which it is a slip of one or two letters."""
    if word in MEANINGS:
        return word
    close = difflib.get_close_matches(word, MEANINGS, 1, cutoff=0.82) if len(word) >= 5 else []
    alike = close and close[0][0] == word[0] and abs(len(close[0]) - len(word)) <= 1
    return close[0] if alike and len(close[0]) >= 5 else None
