"""What was measured on a slide, topic by topic, ready to be put into words.

A topic is a function's name, with any tissues after a colon: `area`, `compare:fat+stroma`.
"""

from collections.abc import Callable, Sequence

from slicechat.analysis.result import Analysis
from slicechat.chat.findings import cellularity, geometry, pruning, quality, tissues
from slicechat.chat.findings.finding import Findings, NotMeasuredError

_MEASURES: tuple[Callable[..., Findings], ...] = (
    *(geometry.area, geometry.coverage, geometry.fragment_count, geometry.fragment_sizes),
    *(geometry.largest_fragment, geometry.smallest_fragment, geometry.longest_fragment),
    *(geometry.shortest_fragment, geometry.scale, geometry.tile_size),
    *(cellularity.most_cellular, cellularity.least_cellular, cellularity.nuclear_density),
    *(pruning.pruning, pruning.pruning_places, pruning.hotspot_fate, pruning.fate),
    *(pruning.stages, pruning.method, quality.stain, quality.blur, quality.folds, quality.pen),
    *(tissues.amount, tissues.place, tissues.compare, tissues.main, tissues.composition),
)
TOPICS = {measure.__name__: measure for measure in _MEASURES}


def gather(analysis: Analysis, topics: Sequence[str]) -> tuple[Findings, bool]:
    """The findings on several topics, and whether any could be measured. The reason why one
    could not is among the remarks."""
    facts, remarks, measured = [], [], False
    for topic in topics:
        name, *arguments = topic.replace(":", "+").split("+")
        try:
            found = TOPICS[name](analysis, *arguments)
        except NotMeasuredError as reason:
            remarks.append(str(reason))
        else:
            facts += found.facts
            remarks += found.remarks
            measured = True
    return Findings(list(dict.fromkeys(facts)), list(dict.fromkeys(remarks))), measured
