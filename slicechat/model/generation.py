"""Greedy decoding behind a slide whose keys and values are computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from slicechat.model.decoder import Decoder, LayerCache
from slicechat.model.prompt import Prompt, prefix_positions, text_positions
from slicechat.progress import Progress, silent

PREFILL_CHUNK = 512  # bounds the activations, and lets a long prefill report progress


@dataclass(frozen=True)
class LanguageModel:
    projector: nn.Module
    decoder: Decoder
    prompt: Prompt

    def embed_prefix(self, tokens: Tensor, grid: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and positions of everything up to the slide's last token."""
        text = self.decoder.embed(self.prompt.before_slide())
        slide = self.projector(tokens.to(text))
        return torch.cat([text, slide]), prefix_positions(len(text), grid)


class SlideContext:
    """A language model that has read one slide. Text after the slide is cached too, and reused
    for as long as the next prompt starts the same way."""

    @torch.inference_mode()
    def __init__(
        self, model: LanguageModel, tokens: Tensor, grid: Tensor, progress: Progress = silent
    ) -> None:
        self.model = model
        self.cache = [LayerCache() for _ in model.decoder.layers]
        embeddings, positions = model.embed_prefix(tokens, grid)
        self._prefill(embeddings, positions, progress)
        self.prefix_length, self.first_position = len(positions), int(positions.max()) + 1
        self.cached_ids: list[int] = []
        self.chances: dict[tuple[str, str], list[float]] = {}  # of multiple choices already scored

    def generate(self, turns: Sequence[str], max_new_tokens: int) -> Iterator[int]:
        """Yield token ids, the stop token included."""
        ids = self.model.prompt.after_slide(turns)
        for _ in range(max_new_tokens):
            ids.append(int(self.next_logits(ids).argmax()))
            yield ids[-1]
            if ids[-1] == self.model.prompt.stop:
                return

    @torch.inference_mode()
    def next_logits(self, ids: list[int]) -> Tensor:
        """Logits of the token that follows the slide and `ids`."""
        pairs = list(zip(self.cached_ids, ids[:-1], strict=False))
        shared = next((i for i, (old, new) in enumerate(pairs) if old != new), len(pairs))
        del self.cached_ids[shared:]
        for layer in self.cache:
            layer.length = self.prefix_length + shared
        positions = text_positions(self.first_position + shared, len(ids) - shared)
        hidden = self._prefill(self.model.decoder.embed(ids[shared:]), positions, silent)
        self.cached_ids = list(ids)
        logits: Tensor = self.model.decoder.lm_head(hidden[-1:])[0]
        return logits

    def _prefill(self, embeddings: Tensor, positions: Tensor, progress: Progress) -> Tensor:
        for start in range(0, len(embeddings), PREFILL_CHUNK):
            progress("Reading the slide tokens", start, len(embeddings))
            chunk = slice(start, start + PREFILL_CHUNK)
            hidden: Tensor = self.model.decoder(embeddings[chunk], positions[chunk], self.cache)
        return hidden
