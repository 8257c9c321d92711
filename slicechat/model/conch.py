"""CONCH v1.5's image tower. Attribute names are its checkpoint's keys."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from PIL import Image
from torch import Tensor, nn

from slicechat.model.config import ConchConfig
from slicechat.model.resnet import normalize
from slicechat.model.transformer import Mlp, attend

INPUT_PIXELS, PATCH_PIXELS, STORED_GRID = 448, 16, 14


class Block(nn.Module):
    def __init__(self, config: ConchConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.attn = nn.ModuleDict(
            {"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)}
        )
        self.mlp = Mlp(width, 4, gelu="none")
        self.ls1, self.ls2 = (nn.ParameterDict({"gamma": torch.ones(width)}) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.attn["qkv"](self.norm1(x)).chunk(3, dim=2)
        x = x + self.ls1["gamma"] * self.attn["proj"](attend(q, k, v, self.heads))
        return torch.add(x, self.ls2["gamma"] * self.mlp(self.norm2(x)))


class Trunk(nn.Module):
    def __init__(self, config: ConchConfig) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, config.width))
        self.pos_embed = nn.Parameter(torch.zeros(1, 1 + STORED_GRID**2, config.width))
        patches = nn.Conv2d(3, config.width, PATCH_PIXELS, stride=PATCH_PIXELS)
        self.patch_embed = nn.ModuleDict({"proj": patches})
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.depth)))
        self.norm = nn.LayerNorm(config.width, eps=1e-6)

    def positions(self) -> Tensor:
        # The extra 0.1 changes the sampling points, so `size=28` is not the same.
        scale = (INPUT_PIXELS / PATCH_PIXELS + 0.1) / STORED_GRID
        return _resample(self.pos_embed, mode="bicubic", scale_factor=scale)

    def forward(self, pixels: Tensor) -> Tensor:
        x = rearrange(self.patch_embed["proj"](pixels), "b d h w -> b (h w) d")
        x = torch.cat([self.cls_token.expand(len(x), -1, -1), x], dim=1) + self.positions()
        tokens: Tensor = self.norm(self.blocks(x))
        return tokens


class Pooler(nn.Module):
    def __init__(self, config: ConchConfig) -> None:
        super().__init__()
        width, self.heads = config.pool_width, config.pool_heads
        self.query = nn.Parameter(torch.zeros(1, width))
        self.ln_q, self.ln_k = nn.LayerNorm(width), nn.LayerNorm(config.width)
        self.to_q = nn.Linear(width, width, bias=False)
        self.to_kv = nn.Linear(config.width, 2 * width, bias=False)
        self.to_out = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        q = self.to_q(self.ln_q(self.query)).expand(len(x), -1, -1)
        k, v = self.to_kv(self.ln_k(x)).chunk(2, dim=2)
        pooled: Tensor = self.to_out(attend(q, k, v, self.heads))[:, 0]
        return pooled


class Conch(nn.Module):
    def __init__(self, config: ConchConfig) -> None:
        super().__init__()
        self.trunk = Trunk(config)
        self.attn_pool_contrast = Pooler(config)
        self.ln_contrast = nn.LayerNorm(config.pool_width)

    def forward(self, tiles: Tensor) -> Tensor:
        """Features of uint8 tiles [batch, 512, 512, 3]."""
        pixels = normalize(shrink(tiles).to(tiles.device))
        features: Tensor = self.ln_contrast(self.attn_pool_contrast(self.trunk(pixels)))
        return features


def shrink(tiles: Tensor) -> Tensor:
    """Resize with Pillow, whose antialiasing and rounding the model was trained on."""
    size, bilinear = (INPUT_PIXELS, INPUT_PIXELS), Image.Resampling.BILINEAR
    resized = [
        np.asarray(Image.fromarray(tile).resize(size, bilinear)) for tile in tiles.cpu().numpy()
    ]
    return torch.from_numpy(np.stack(resized))


def fit_position_table(table: Tensor) -> Tensor:
    """Bring a checkpoint's table of any size to the stored grid."""
    return _resample(table, mode="bilinear", size=STORED_GRID)


def _resample(
    table: Tensor, mode: str, size: int | None = None, scale_factor: float | None = None
) -> Tensor:
    grid = rearrange(table[:, 1:].float(), "1 (h w) d -> 1 d h w", h=math.isqrt(table.shape[1] - 1))
    grid = F.interpolate(grid, size, scale_factor, mode, align_corners=False)
    return torch.cat([table[:, :1], rearrange(grid, "1 d h w -> 1 (h w) d").to(table)], dim=1)
