"""One step of a captioner's training."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from slicechat.model.bag_encoders import Bags
from slicechat.model.captioner import OPENING, Captioner, padded
from slicechat.slides.geometry import Floats
from slicechat.training.bags import Bag
from slicechat.training.contrast import contrastive_loss
from slicechat.training.stain_changes import LatentStains, draw_amounts

GROUP_TILES = 768  # with padding, of the bags that are encoded together
STORED_TILES = 16_384  # in a larger batch, activations are computed again instead of kept


def chances_of(classes: list[str], balance: float) -> Floats:
    """Of drawing each specimen. At a balance of 0 all are alike; at 1, all classes are."""
    counts = Counter(classes)
    weights = np.array([counts[name] for name in classes], float) ** -balance
    return np.asarray(weights / weights.sum())


@dataclass(frozen=True)
class CaptionerLoss:
    model: Captioner
    bags: list[Bag]
    texts: list[Tensor]  # token ids
    classes: list[str]
    chances: Floats
    stains: LatentStains | None
    batch: int
    caption_weight: float

    def __call__(self, random: np.random.Generator) -> Tensor:
        chosen = random.choice(len(self.bags), self.batch, p=self.chances).tolist()
        drawn = [(i, *self.bags[i].draw(random, self.model.config.bag_tiles)) for i in chosen]
        is_large = sum(len(features) for _, features, _ in drawn) > STORED_TILES
        results = []
        for group in _groups(sorted(drawn, key=lambda item: len(item[1]))):
            rows, features, places = zip(*group, strict=True)
            inputs = (rows, self._batch(list(features), list(places), random))
            results.append(
                checkpoint(self._read, *inputs, use_reentrant=False)
                if is_large
                else self._read(*inputs)
            )
        slides, texts, losses = (torch.cat(parts) for parts in zip(*results, strict=True))
        tokens = sum(len(self.texts[i]) - OPENING for i in chosen)
        words, grades = losses.sum(dim=0)
        matching = contrastive_loss(slides, texts, self.model.temperature)
        return matching.add(self.caption_weight * words / tokens + grades / self.batch)

    @torch.no_grad()
    def _batch(
        self, features: list[Tensor], places: list[Tensor], random: np.random.Generator
    ) -> Bags:
        device = self.model.tile_mean.device
        tiles, is_tile, where = (x.to(device) for x in (*padded(features), padded(places)[0]))
        if self.stains:  # one change for each slide
            for number in range(int(where[..., 2].max()) + 1):
                amounts = torch.from_numpy(draw_amounts(random, len(tiles))).to(device)
                tiles = torch.where(where[..., 2:] == number, self.stains(tiles, amounts), tiles)
        return Bags(tiles, where, is_tile)

    def _read(self, rows: tuple[int, ...], bags: Bags) -> tuple[Tensor, Tensor, Tensor]:
        """Both embeddings, and the summed losses of the words and of the grade tokens."""
        model, encoded = self.model, self.model.encode(bags)
        grades, grading = None, encoded.whole.new_zeros(())
        if known := model.config.classes:
            grades = torch.tensor([known.index(self.classes[i]) for i in rows]).to(grading.device)
            grading = F.cross_entropy(model.grader(encoded.whole), grades, reduction="sum")
        ids = [self.texts[i].to(grading.device) for i in rows]
        texts, words = model.caption_loss(encoded, ids, grades)
        return model.slide_projection(encoded.whole), texts, torch.stack([words, grading])[None]


def _groups(
    drawn: list[tuple[int, Tensor, Tensor]],
) -> Iterator[list[tuple[int, Tensor, Tensor]]]:
    """Of bags in rising size, so that little is padding."""
    group = drawn[:1]
    for item in drawn[1:]:
        if (len(group) + 1) * len(item[1]) > GROUP_TILES:
            yield group
            group = []
        group.append(item)
    yield group
