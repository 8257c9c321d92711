"""Stage 2: the routers and the pooler learn to match regions with their captions."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slicechat.model.encoder import SlideEncoder
from slicechat.training.autoencoding import encoder_inputs
from slicechat.training.regions import Region, draw_region
from slicechat.training.texts import caption

TEMPERATURE = 0.07
BATCH = 16


class CaptionContrast(nn.Module):
    def __init__(self, encoder: SlideEncoder, embed_text: Callable[[str], Tensor]) -> None:
        super().__init__()
        self.encoder, self.embed_text = encoder.requires_grad_(False), embed_text
        encoder.cropr.requires_grad_(True)
        encoder.pooler.requires_grad_(True)
        self.text_projection = nn.Linear(len(embed_text("")), encoder.config.width, bias=False)

    def loss(self, slides: list[Region], random: np.random.Generator) -> Tensor:
        device = self.text_projection.weight.device
        regions = [draw_region(slides, 60, 600, random) for _ in range(BATCH)]
        captions = torch.stack([self.embed_text(caption(region.features)) for region in regions])
        texts = self.text_projection(captions.to(device))
        encodings = [self.encoder(*encoder_inputs(region, device)) for region in regions]
        vectors = [
            torch.stack([self.encoder.pooler(e.tokens), *(d.summary for d in e.decisions)])
            for e in encodings
        ]
        return torch.stack([contrastive_loss(v, texts) for v in torch.stack(vectors, dim=1)]).sum()


def contrastive_loss(slides: Tensor, texts: Tensor) -> Tensor:
    logits = F.normalize(slides) @ F.normalize(texts).T / TEMPERATURE
    partners = torch.arange(len(logits), device=logits.device)
    return (F.cross_entropy(logits, partners) + F.cross_entropy(logits.T, partners)) / 2


def load_text_tower(name: str) -> Callable[[str], Tensor]:
    """A frozen sentence encoder, mean-pooled."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()

    @cache
    @torch.no_grad()
    def embed(text: str) -> Tensor:
        states: Tensor = model(**tokenizer(text, return_tensors="pt")).last_hidden_state
        return states[0].mean(dim=0)

    return embed
