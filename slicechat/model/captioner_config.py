"""The sizes of a captioner. It has a file of its own so that manifests need no torch."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CaptionerConfig:
    encoder: Literal["perceiver", "distance"]
    width: int = 96
    heads: int = 4
    layers: int = 2  # of self-attention
    mlp_width: int = 256
    bag_tiles: int = 1024  # the most that are encoded together
    latents: int = 16  # the Perceiver's
    rounds: int = 2
    dropout: float = 0.1
    max_tokens: int = 256  # of a report
    classes: tuple[str, ...] = ()  # what the grade token chooses from; none without one
