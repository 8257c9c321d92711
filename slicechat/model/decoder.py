"""The language model: Qwen2.5-VL's text decoder, of which Llama-style models are a special case.

One sequence at a time. Attribute names are the checkpoints' keys, and every nn.Linear may be
swapped for a quantized or adapted one.
"""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from slicechat.model.config import DecoderConfig


class LayerCache:
    """Keys and values of one layer, [kv_heads, tokens, head_width], grown in steps."""

    GROWTH = 1024

    def __init__(self) -> None:
        self.store: Tensor | None = None
        self.length = 0

    def extend(self, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        start, end = self.length, self.length + k.shape[1]
        if self.store is None or end > self.store.shape[2]:
            larger = k.new_empty(2, k.shape[0], end + self.GROWTH, k.shape[2])
            if self.store is not None:
                larger[:, :, :start] = self.store[:, :, :start]
            self.store = larger
        self.store[0, :, start:end], self.store[1, :, start:end] = k, v
        self.length = end
        return self.store[0, :, :end], self.store[1, :, :end]


class Attention(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.head_width = config.width // config.heads
        kv_width = config.kv_heads * self.head_width
        self.q_proj = nn.Linear(config.width, config.width, bias=config.qkv_bias)
        self.k_proj = nn.Linear(config.width, kv_width, bias=config.qkv_bias)
        self.v_proj = nn.Linear(config.width, kv_width, bias=config.qkv_bias)
        self.o_proj = nn.Linear(config.width, config.width, bias=False)

    def forward(
        self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor | None, cache: LayerCache | None
    ) -> Tensor:
        q, k, v = (
            projection(x).view(len(x), -1, self.head_width).transpose(0, 1)
            for projection in (self.q_proj, self.k_proj, self.v_proj)
        )
        q, k = _rotate(q, cos, sin), _rotate(k, cos, sin)
        if cache is not None:
            k, v = cache.extend(k, v)
        # With a mask, CUDA has no memory-saving kernel for grouped heads.
        if mask is not None and q.is_cuda:
            k, v = (t.repeat_interleave(len(q) // len(t), dim=0) for t in (k, v))
        y = F.scaled_dot_product_attention(q[None], k[None], v[None], mask, enable_gqa=True)
        out: Tensor = self.o_proj(rearrange(y, "1 h n d -> n (h d)"))
        return out


class FeedForward(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(config.width, config.mlp_width, bias=False)
        self.up_proj = nn.Linear(config.width, config.mlp_width, bias=False)
        self.down_proj = nn.Linear(config.mlp_width, config.width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.down_proj(F.silu(self.gate_proj(x)) * self.up_proj(x))
        return y


class DecoderLayer(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.input_layernorm = nn.RMSNorm(config.width, eps=config.eps)
        self.post_attention_layernorm = nn.RMSNorm(config.width, eps=config.eps)
        self.self_attn = Attention(config)
        self.mlp = FeedForward(config)

    def forward(
        self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor | None, cache: LayerCache | None
    ) -> Tensor:
        x = x + self.self_attn(self.input_layernorm(x), cos, sin, mask, cache)
        return torch.add(x, self.mlp(self.post_attention_layernorm(x)))


class Decoder(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config = config
        # Always loaded, never drawn at random.
        table = torch.empty(config.vocabulary, config.width)
        self.embed_tokens = nn.Embedding.from_pretrained(table)
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.layers))
        self.norm = nn.RMSNorm(config.width, eps=config.eps)
        self.lm_head = nn.Linear(config.width, config.vocabulary, bias=False)

    def embed(self, ids: list[int]) -> Tensor:
        """The table may stay on the CPU, in its stored precision: only a few rows are read."""
        rows = torch.tensor(ids, dtype=torch.long, device=self.embed_tokens.weight.device)
        embedded: Tensor = self.embed_tokens.weight[rows]
        return embedded.to(self.norm.weight)

    def forward(
        self,
        x: Tensor,
        positions: Tensor,
        cache: list[LayerCache] | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        """Hidden states of embeddings [n, width] at (t, y, x) [n, 3]; causal by default."""
        if mask is None and len(x) > 1:
            seen = cache[0].length if cache else 0
            mask = torch.ones(len(x), seen + len(x), dtype=torch.bool, device=x.device).tril(seen)
        cos, sin = (part.to(x) for part in self.rotation(positions))
        for index, layer in enumerate(self.layers):
            x = layer(x, cos, sin, mask, cache[index] if cache else None)
        hidden: Tensor = self.norm(x)
        return hidden

    def rotation(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        config = self.config
        pairs = sum(config.rope_sections)
        frequencies = 1 / config.rope_theta ** (torch.arange(pairs) / pairs)
        if config.rope_in_bfloat16:
            frequencies = frequencies.bfloat16().float()
        axes = torch.arange(3).repeat_interleave(torch.tensor(config.rope_sections))
        angles = positions[:, axes] * frequencies
        return angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], dim=1)


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Channel i pairs with i + half; `sin` carries the sign."""
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, dims=-1), sin)
