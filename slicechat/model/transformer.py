"""The slide encoder's transformer block, with learned 2-D rotary positions."""

import math

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from slicechat.model.config import EncoderConfig


def attend(q: Tensor, k: Tensor, v: Tensor, heads: int) -> Tensor:
    """Full multi-head attention on [tokens, width] or [batch, tokens, width]."""
    # Only with a batch dimension does PyTorch avoid building the [tokens, tokens] matrix.
    batches = (t if t.ndim == 3 else t[None] for t in (q, k, v))
    query, key, value = (rearrange(t, "b n (h d) -> b h n d", h=heads) for t in batches)
    return rearrange(
        F.scaled_dot_product_attention(query, key, value), "b h n d -> b n (h d)"
    ).view(q.shape)


class Mlp(nn.Module):
    def __init__(self, width: int, ratio: float, gelu: str) -> None:
        super().__init__()
        self.fc1 = nn.Linear(width, int(width * ratio))
        self.fc2 = nn.Linear(int(width * ratio), width)
        self.gelu = gelu  # "tanh" or "none"; the released models use both

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.fc2(F.gelu(self.fc1(x), approximate=self.gelu))
        return y


class MixedRope(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        quarter = config.width // config.heads // 4
        magnitudes = config.rope_theta ** (-torch.arange(quarter) / quarter)
        angles = torch.rand(config.heads, 1, 1) * 2 * math.pi + torch.tensor([[0], [math.pi / 2]])
        freqs = torch.stack([angles.cos(), angles.sin()]) * magnitudes  # [xy, heads, 2, quarter]
        self.freqs = nn.Parameter(freqs.flatten(1))

    def forward(self, x: Tensor, grid: Tensor) -> Tensor:
        """Rotate adjacent pairs of channels."""
        angles = grid[:, :1] * self.freqs[0] + grid[:, 1:] * self.freqs[1]
        cos, sin = angles.cos(), angles.sin()
        a, b = x[:, 0::2], x[:, 1::2]
        return torch.stack([a * cos - b * sin, a * sin + b * cos], dim=2).flatten(1)


class SelfAttention(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.q_proj, self.k_proj, self.v_proj = (
            nn.Linear(config.width, config.width, bias=config.qkv_bias) for _ in range(3)
        )
        self.out_proj = nn.Linear(config.width, config.width)
        self.rope_2d = MixedRope(config)

    def forward(self, x: Tensor, grid: Tensor) -> Tensor:
        q, k = self.rope_2d(self.q_proj(x), grid), self.rope_2d(self.k_proj(x), grid)
        y: Tensor = self.out_proj(attend(q, k, self.v_proj(x), self.heads))
        return y


class TransformerBlock(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.layer_norm1 = nn.LayerNorm(config.width, eps=config.transformer_eps)
        self.layer_norm2 = nn.LayerNorm(config.width, eps=config.transformer_eps)
        self.self_attn = SelfAttention(config)
        self.mlp = Mlp(config.width, config.mlp_ratio, gelu="tanh")

    def forward(self, x: Tensor, grid: Tensor) -> Tensor:
        x = x + self.self_attn(self.layer_norm1(x), grid)
        return torch.add(x, self.mlp(self.layer_norm2(x)))
