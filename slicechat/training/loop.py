"""The resumable training loop that every stage shares."""

import hashlib
import json
import math
from collections.abc import Callable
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

    def rate_at(self, step: int) -> float:
        rising = max(1, round(self.warmup * self.steps))
        if step < rising:
            return self.rate * (step + 1) / rising
        return self.rate * (1 + math.cos(math.pi * (step - rising) / (self.steps - rising))) / 2


def claim(run: Path, recipe: object, ingredients: str) -> None:
    """Checkpoints of one recipe must never continue another."""
    record, digest = run / "recipe.txt", hashlib.sha256(repr(recipe).encode()).hexdigest()
    if record.exists() and record.read_text(encoding="utf-8") != digest:
        raise SlicechatError(f"{run} holds a run with other {ingredients}. Choose a new folder.")
    write_text(record, digest)


def train(
    model: nn.Module,
    loss_of: Callable[[np.random.Generator], Tensor],
    schedule: Schedule,
    run: Path,
    progress: Progress,
) -> None:
    """Train the parameters that require gradients. Each step has its own seed, so a resumed run
    equals an uninterrupted one."""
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
    if checkpoint.exists():
        state = torch.load(checkpoint, "cpu", weights_only=True)
        model.load_state_dict(state["weights"], strict=False)
        optimizer.load_state_dict(state["optimizer"])
        losses = state["losses"]
    for step in range(len(losses), schedule.steps):
        progress(schedule.name, step, schedule.steps)
        set_seed(step)
        for group in optimizer.param_groups:
            group["lr"] = schedule.rate_at(step)
        optimizer.zero_grad()
        loss = loss_of(np.random.default_rng(step))
        loss.backward()
        nn.utils.clip_grad_norm_(trained.values(), schedule.clip, error_if_nonfinite=True)
        optimizer.step()
        losses.append(loss.item())
        if len(losses) % CHECKPOINT_EVERY == 0 or len(losses) == schedule.steps:
            weights = {name: parameter.detach() for name, parameter in trained.items()}
            weights.update(model.named_buffers())
            state = {"weights": weights, "optimizer": optimizer.state_dict(), "losses": losses}
            with writing(checkpoint) as scratch:
                torch.save(state, scratch)
            write_text(checkpoint.with_suffix(".losses.json"), json.dumps(losses))
