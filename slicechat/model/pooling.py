"""Single-query attention: the routers that score tokens, and the final pooler."""

import torch
from torch import Tensor, nn

from slicechat.model.config import EncoderConfig
from slicechat.model.transformer import Mlp, attend


class Router(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.scale = config.width**-0.5
        self.queries = nn.Parameter(torch.randn(1, 1, config.width) * self.scale)
        self.k = nn.Linear(config.width, config.width, bias=False)
        self.v = nn.Linear(config.width, config.width, bias=False)
        self.mlp_norm = nn.LayerNorm(config.width, eps=1e-6)
        self.mlp = Mlp(config.width, config.mlp_ratio, gelu="none")

    def forward(self, x: Tensor) -> Tensor:
        """A score per token. The query goes through `k` once, instead of every token."""
        scores: Tensor = x @ (self.queries[0, 0] @ self.k.weight) * self.scale
        return scores

    def summarize(self, x: Tensor, scores: Tensor) -> Tensor:
        """The vector through which the router is trained."""
        pooled: Tensor = self.v(scores.softmax(dim=0) @ x)
        return pooled.add(self.mlp(self.mlp_norm(pooled)))


class AttentionPooler(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.probe = nn.Parameter(torch.randn(1, 1, config.width))
        self.q_proj, self.k_proj, self.v_proj = (
            nn.Linear(config.width, config.width) for _ in range(3)
        )
        self.layernorm = nn.LayerNorm(config.width, eps=1e-6)
        self.mlp = Mlp(config.width, config.mlp_ratio, gelu="tanh")

    def forward(self, x: Tensor) -> Tensor:
        pooled = attend(self.q_proj(self.probe[0]), self.k_proj(x), self.v_proj(x), self.heads)[0]
        return pooled.add(self.mlp(self.layernorm(pooled)))
