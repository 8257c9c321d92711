"""Sizes and options of the networks. Importing this does not import torch."""

from dataclasses import dataclass
from typing import Literal

Quantization = Literal["nf4", "int4", "int8", "none"]


@dataclass(frozen=True)
class EncoderConfig:
    """Defaults are the released slide encoder's."""

    width: int = 768
    heads: int = 12
    stages: int = 6
    mambas_per_stage: int = 3
    states: int = 16
    conv_width: int = 4
    expand: int = 2
    mlp_ratio: float = 4.0
    qkv_bias: bool = True
    norm: Literal["layer", "rms"] = "layer"
    mamba_eps: float = 1e-5
    transformer_eps: float = 1e-6
    rope_theta: float = 150.0
    drop_path: float = 0.1
    keep: float = 0.2  # share of the tokens left after the last router, in training
    prunes: bool = True  # has routers and an attention pooler


@dataclass(frozen=True)
class DecoderConfig:
    """Defaults are those of Qwen2.5-VL-7B's language model."""

    vocabulary: int = 152064
    width: int = 3584
    mlp_width: int = 18944
    layers: int = 28
    heads: int = 28
    kv_heads: int = 4
    eps: float = 1e-6
    rope_theta: float = 1e6
    rope_sections: tuple[int, ...] = (16, 24, 24)  # frequencies that follow t, y and x
    rope_in_bfloat16: bool = True  # the released models were trained with rounded frequencies
    qkv_bias: bool = True
    tied_head: bool = False


@dataclass(frozen=True)
class ConchConfig:
    """Defaults are CONCH v1.5's."""

    width: int = 1024
    depth: int = 24
    heads: int = 16
    pool_width: int = 768
    pool_heads: int = 8


@dataclass(frozen=True)
class PromptConfig:
    system: str | None = "You are a helpful assistant."
    vision_markers: bool = True
