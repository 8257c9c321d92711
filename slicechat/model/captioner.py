"""A contrastive captioner: a specimen's tiles and its report in one space, and one from the other.

The text side is any causal language model of transformers. The lower half of its layers reads text
alone, and gives the report's embedding; each layer of the upper half first attends to the tiles.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slicechat.model.bag_encoders import (
    Attention,
    Bags,
    DistanceTransformer,
    Perceiver,
    padding_bias,
)
from slicechat.model.captioner_config import CaptionerConfig

COLDEST = 0.01  # the temperature's floor
OPENING = 2  # the tokens before every text


@dataclass(frozen=True)
class Encoded:
    whole: Tensor  # [bags, width]
    tokens: Tensor  # [bags, tokens, width]
    is_token: Tensor


class Captioner(nn.Module):
    tile_mean: Tensor
    tile_spread: Tensor

    def __init__(self, config: CaptionerConfig, tile_width: int, language: Any) -> None:
        super().__init__()
        self.config, self.language = config, language
        width, heads = language.config.hidden_size, language.config.num_attention_heads
        self.register_buffer("tile_mean", torch.zeros(tile_width))
        self.register_buffer("tile_spread", torch.ones(tile_width))
        kind = Perceiver if config.encoder == "perceiver" else DistanceTransformer
        self.encoder, self.norm = kind(config, tile_width), nn.LayerNorm(config.width)
        self.slide_projection = nn.Linear(config.width, width)
        self.text_query = nn.Parameter(torch.randn(1, 1, width))
        self.text_norm, self.text_pooler = nn.LayerNorm(width), Attention(width, heads)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(0.07)))
        readers = [Attention(width, heads, config.width) for _ in upper_layers(language)]
        for reader in readers:  # so that a pretrained model begins as it was
            nn.init.zeros_(reader.out.weight)
            nn.init.zeros_(reader.out.bias)
        self.readers = nn.ModuleList(readers)
        if config.classes:
            self.grader = nn.Linear(config.width, len(config.classes))
            self.grade_tokens = nn.Parameter(torch.zeros(len(config.classes), width))

    @property
    def temperature(self) -> Tensor:
        return self.log_temperature.exp().clamp(min=COLDEST)

    def encode(self, bags: Bags, seen: list[Tensor] | None = None) -> Encoded:
        features = (bags.features - self.tile_mean) / self.tile_spread
        tokens, is_token = self.encoder(Bags(features, bags.places, bags.is_tile), seen)
        tokens = self.norm(tokens)
        return Encoded(tokens[:, 0], tokens[:, 1:], is_token[:, 1:])

    def encode_all(self, features: Tensor, places: Tensor) -> tuple[Encoded, Tensor]:
        """One specimen of any size, and the attention on each tile. A large one is dealt into bags
        like those of training, so every tile is read and the cost stays linear."""
        count = math.ceil(len(features) / self.config.bag_tiles)
        order = torch.randperm(len(features), generator=torch.Generator().manual_seed(0))
        parts, attention = [], torch.empty_like(features[:, 0])
        for rows in order.to(features.device).tensor_split(count):
            seen: list[Tensor] = []
            is_tile = torch.ones_like(rows, dtype=torch.bool)[None]
            parts.append(self.encode(Bags(features[rows][None], places[rows][None], is_tile), seen))
            attention[rows] = self.encoder.on_tiles(seen)[0] * len(rows) / len(features)
        whole = torch.stack([part.whole for part in parts]).mean(dim=0)
        tokens = torch.cat([part.tokens for part in parts], dim=1)
        return Encoded(whole, tokens, torch.cat([p.is_token for p in parts], dim=1)), attention

    def read(
        self, ids: Tensor, is_text: Tensor, slides: Encoded | None, grades: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The texts' embeddings, and the logits after each token. Padding is on the right."""
        lower: list[Tensor] = []
        middle = upper_layers(self.language)[0]
        with (
            middle.register_forward_pre_hook(lambda _, inputs: lower.append(inputs[0])),
            self._looking_at(slides, grades),
        ):
            logits = self.language(ids, use_cache=False).logits
        memory = self.text_pooler.memory(self.text_norm(lower[0]))
        query = self.text_query.expand(len(ids), -1, -1)
        return self.text_pooler(query, memory, padding_bias(is_text))[:, 0], logits

    def write(self, slide: Encoded, opening: list[int], end: int) -> list[int]:
        """Greedily, and after the grade. The last token is `end`, unless the limit came first."""
        grade = self.grader(slide.whole).argmax(dim=1) if self.config.classes else None
        prompt = torch.tensor([opening], device=slide.whole.device)
        with self._looking_at(slide, grade):
            ids = self.language.generate(
                prompt,
                attention_mask=torch.ones_like(prompt),
                do_sample=False,
                max_new_tokens=self.config.max_tokens,
                eos_token_id=end,
                pad_token_id=end,
            )
        return list(ids[0, OPENING:].tolist())

    def caption_loss(
        self, slides: Encoded, texts: Sequence[Tensor], grades: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The texts' embeddings, and the summed loss of their tokens."""
        ids, is_text = padded(texts)
        embeddings, logits = self.read(ids, is_text, slides, grades)
        asked, predicted = is_text[:, OPENING:], logits[:, OPENING - 1 : -1]
        loss = F.cross_entropy(predicted[asked], ids[:, OPENING:][asked], reduction="sum")
        return embeddings, loss

    @contextmanager
    def _looking_at(self, slides: Encoded | None, grades: Tensor | None) -> Iterator[None]:
        def look(reader: Any, memory: Tensor, _: nn.Module, inputs: tuple[Any, ...]) -> Any:
            assert slides is not None
            x = inputs[0] if grades is None else inputs[0] + self.grade_tokens[grades, None]
            return (x + reader(x, memory, padding_bias(slides.is_token)), *inputs[1:])

        with ExitStack() as hooks:
            reader: Any
            for layer, reader in zip(upper_layers(self.language), self.readers, strict=True):
                if slides is not None:
                    hook = partial(look, reader, reader.memory(slides.tokens))
                    hooks.enter_context(layer.register_forward_pre_hook(hook))
            yield


def layers_of(language: Any) -> list[nn.Module]:
    lists = (module for module in language.modules() if isinstance(module, nn.ModuleList))
    return list(next(x for x in lists if len(x) == language.config.num_hidden_layers))


def upper_layers(language: Any) -> list[nn.Module]:
    return layers_of(language)[language.config.num_hidden_layers // 2 :]


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """One batch, and where it is not padding."""
    batch = nn.utils.rnn.pad_sequence(list(rows), batch_first=True)
    lengths = torch.tensor([len(row) for row in rows], device=batch.device)
    return batch, torch.arange(batch.shape[1], device=batch.device) < lengths[:, None]
