"""Other stainings of a training slide: two fixed ones, and any number learned in feature space."""

import json
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slicechat.model.bag_encoders import Attention, GatedMlp
from slicechat.progress import Progress
from slicechat.slides.geometry import Floats, Pixels
from slicechat.slides.restaining import DYES, adjust, restain
from slicechat.storage import write_text
from slicechat.training.loop import Schedule, train
from slicechat.training.processes import on_main

# The light and dark variants of Grashei et al. 2026.
VARIANTS = ({"brightness": 1.2, "saturation": 0.8}, {"gamma": 1.35, "saturation": 1.35})
AMOUNTS = "turn flip blur hue saturation contrast brightness haematoxylin eosin".split()
BATCH, LEAST_WIDTH = 256, 128


def draw_amounts(random: np.random.Generator, count: int) -> Floats:
    """[count, AMOUNTS], from -1 to 1. Half are 0, which changes nothing."""
    amounts = random.uniform(-1, 1, (count, len(AMOUNTS)))
    amounts[:, 0] = random.choice([-0.5, 0.5, 1], count)  # in half turns
    amounts[:, 1], amounts[:, 2] = 1, np.abs(amounts[:, 2])
    return np.asarray(amounts * random.integers(2, size=amounts.shape), np.float32)


def change_tile(tile: Pixels, amounts: Floats) -> Pixels:
    turn, flip, blur, hue, saturation, contrast, brightness, *dyes = amounts.tolist()
    tile = np.ascontiguousarray(np.rot90(tile[:, ::-1] if flip else tile, round(2 * turn)))
    if blur:
        tile = np.asarray(cv2.GaussianBlur(tile, (0, 0), blur * len(tile) / 100), np.uint8)
    tile = restain(tile, DYES * 1.8 ** np.array([*dyes, 0])[:, None])
    factors = {"saturation": 1.6**saturation, "contrast": 1.4**contrast}
    return adjust(tile, hue=20 * hue, brightness=1.25**brightness, **factors)


class LatentStains(nn.Module):
    """After HistAug (Boutaj et al.): one transformer block, in which a tile's features attend to
    the amounts of change, predicts the features of the changed tile."""

    def __init__(self, mean: Tensor, spread: Tensor) -> None:
        super().__init__()
        width = max(LEAST_WIDTH, 64 * (len(mean) // 64))
        self.mean, self.spread = nn.Buffer(mean.clone()), nn.Buffer(spread.clone())
        self.names, self.scales = (nn.Parameter(torch.randn(len(AMOUNTS), width)) for _ in "ab")
        self.embed, self.out = nn.Linear(len(mean), width), nn.Linear(width, len(mean))
        self.attention, self.mlp = Attention(width, 8), GatedMlp(width, 2 * width)
        nn.init.zeros_(self.out.weight)

    def forward(self, features: Tensor, amounts: Tensor) -> Tensor:
        """[slides, tiles, width] and [slides, AMOUNTS]."""
        x = self.embed((features - self.mean) / self.spread)
        asked = self.names + self.scales * amounts[..., None]
        x = x + self.attention(x, self.attention.memory(asked))
        return features + torch.mul(self.out(x + self.mlp(x)), self.spread)

    def error(self, before: Tensor, amounts: Tensor, after: Tensor) -> Tensor:
        return F.mse_loss(self(before[:, None], amounts)[:, 0] / self.spread, after / self.spread)


def learn_stains(
    samples: list[tuple[Floats, Floats, Floats]],
    mean: Tensor,
    spread: Tensor,
    steps: int,
    run: Path,
    progress: Progress,
) -> LatentStains:
    """From each slide's features before, amounts, and features after. Every tenth slide is only
    used to measure the error, beside that of predicting no change."""
    stains = LatentStains(mean, spread).to(mean.device)
    checked, taught = samples[9::10], [s for index, s in enumerate(samples) if index % 10 != 9]

    def joined(slides: list[tuple[Floats, Floats, Floats]]) -> list[Tensor]:
        return [torch.from_numpy(np.concatenate(a)).to(mean) for a in zip(*slides, strict=True)]

    tiles = joined(taught)

    def loss(random: np.random.Generator) -> Tensor:
        rows = torch.from_numpy(random.integers(len(tiles[0]), size=BATCH))
        return stains.error(*(part[rows] for part in tiles))

    rate = 2e-3 * LEAST_WIDTH / stains.embed.out_features
    schedule = Schedule("Latent stains", steps, rate, 0.05, decay=0.01, checkpoint_every=250)
    train(stains, loss, schedule, run, progress)
    stains.eval().requires_grad_(False)
    if checked:
        before, amounts, after = joined(checked)
        errors = {"predicted": stains.error(before, amounts, after).item()}
        errors["unchanged"] = F.mse_loss(before / spread, after / spread).item()
        on_main(write_text, run / "latent-stains.error.json", json.dumps(errors))
    return stains
