"""Low-rank adapters. A trained one is merged into the weights before they are quantized."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class LoraLinear(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, base.in_features) / math.sqrt(base.in_features))
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.base(x) + F.linear(F.linear(x, self.down), self.up)
        return y


def add_adapters(layers: nn.Module, rank: int) -> None:
    for name, module in list(layers.named_modules()):
        if isinstance(module, nn.Linear):
            layers.set_submodule(name, LoraLinear(module, rank))


def merge_adapter(weight: Tensor, name: str, adapter: dict[str, Tensor]) -> Tensor:
    if f"{name}.up" not in adapter:
        return weight
    return torch.addmm(
        weight.float(), adapter[f"{name}.up"].float(), adapter[f"{name}.down"].float()
    )
