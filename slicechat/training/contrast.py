"""Stage 2: the routers and the pooler learn to match slides with their captions.

The few dozen slides of a small pack are too few for captions alone to steer the routers, so on
their regions the scores are also fitted to what the tissue map shows.
"""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slicechat.model.encoder import Encoding, SlideEncoder
from slicechat.slides.tiles import tissue_shares
from slicechat.training.autoencoding import encoder_inputs
from slicechat.training.processes import gather
from slicechat.training.regions import Region, draw_region
from slicechat.training.texts import caption

TEMPERATURE = 0.07
BATCH = 16
STEERING = 50


class CaptionContrast(nn.Module):
    def __init__(self, encoder: SlideEncoder, embed_text: Callable[[str], Tensor]) -> None:
        super().__init__()
        self.encoder, self.embed_text = encoder.requires_grad_(False), embed_text
        encoder.cropr.requires_grad_(True)
        encoder.pooler.requires_grad_(True)
        self.text_projection = nn.Linear(len(embed_text("")), encoder.config.width, bias=False)

    def vectors(self, encoding: Encoding) -> Tensor:
        """The pooled slide, then each router's summary."""
        summaries = (decision.summary for decision in encoding.decisions)
        return torch.stack([self.encoder.pooler(encoding.tokens), *summaries])

    def matching(self, vectors: list[Tensor], captions: list[str]) -> Tensor:
        """The paper's loss."""
        embedded = torch.stack([self.embed_text(text) for text in captions])
        texts = self.text_projection(embedded.to(self.text_projection.weight))
        return torch.stack([contrastive_loss(v, texts) for v in torch.stack(vectors, dim=1)]).sum()

    def loss(self, slides: list[Region], random: np.random.Generator) -> Tensor:
        device = self.text_projection.weight.device
        regions = [draw_region(slides, 60, 1000, random) for _ in range(BATCH)]
        encodings = [self.encoder(*encoder_inputs(region.features, device)) for region in regions]
        captions = [caption(region.features) for region in regions]
        matching = self.matching(list(map(self.vectors, encodings)), captions)
        errors = [  # variances, since an offset moves no window
            (decision.scores - worth.to(device)[decision.rows]).var(correction=0)
            for worth, encoding in zip(map(_worth, regions), encodings, strict=True)
            for decision in encoding.decisions
        ]
        return matching + STEERING * torch.stack(errors).mean()


def _worth(region: Region) -> Tensor:
    """Of keeping each tile: for epithelium and lymphoid tissue, and less for any dense nuclei."""
    features = region.features
    assert features.cellularity is not None
    is_wanted = features.holds("epithelium") | features.holds("lymphoid")
    wanted = is_wanted * tissue_shares(features.tiles, region.survey.tissue)
    return torch.tensor(3 * wanted + (features.cellularity / 20).clip(max=1)).float()


def contrastive_loss(
    slides: Tensor, texts: Tensor, temperature: float | Tensor = TEMPERATURE
) -> Tensor:
    """Over the pairs of all processes."""
    logits = F.normalize(gather(slides)) @ F.normalize(gather(texts)).T / temperature
    partners = torch.arange(len(logits), device=logits.device)
    return (F.cross_entropy(logits, partners) + F.cross_entropy(logits.T, partners)) / 2
