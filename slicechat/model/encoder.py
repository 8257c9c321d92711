"""The slide encoder: stages of Mamba and transformer blocks, pruned along a Hilbert curve."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from slicechat.model.config import EncoderConfig
from slicechat.model.mamba import MambaBlock, make_norm
from slicechat.model.ordering import hilbert_order, keep_counts, lowest_window, raster_order
from slicechat.model.pooling import AttentionPooler, Router
from slicechat.model.scan import Scan, fastest_scan
from slicechat.model.transformer import TransformerBlock
from slicechat.progress import Progress, silent


@dataclass(frozen=True)
class Decision:
    """What one router saw and did."""

    rows: Tensor  # input rows of its tokens, along the curve
    scores: Tensor  # in the same order
    window: slice  # the part it dropped
    summary: Tensor


@dataclass(frozen=True)
class Encoding:
    tokens: Tensor  # [kept, width], in raster order
    rows: Tensor  # their input rows
    decisions: list[Decision]


class SlideEncoder(nn.Module):
    def __init__(self, config: EncoderConfig, scan: Scan = fastest_scan) -> None:
        super().__init__()
        self.config = config
        per_stage, mambas = config.mambas_per_stage, config.stages * config.mambas_per_stage
        rates = [config.drop_path * i / max(1, mambas - 1) for i in range(mambas)]
        self.layers = nn.ModuleList(
            MambaBlock(config, rate if (i + 1) % per_stage else 0, scan)
            for i, rate in enumerate(rates)
        )
        self.hybrid_blocks = nn.ModuleList(TransformerBlock(config) for _ in range(config.stages))
        self.norm_f = make_norm(config)
        self.routers = [Router(config) for _ in range(config.stages - 1) if config.prunes]
        self.cropr = nn.ModuleList(nn.ModuleDict({"cross_attn": r}) for r in self.routers)
        if config.prunes:
            self.pooler = AttentionPooler(config)

    def forward(
        self,
        features: Tensor,
        grid: Tensor,
        keep: float | None = None,
        along_hilbert: bool = True,
        progress: Progress = silent,
    ) -> Encoding:
        """Encode one slide: features [N, width] at grid coordinates [N, 2], in any order."""
        config = self.config
        rows = raster_order(grid)
        x = features[rows]
        counts = keep_counts(len(x), keep or config.keep, max(1, len(self.routers)))
        decisions = []
        for stage, transformer in enumerate(self.hybrid_blocks):
            first = stage * config.mambas_per_stage
            for index in range(first, first + config.mambas_per_stage):
                progress("Pruning", index, len(self.layers))
                x = self.layers[index](x)
            x = transformer(x, grid[rows])
            if stage < len(self.routers):
                in_raster = torch.arange(len(x), device=x.device)
                curve = hilbert_order(grid[rows]) if along_hilbert else in_raster
                router = self.routers[stage]
                scores = router(x.detach())
                length = len(x) - counts[stage + 1]
                start = lowest_window(scores[curve], length)
                summary = router.summarize(x.detach(), scores)
                window = slice(start, start + length)
                decisions.append(Decision(rows[curve], scores[curve], window, summary))
                kept = torch.cat([curve[:start], curve[start + length :]]).sort().values
                x, rows = x[kept], rows[kept]
        return Encoding(self.norm_f(x), rows, decisions)

    @torch.no_grad()
    def initialize(self) -> None:
        """Draw the starting weights that differ from PyTorch's defaults."""
        for name, module in self.named_modules():
            if not isinstance(module, nn.Linear) or "dt_proj" in name:
                continue
            if name.endswith(("out_proj", "fc2")):
                module.weight /= math.sqrt(len(self.layers))
            elif name.startswith("hybrid_blocks"):
                nn.init.trunc_normal_(module.weight, std=0.02)
            if module.bias is not None:
                module.bias.zero_()


def make_projector(slide_width: int, text_width: int) -> nn.Sequential:
    """Maps slide tokens into the language model's embedding space."""
    return nn.Sequential(
        nn.Linear(slide_width, text_width), nn.GELU("tanh"), nn.Linear(text_width, text_width)
    )
