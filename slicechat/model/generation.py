"""Greedy decoding behind a slide whose keys and values are computed once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from slicechat.model.decoder import Decoder, LayerCache
from slicechat.model.prompt import Prompt, prefix_positions, text_positions
from slicechat.progress import Progress, silent

PREFILL_CHUNK = 1024  # bounds the activations, and lets a long prefill report progress
LONGEST_MATCH = 6
GUESSED_TOKENS = 11  # checked in one step, which reads the weights once for them all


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

    def generate(
        self, turns: Sequence[str], max_new_tokens: int, likely: Sequence[str] = ()
    ) -> Iterator[int]:
        """Yield token ids, the stop token included. Where the reply follows one of the `likely`
        texts, it comes sooner; it is the same reply."""
        prompt = self.model.prompt
        ids, sources = prompt.after_slide(turns), [prompt.encode(text) for text in likely]
        start = len(ids)
        while (left := start + max_new_tokens - len(ids)) > 0:
            guesses = _continuation(ids[start:], sources)[: min(GUESSED_TOKENS, left - 1)]
            chosen = self._logits([*ids, *guesses], 1 + len(guesses)).argmax(dim=1).tolist()
            for token, guess in zip(chosen, [*guesses, None], strict=True):
                ids.append(token)
                yield token
                if token == prompt.stop:
                    return
                if token != guess:
                    break

    def next_logits(self, ids: list[int]) -> Tensor:
        """Logits of the token that follows the slide and `ids`."""
        return self._logits(ids, 1)[0]

    @torch.inference_mode()
    def _logits(self, ids: list[int], count: int) -> Tensor:
        """[count, vocabulary], after each of the last `count` ids."""
        pairs = list(zip(self.cached_ids, ids[:-count], strict=False))
        shared = next((i for i, (old, new) in enumerate(pairs) if old != new), len(pairs))
        del self.cached_ids[shared:]
        for layer in self.cache:
            layer.length = self.prefix_length + shared
        positions = text_positions(self.first_position + shared, len(ids) - shared)
        hidden = self._prefill(self.model.decoder.embed(ids[shared:]), positions, silent)
        self.cached_ids = list(ids)
        logits: Tensor = self.model.decoder.lm_head(hidden[-count:])
        return logits

    def _prefill(self, embeddings: Tensor, positions: Tensor, progress: Progress) -> Tensor:
        """The hidden states of the last chunk. Chunks are of equal length, so it is never short."""
        chunks, done = math.ceil(len(embeddings) / PREFILL_CHUNK), 0
        for x, at in zip(*(t.tensor_split(chunks) for t in (embeddings, positions)), strict=True):
            progress("Reading the slide tokens", done, len(embeddings))
            hidden: Tensor = self.model.decoder(x, at, self.cache)
            done += len(x)
        return hidden


def _continuation(reply: list[int], sources: list[list[int]]) -> list[int]:
    """What follows the longest match of the reply's end in a source."""
    if not reply:
        return sources[0] if sources else []
    for length in range(min(len(reply), LONGEST_MATCH), 0, -1):
        for source in sources:
            for end in range(length, len(source)):
                if source[end - length : end] == reply[-length:]:
                    return source[end:]
    return []
