"""Captions and questions for training, written from what was measured."""

import bisect

import numpy as np

from slicechat.analysis.result import Analysis, TileFeatures
from slicechat.chat.findings import gather
from slicechat.chat.wording import request_for

LEVEL_BORDERS = (1.0, 2.5, 5.0, 9.0, 14.0, 22.0, 34.0)  # of the cellularity score
LEVELS = (
    *("almost without nuclei", "very sparse in nuclei", "sparse in nuclei", "mildly cellular"),
    *("moderately cellular", "richly cellular", "crowded with nuclei", "packed solid with nuclei"),
)
DESCRIBE = ("Describe this slide.", "What does the tissue look like?", "Write a caption.")
BEYOND = ("What is the diagnosis?", "Is there cancer?", "What is the grade?", "Which organ is it?")
CANNOT_TELL = "I cannot tell that from what was measured."
QUESTIONS = {
    ("area",): ("How much tissue is there?", "What is the tissue area?", "Give the area."),
    ("area", "coverage"): ("What share of the slide is tissue?", "State the tissue coverage."),
    ("fragment_count",): ("How many fragments are there?", "Count the pieces.", "Is it one piece?"),
    ("fragment_sizes",): ("How big are the fragments?", "List each core with its length."),
    ("fragment_count", "fragment_sizes"): (
        "How many pieces, and how large?",
        "Measure the pieces.",
    ),
    ("largest_fragment",): ("How large is the largest fragment?", "Show the biggest piece."),
    ("smallest_fragment",): ("Which piece is the smallest?", "Measure the smallest fragment."),
    ("longest_fragment",): ("How long is the longest core?", "Find the longest piece."),
    ("shortest_fragment",): ("Which core is shortest?", "Find the shortest fragment."),
    ("most_cellular",): ("Where is the tissue most cellular?", "Show me the hot spots."),
    ("least_cellular",): ("Where are the fewest nuclei?", "Find the least cellular area."),
    ("pruning",): ("How many tiles were kept?", "Report the token counts."),
    ("pruning", "pruning_places"): ("What was pruned?", "Tell me which regions were dropped."),
    ("hotspot_fate",): ("Was the most cellular region kept?", "Check that it kept the hot spot."),
    ("stages",): ("How many tokens are left after each stage?", "List the pruning stages."),
    ("area", "fragment_count", "largest_fragment", "most_cellular"): DESCRIBE,
}


def caption(features: TileFeatures) -> str:
    """Describes the most cellular tissue, so that a router must find it to match the caption."""
    assert features.cellularity is not None
    peak = float(np.percentile(features.cellularity, 95))
    return f"At its densest, the tissue is {LEVELS[bisect.bisect(LEVEL_BORDERS, peak)]}."


def draw_exchange(analysis: Analysis, random: np.random.Generator) -> tuple[str, str]:
    """A request as the app makes it, and its answer. A few come with no findings."""
    topics = list(QUESTIONS)[random.integers(len(QUESTIONS))]
    if random.random() < 0.15:
        topics += list(QUESTIONS)[random.integers(len(QUESTIONS))][:1]
    facts = gather(analysis, list(topics))[0].facts
    if not facts or random.random() < 0.1:
        if random.random() < 0.4:
            return str(random.choice(BEYOND)), CANNOT_TELL
        return str(random.choice(DESCRIBE)), caption(analysis.features)
    question = str(random.choice(QUESTIONS.get(topics) or QUESTIONS[topics[:-1]]))
    # An order gets the plain wording, and a question the conversational one.
    sentences = [fact.wordings[-1 if question.endswith("?") else 0] for fact in facts]
    return request_for(facts, question), " ".join(sentences)
