"""What a report model has to beat. These see the training split only."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from slicechat.archive.attributes import Attributes
from slicechat.archive.case_mix import commonest_diagnosis
from slicechat.evaluation.retrieval import unit_rows
from slicechat.slides.geometry import Floats


def template(texts: Sequence[str], read: Sequence[Attributes]) -> str:
    """The commonest report of the commonest diagnosis and its commonest grade."""
    diagnosis = commonest_diagnosis(read)
    alike = [
        (text, r.grade) for text, r in zip(texts, read, strict=True) if r.diagnosis == diagnosis
    ]
    usual = Counter(grade for _, grade in alike).most_common(1)[0][0]
    return Counter(text for text, grade in alike if grade == usual).most_common(1)[0][0]


class NearestReport:
    """The report of the case whose mean tile is most alike. It owes nothing to the captioner."""

    def __init__(self, texts: Sequence[str], mean_tiles: Sequence[Floats]) -> None:
        means = np.stack(mean_tiles)
        self.texts, self.centre, self.spread = texts, means.mean(0), means.std(0) + 1e-6
        self.cases = unit_rows((means - self.centre) / self.spread)

    def __call__(self, bag: Floats) -> str:
        likeness = self.cases @ ((bag.mean(0) - self.centre) / self.spread)
        return self.texts[int(likeness.argmax())]
