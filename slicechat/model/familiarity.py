"""Whether tiles look like those that a model was trained on."""

from dataclasses import dataclass

import torch
from torch import Tensor

ASKED_TILES = 256


@dataclass(frozen=True)
class Familiarity:
    tiles: Tensor  # a sample of the training tiles' features
    limit: Tensor  # few training specimens lie farther from the other patients' tiles

    def knows(self, features: Tensor) -> bool:
        return bool(strangeness(features, self.tiles) <= self.limit)


def strangeness(features: Tensor, known: Tensor) -> Tensor:
    """The median distance from a tile to the nearest known one."""
    rows = torch.linspace(0, len(features) - 1, min(len(features), ASKED_TILES)).long()
    return torch.cdist(features[rows], known).amin(dim=1).median()
