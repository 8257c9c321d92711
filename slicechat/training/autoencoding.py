"""Stage 1: the slide encoder learns to restore masked tiles."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from slicechat.analysis.pruning import grid_of
from slicechat.analysis.result import TileFeatures
from slicechat.model.config import EncoderConfig
from slicechat.model.encoder import SlideEncoder
from slicechat.training.regions import Region, draw_region

VISIBLE = 0.6
BATCH = 4


class MaskedAutoencoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        heads = max(1, config.heads * 2 // 3)
        width = config.width // config.heads * heads
        self.encoder = SlideEncoder(replace(config, prunes=False))
        self.decoder = SlideEncoder(
            EncoderConfig(width, heads, stages=2, drop_path=0.05, prunes=False)
        )
        self.decoder_embed = nn.Linear(config.width, width)
        self.mask_token = nn.Parameter(0.02 * torch.randn(width))
        self.decoder_pred = nn.Linear(width, config.width)
        self.encoder.initialize()
        self.decoder.initialize()

    def forward(self, features: Tensor, grid: Tensor) -> Tensor:
        """The squared error of each masked tile."""
        shuffled = torch.randperm(len(features), device=features.device)
        visible = shuffled[: max(1, int(VISIBLE * len(features)))]
        encoded = self.encoder(features[visible], grid[visible])
        tokens = self.mask_token.repeat(len(features), 1)
        tokens[visible[encoded.rows]] = self.decoder_embed(encoded.tokens)
        decoded = self.decoder(tokens, grid)
        errors: Tensor = (self.decoder_pred(decoded.tokens) - features[decoded.rows]).square()
        return errors[~torch.isin(decoded.rows, visible)].mean(dim=1)

    def loss(self, slides: list[Region], random: np.random.Generator) -> Tensor:
        regions = [draw_region(slides, 100, 1000, random) for _ in range(BATCH)]
        device = self.mask_token.device
        return torch.cat(
            [self(*encoder_inputs(region.features, device)) for region in regions]
        ).mean()


def encoder_inputs(features: TileFeatures, device: torch.device) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(features.features).to(device), grid_of(features, "tiles").to(device)
