"""Time and memory of `slicechat analyze`, and how `lite` does: slides.py SLIDE[=MPP]…"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import report, slicechat

from slicechat import Analyzer, Chat, Settings, find_pack
from slicechat.model.ordering import keep_counts

# None is worded as in training.
QUESTIONS = (
    *("What area does the specimen cover?", "Number of pieces?", "Give me the size of each core."),
    *("Which fragment is biggest?", "Show the densest region.", "Which tiles did it discard?"),
    *("What happened at each stage?", "Give an overview."),
)


def random_windows(curve: np.ndarray, random: np.random.Generator) -> np.ndarray:
    for count in keep_counts(len(curve), 0.2, 5)[1:]:
        start = random.integers(count + 1)
        curve = np.delete(curve, np.s_[start : start + len(curve) - count])
    return curve


def main(slide: Path, mpp: float | None) -> None:
    with tempfile.TemporaryDirectory() as home:
        scale = ("--mpp", mpp) if mpp else ()
        ((seconds, line),), peak_gb = slicechat(Path(home), "analyze", slide, *scale)
        os.environ["SLICECHAT_HOME"] = home
        analysis = Analyzer(find_pack("lite")).analyze(slide, Settings(mpp=mpp))
    scores, random, chat = (
        np.asarray(analysis.features.cellularity),
        np.random.default_rng(0),
        Chat(analysis),
    )
    by_chance = [scores[random_windows(analysis.pruning.curve, random)].sum() for _ in range(200)]
    answers = [chat.ask(question) for question in QUESTIONS]
    report(
        "analyze",
        slide=str(slide),
        gigapixels=analysis.size.width * analysis.size.height / 1e9,
        **{key: line[key] for key in ("tiles", "tissue_mm2", "stain")},
        seconds=seconds,
        peak_gb=peak_gb,
        nuclei_kept=float(scores[analysis.pruning.kept].sum() / scores.sum()),
        nuclei_kept_by_chance=float(np.mean(by_chance) / scores.sum()),
        answered=sum(answer.status == "answered" for answer in answers),
        checker_stepped_in=sum(answer.replaced > 0 for answer in answers),
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        name, _, given = argument.partition("=")
        main(Path(name), float(given) if given else None)
