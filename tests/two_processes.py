"""Run by test_training.py under accelerate launch."""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from slicechat.progress import silent
from slicechat.training.contrast import contrastive_loss
from slicechat.training.loop import Schedule, claim, train
from slicechat.training.processes import processes


def trained(run, seed, batch_of, stop_at=None):
    torch.manual_seed(seed)
    model = torch.nn.ModuleList(torch.nn.Linear(4, 4) for _ in range(3))  # the last is never used
    steps = []

    def loss(random):
        if len(steps) == stop_at:
            raise KeyboardInterrupt
        steps.append(x := torch.tensor(batch_of(random)).float())
        return contrastive_loss(model[0](x), model[1](x.flip(1)))

    claim(run, "one recipe", "settings")
    train(model, loss, Schedule("Stage", 6, 0.05, 0.1, decay=0.1, checkpoint_every=2), run, silent)
    return model.state_dict(), len(steps)


def batch(random):
    return random.normal(size=(random.integers(2, 6), 4))


def both_batches(random):
    step = random.bit_generator.seed_seq.entropy
    return np.concatenate([batch(np.random.default_rng(2 * step + index)) for index in range(2)])


if __name__ == "__main__":
    folder, index = Path(sys.argv[1]), processes().process_index
    with suppress(KeyboardInterrupt):
        trained(folder / "run", index, batch, stop_at=3)
    torch.save(trained(folder / "run", index, batch), folder / f"{index}.pt")
