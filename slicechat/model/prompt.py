"""Token ids and positions of a conversation about one slide, in ChatML."""

from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor

from slicechat.errors import SlicechatError
from slicechat.model.config import PromptConfig


class Prompt:
    """The sequence is `before_slide`, the slide's tokens, then `after_slide`."""

    def __init__(self, tokenizer: Tokenizer, config: PromptConfig) -> None:
        # A marker typed into a question stays plain text.
        tokenizer.encode_special_tokens = True
        self.tokenizer, self.config = tokenizer, config
        self.start, self.stop = self._id("<|im_start|>"), self._id("<|im_end|>")

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: list[int]) -> str:
        # Token 0 is "!", with which the released models sometimes open.
        return str(self.tokenizer.decode(ids, skip_special_tokens=True)).lstrip("!")

    def before_slide(self) -> list[int]:
        ids = []
        if self.config.system is not None:
            ids = [self.start, *self.encode(f"system\n{self.config.system}"), *self._close()]
        return [*ids, self.start, *self.encode("user\n"), *self._marker("<|vision_start|>")]

    def after_slide(self, turns: Sequence[str]) -> list[int]:
        """`turns` alternate between user and assistant, and end with the user."""
        ids = [*self._marker("<|vision_end|>"), *self.encode(f"\n\n{turns[0]}"), *self._close()]
        for index, text in enumerate(turns[1:]):
            role = "user" if index % 2 else "assistant"
            ids += [self.start, *self.encode(f"{role}\n{text}"), *self._close()]
        return [*ids, self.start, *self.encode("assistant\n")]

    def _close(self) -> list[int]:
        return [self.stop, *self.encode("\n")]

    def _marker(self, name: str) -> list[int]:
        return [self._id(name)] if self.config.vision_markers else []

    def _id(self, name: str) -> int:
        if (token := self.tokenizer.token_to_id(name)) is None:
            raise SlicechatError(f"The language model's tokenizer lacks {name}.")
        return token


def text_positions(first: int, count: int) -> Tensor:
    return torch.arange(first, first + count)[:, None].expand(count, 3)


def prefix_positions(text_tokens: int, grid: Tensor) -> Tensor:
    """(t, y, x) of the text before the slide and of the slide's tokens.

    Later text resumes after the largest of these, not after the token count.
    """
    x, y = (grid - grid.min(dim=0).values).round().long().cpu().unbind(dim=1)
    slide = text_tokens + torch.stack([torch.zeros_like(x), y, x], dim=1)
    return torch.cat([text_positions(0, text_tokens), slide])
