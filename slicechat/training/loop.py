"""The resumable training loop that every stage shares."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import set_seed
from torch import Tensor, nn

from slicechat.errors import SlicechatError
from slicechat.progress import Progress
from slicechat.storage import write_text, writing
from slicechat.training.processes import average_gradients, copy_from_main, mean, on_main, processes

CHECKPOINT_EVERY = 25


@dataclass(frozen=True)
class Schedule:
    name: str
    steps: int
    rate: float
    warmup: float  # share of the steps; a cosine to zero follows
    betas: tuple[float, float] = (0.9, 0.999)
    decay: float = 0.0  # on matrices only
    clip: float = math.inf
    checkpoint_every: int = CHECKPOINT_EVERY

    def rate_at(self, step: int) -> float:
        rising = max(1, round(self.warmup * self.steps))
        if step < rising:
            return self.rate * (step + 1) / rising
        return self.rate * (1 + math.cos(math.pi * (step - rising) / (self.steps - rising))) / 2


def claim(run: Path, recipe: object, ingredients: str) -> None:
    """Checkpoints of one recipe must never continue another. Call it before using a GPU."""
    record, digest = run / "recipe.txt", hashlib.sha256(repr(recipe).encode()).hexdigest()
    if not on_main(record.exists):
        on_main(write_text, record, digest)
    if not record.exists():
        raise SlicechatError(f"This machine does not see {record}. Use a folder that all share.")
    if record.read_text(encoding="utf-8") != digest:
        raise SlicechatError(f"{run} holds a run with other {ingredients}. Choose a new folder.")


def train(
    model: nn.Module,
    loss_of: Callable[[np.random.Generator], Tensor],
    schedule: Schedule,
    run: Path,
    progress: Progress,
) -> None:
    """Train the parameters that require gradients, on a batch that each process draws."""

    def whole(step: int) -> list[Tensor]:
        return [loss_of(np.random.default_rng(_seed(step)))]

    train_in_parts(model, whole, schedule, run, progress)


def train_in_parts(
    model: nn.Module,
    parts_of: Callable[[int], Iterable[Tensor]],
    schedule: Schedule,
    run: Path,
    progress: Progress,
) -> None:
    """A step's loss is the sum of its parts, of which one is in memory at a time, averaged over the
    processes. Each step has its own seed, so a resumed run equals an uninterrupted one."""
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    matrices = [p for name, p in trained.items() if p.ndim == 2 and name.endswith("weight")]
    others = [p for name, p in trained.items() if p.ndim != 2 or not name.endswith("weight")]
    groups: list[dict[str, Any]] = [
        {"params": matrices, "weight_decay": schedule.decay},
        {"params": others},
    ]
    optimizer = torch.optim.AdamW(groups, betas=schedule.betas, weight_decay=0)
    checkpoint = run / f"{schedule.name.lower().replace(' ', '-')}.pt"
    losses: list[float] = []
    if on_main(checkpoint.exists):
        state = torch.load(checkpoint, "cpu", weights_only=True)
        model.load_state_dict(state["weights"], strict=False)
        optimizer.load_state_dict(state["optimizer"])
        losses = state["losses"]
    copy_from_main(parameters := list(trained.values()))
    for step in range(len(losses), schedule.steps):
        if processes().is_main_process:
            progress(schedule.name, step, schedule.steps)
        set_seed(_seed(step))
        for group in optimizer.param_groups:
            group["lr"] = schedule.rate_at(step)
        optimizer.zero_grad()
        loss = torch.zeros((), device=parameters[0].device)
        for part in parts_of(step):
            part.backward()
            loss += part.detach()
        average_gradients(parameters)
        nn.utils.clip_grad_norm_(parameters, schedule.clip, error_if_nonfinite=True)
        optimizer.step()
        losses.append(mean(loss).item())
        if len(losses) % schedule.checkpoint_every == 0 or len(losses) == schedule.steps:
            weights = {name: parameter.detach() for name, parameter in trained.items()}
            weights.update(model.named_buffers())
            state = {"weights": weights, "optimizer": optimizer.state_dict(), "losses": losses}
            on_main(_save, state, checkpoint)
    optimizer.zero_grad()
    copy_from_main(model.buffers())


def _seed(step: int) -> int:
    return int(step * processes().num_processes + processes().process_index)


def _save(state: dict[str, Any], checkpoint: Path) -> None:
    with writing(checkpoint) as scratch:
        torch.save(state, scratch)
    write_text(checkpoint.with_suffix(".losses.json"), json.dumps(state["losses"]))
