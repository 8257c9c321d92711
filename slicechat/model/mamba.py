"""The bidirectional Mamba block. Attribute names are the released checkpoints' keys."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slicechat.model.config import EncoderConfig
from slicechat.model.scan import Scan, fastest_scan


def make_norm(config: EncoderConfig) -> nn.Module:
    norm = nn.LayerNorm if config.norm == "layer" else nn.RMSNorm
    return norm(config.width, eps=config.mamba_eps)


class MambaMixer(nn.Module):
    def __init__(self, config: EncoderConfig, scan: Scan) -> None:
        super().__init__()
        inner, self.rank = config.expand * config.width, math.ceil(config.width / 16)
        self.states, self.scan = config.states, scan
        self.in_proj = nn.Linear(config.width, 2 * inner, bias=False)
        self.out_proj = nn.Linear(inner, config.width, bias=False)
        self.conv1d, self.conv1d_b = (
            nn.Conv1d(inner, inner, config.conv_width, groups=inner) for _ in range(2)
        )
        self.x_proj, self.x_proj_b = (
            nn.Linear(inner, self.rank + 2 * config.states, bias=False) for _ in range(2)
        )
        self.dt_proj, self.dt_proj_b = (_delta_projection(self.rank, inner) for _ in range(2))
        self.A_log, self.A_b_log = (
            nn.Parameter(torch.arange(1.0, config.states + 1).log().repeat(inner, 1))
            for _ in range(2)
        )
        self.D, self.D_b = (nn.Parameter(torch.ones(inner)) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        # The two halves are made apart, so that a long slide never holds both at once.
        to_u, to_gate = self.in_proj.weight.chunk(2)
        u = F.linear(x, to_u)
        y = self.direction(u, reverse=False) + self.direction(u, reverse=True)
        mixed: Tensor = self.out_proj(y * F.silu(F.linear(x, to_gate)))
        return mixed / 2

    def direction(self, u: Tensor, reverse: bool) -> Tensor:
        conv, x_proj, dt_proj, A_log, D = (
            (self.conv1d_b, self.x_proj_b, self.dt_proj_b, self.A_b_log, self.D_b)
            if reverse
            else (self.conv1d, self.x_proj, self.dt_proj, self.A_log, self.D)
        )
        c = F.silu(_causal_conv(u, conv, reverse))
        r, B, C = x_proj(c).split([self.rank, self.states, self.states], dim=1)
        y = self.scan(c, F.softplus(dt_proj(r)), -A_log.exp(), B, C, reverse)
        return torch.addcmul(y, c, D)


class MambaBlock(nn.Module):
    def __init__(
        self, config: EncoderConfig, drop_path: float = 0, scan: Scan = fastest_scan
    ) -> None:
        super().__init__()
        self.norm = make_norm(config)
        self.mixer = MambaMixer(config, scan)
        self.drop_path = drop_path

    def forward(self, x: Tensor) -> Tensor:
        dropping = self.drop_path if self.training else 0
        if dropping and torch.rand(()) < dropping:
            return x
        return torch.add(x, self.mixer(self.norm(x)), alpha=1 / (1 - dropping))


def _causal_conv(u: Tensor, conv: nn.Conv1d, reverse: bool) -> Tensor:
    """Shifted sums over [tokens, channels]: nn.Conv1d would need two transposes and a flip."""
    assert conv.bias is not None
    taps = conv.weight[:, 0].T.flip(0).contiguous()  # [lag, channels]
    out = torch.addcmul(conv.bias, u, taps[0])
    for lag in range(1, len(taps)):
        later, earlier = slice(lag, None), slice(None, -lag)
        target, source = (earlier, later) if reverse else (later, earlier)
        out[target].addcmul_(u[source], taps[lag])
    return out


def _delta_projection(rank: int, inner: int) -> nn.Linear:
    projection = nn.Linear(rank, inner)
    delta = torch.empty(inner).uniform_(math.log(1e-3), math.log(0.1)).exp()
    with torch.no_grad():
        projection.bias.copy_(delta.expm1().log())  # the inverse of softplus
    return projection
