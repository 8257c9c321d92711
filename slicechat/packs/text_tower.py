"""A frozen sentence encoder."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from slicechat.errors import NotDownloadedError

TEXT_TOWER = "sentence-transformers/all-MiniLM-L6-v2"


def load_text_tower(name: str = TEXT_TOWER) -> Callable[[str], Tensor]:
    """The mean of its last token states."""
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise NotDownloadedError(
            f"Could not download {name}. Check the name and the network connection."
        ) from error

    @cache
    @torch.no_grad()
    def embed(text: str) -> Tensor:
        inputs = tokenizer(text, return_tensors="pt", truncation=True, max_length=512)
        states: Tensor = model(**inputs).last_hidden_state
        return states[0].mean(dim=0)

    return embed
