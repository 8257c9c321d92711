"""Two ways to encode all the tiles of a specimen. The first output token stands for the whole."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from slicechat.model.captioner_config import CaptionerConfig

DISTANCE_WEIGHT = 8.0  # on the ALiBi slopes: the steepest head then falls by e² across a slide


@dataclass(frozen=True)
class Bags:
    features: Tensor  # [bags, tiles, width]
    places: Tensor  # [bags, tiles, 3]: x and y from 0 to 1 on the tile's slide, and which slide
    is_tile: Tensor  # [bags, tiles]; False is padding


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, context_width: int | None = None) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(context_width or width, 2 * width)

    def memory(self, context: Tensor) -> Tensor:
        """Keys and values, which can be attended to more than once."""
        both: Tensor = self.key_value(context)
        return rearrange(both, "b n (k h d) -> k b h n d", k=2, h=self.heads)

    def forward(
        self,
        x: Tensor,
        memory: Tensor | None = None,
        bias: Tensor | None = None,
        seen: list[Tensor] | None = None,
    ) -> Tensor:
        """Self-attention without `memory`. `seen` gains the weights, averaged over heads."""
        x = self.norm(x)
        query = rearrange(self.query(x), "b n (h d) -> b h n d", h=self.heads)
        key, value = self.memory(x) if memory is None else memory
        if seen is not None:
            logits = query @ key.mT / math.sqrt(key.shape[-1])
            seen.append((logits if bias is None else logits + bias).softmax(dim=-1).mean(dim=1))
        mixed = F.scaled_dot_product_attention(query, key, value, bias)
        y: Tensor = self.out(rearrange(mixed, "b h n d -> b n (h d)"))
        return y


class GatedMlp(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 2 * hidden), nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        content, gate = self.up(self.norm(x)).chunk(2, dim=-1)
        y: Tensor = self.down(content * F.gelu(gate))
        return y


class Block(nn.Module):
    def __init__(self, config: CaptionerConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, config.heads)
        self.mlp, self.drop = GatedMlp(config.width, config.mlp_width), nn.Dropout(config.dropout)

    def forward(
        self, x: Tensor, bias: Tensor | None = None, seen: list[Tensor] | None = None
    ) -> Tensor:
        x = x + self.drop(self.attention(x, None, bias, seen))
        return torch.add(x, self.drop(self.mlp(x)))


class Perceiver(nn.Module):
    """After Lucassen et al. 2025. All rounds share the blocks, and all but the first share one
    cross-attention. It does not know where tiles lie."""

    def __init__(self, config: CaptionerConfig, tile_width: int) -> None:
        super().__init__()
        self.rounds = config.rounds
        self.latents = nn.Parameter(torch.randn(config.latents, config.width))
        self.first, self.later = (Attention(config.width, 1, tile_width) for _ in range(2))
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.layers)))

    def forward(self, bags: Bags, seen: list[Tensor] | None = None) -> tuple[Tensor, Tensor]:
        """The tokens, and which of them are not padding."""
        x, bias = self.latents.expand(len(bags.features), -1, -1), padding_bias(bags.is_tile)
        x = self.blocks(x + self.first(x, self.first.memory(bags.features), bias, seen))
        memory = self.later.memory(bags.features)
        for _ in range(1, self.rounds):
            x = self.blocks(x + self.later(x, memory, bias, seen))
        return x, torch.ones_like(x[..., 0], dtype=torch.bool)

    @staticmethod
    def on_tiles(seen: list[Tensor]) -> Tensor:
        """The cross-attention, averaged over rounds and latents."""
        return torch.stack([weights.mean(dim=1) for weights in seen]).mean(dim=0)


class DistanceTransformer(nn.Module):
    """After Grashei et al. 2026: each head attends less to farther tiles, at a slope of its own."""

    def __init__(self, config: CaptionerConfig, tile_width: int) -> None:
        super().__init__()
        self.heads = config.heads
        self.embed = nn.Sequential(
            nn.Linear(tile_width, config.width), nn.GELU(), nn.Linear(config.width, config.width)
        )
        self.whole = nn.Parameter(0.02 * torch.randn(config.width))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))

    def forward(self, bags: Bags, seen: list[Tensor] | None = None) -> tuple[Tensor, Tensor]:
        tiles, is_token = self.embed(bags.features), F.pad(bags.is_tile, (1, 0), value=True)
        x = torch.cat([self.whole.expand(len(tiles), 1, -1), tiles], dim=1)
        xy, slide = bags.places[..., :2], bags.places[..., 2:]
        distances = torch.cdist(xy, xy).masked_fill(slide != slide.mT, math.sqrt(2))
        slopes = 2 ** (-8 * torch.arange(1, self.heads + 1, device=x.device) / self.heads)
        penalty = DISTANCE_WEIGHT * slopes[:, None, None] * F.pad(distances, (1, 0, 1, 0))[:, None]
        bias = padding_bias(is_token) - penalty
        for block in self.blocks:
            x = block(x, bias, seen)
        return x, is_token

    @staticmethod
    def on_tiles(seen: list[Tensor]) -> Tensor:
        """Attention rollout (Abnar and Zuidema 2020), from the first token."""
        share = torch.zeros_like(seen[0][:, :1])
        share[..., 0] = 1
        for weights in reversed(seen):
            share = (share + share @ weights) / 2
        return F.normalize(share[:, 0, 1:], p=1)


def padding_bias(is_token: Tensor) -> Tensor:
    return torch.where(is_token, 0.0, -math.inf)[:, None, None]
