"""An attention-MIL classifier of what reports conclude: the baseline that writes no text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from slicechat.archive.attributes import Attributes
from slicechat.model.heads import Floats, QuestionHeads
from slicechat.progress import Progress
from slicechat.storage import home_folder, scratch_folder
from slicechat.training.heads import BAG_TILES, BATCH
from slicechat.training.loop import Schedule, train

FIELDS = ("malignant", "grade", "diagnosis")


def train_classifier(
    bags: Sequence[Floats], read: Sequence[Attributes], steps: int, progress: Progress
) -> Callable[[Floats], Attributes]:
    """Rare diagnoses are drawn more often, since the figures weigh all classes alike."""
    given = [{n: getattr(r, n) for n in FIELDS if getattr(r, n) is not None} for r in read]
    classes = {name: sorted({g[name] for g in given if name in g}) for name in FIELDS}
    classes = {name: values for name, values in classes.items() if values}
    if not classes:
        return lambda bag: Attributes(None, None, None, None)
    _, kind, counts = np.unique([str(r.diagnosis) for r in read], False, True, True)
    chances = counts[kind] ** -0.5 * [bool(answers) for answers in given]
    sample = np.concatenate([bag[:16] for bag in bags]).astype(np.float32)
    centre, spread = sample.mean(0), sample.std(0) + 1e-3 * sample.std() + 1e-9
    torch.manual_seed(0)
    heads = QuestionHeads(len(centre), {k: list(map(str, v)) for k, v in classes.items()})

    def loss(random: np.random.Generator) -> Tensor:
        losses: list[Tensor] = []
        for index in random.choice(len(bags), BATCH, p=chances / chances.sum()):
            bag = bags[index][random.permutation(len(bags[index]))[:BAG_TILES]]
            names = list(given[index])
            logits, _ = heads(torch.tensor((bag - centre) / spread), names)
            right = (torch.tensor(classes[name].index(given[index][name])) for name in names)
            losses += map(F.cross_entropy, logits, right)
        return torch.stack(losses).mean()

    def classify(bag: Floats) -> Attributes:
        found: dict[str, Any] = dict.fromkeys((*FIELDS, "extent"))
        for name, values in classes.items():
            found[name] = values[heads.judge(name, (bag - centre) / spread)[0].argmax()]
        return Attributes(**found)

    with scratch_folder(home_folder("exports")) as run:
        train(heads, loss, Schedule("MIL baseline", steps, 2e-3, 0.05, decay=0.05), run, progress)
    heads.eval()
    return classify
