"""A SLICEChat run's YAML files. An option that is not implemented here is refused by name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from slicechat.errors import SlicechatError
from slicechat.model.config import EncoderConfig, PromptConfig

ARGS, ENCODER_SETTINGS = "args.yaml", "model_cfg.yaml"
# Option → its value when absent, and the only value that is implemented.
RUN_OPTIONS = {
    "model.modality": ("slide", "slide"),
    "model.mllm_args.encoder_type": (None, "hybrid"),
    "model.mllm_args.projector_type": (None, "mlp_gelu"),
    "model.mllm_args.qwen2_5_vl_mrope.enabled": (False, True),
    "model.mllm_args.qwen2_5_vl_mrope.load_visual_tower": (False, False),
    "train_args.use_lora": (False, False),
}
ENCODER_OPTIONS = {
    "biscan": (True, True),
    "normalize_output": (True, True),
    "hybrid_vit_config.hidden_act": ("gelu_pytorch_tanh", "gelu_pytorch_tanh"),
    "pos_embed": ("rope_2d", "rope_2d"),
    "rope_2d_mixed": (True, True),
    "pooler": ("average", "attention"),
    "normalize_image_patches": (False, False),
    "token_compression": (None, "cropr"),
    "cropr_after_last_block": (False, False),
    "cropr_cfg.num_queries": (1, 1),
    "cropr_cfg.num_heads": (16, 1),
    "cropr_cfg.pre_attn_norm": (False, False),
    "cropr_cfg.q_proj": (False, False),
    "cropr_cfg.k_proj": (False, True),
    "cropr_cfg.v_proj": (False, True),
    "cropr_cfg.mlp": (True, True),
}


@dataclass(frozen=True)
class RunSettings:
    base_model: str  # a Hub repository, or a folder relative to the run
    encoder: EncoderConfig
    prompt: PromptConfig


def read_run_settings(run: Path, warn: Callable[[str], None]) -> RunSettings:
    if not (run / ARGS).is_file():
        raise SlicechatError(f"{run} is not a run's folder: it has no {ARGS}.")
    args = _read_yaml(run / ARGS)
    _check(args, RUN_OPTIONS, ARGS)
    base_model = _option(args, "model.llm_name_or_path")
    if not base_model:
        raise SlicechatError(f"{ARGS} does not give model.llm_name_or_path.")
    system = _option(args, "data.dataset_args.system_prompt")
    if not system and not _option(args, "data.preprocessor_args.remove_system_prompt"):
        system = PromptConfig().system
    markers = _option(args, "data.preprocessor_args.use_image_start_end_tokens", True)
    path = _encoder_file(run, str(_option(args, "model.mllm_args.encoder_kwargs.path", "")))
    if path is None:
        warn(f"The run has no {ENCODER_SETTINGS}, so the paper's encoder settings are assumed.")
    encoder = _encoder_config(path) if path else EncoderConfig()
    return RunSettings(str(base_model), encoder, PromptConfig(system, bool(markers)))


def _encoder_file(run: Path, named: str) -> Path | None:
    path = run / named
    if path.suffix in (".pt", ".pth"):
        path = path.parent.parent / ENCODER_SETTINGS
    inside = path.is_file() and path.resolve().is_relative_to(run.resolve())
    fallback = next(iter(sorted(run.rglob(ENCODER_SETTINGS))), None)
    return path if inside or (path.is_file() and fallback is None) else fallback


def _encoder_config(path: Path) -> EncoderConfig:
    document = _read_yaml(path)
    settings = document.get("vision_cfg") or document.get("encoder_config") or {}
    _check(settings, ENCODER_OPTIONS, path.name)
    structure = str(settings.get("block_structure"))
    if not re.fullmatch("M+T", structure):
        raise SlicechatError(f"{path.name}: block_structure = {structure} is not implemented.")
    try:  # PyYAML reads 1e-5 as a string, hence the conversions
        return EncoderConfig(
            width=int(settings.get("encoder_embed_dim", 768)),
            heads=int(_option(settings, "hybrid_vit_config.num_attention_heads", 12)),
            stages=int(settings["num_blocks"]),
            mambas_per_stage=len(structure) - 1,
            states=int(settings.get("d_state", 16)),
            conv_width=int(settings.get("d_conv", 4)),
            expand=int(settings.get("expand", 2)),
            mlp_ratio=float(_option(settings, "hybrid_vit_config.mlp_ratio", 4)),
            qkv_bias=bool(_option(settings, "hybrid_vit_config.qkv_bias", False)),
            mamba_eps=float(settings.get("layernorm_eps", 1e-5)),
            transformer_eps=float(_option(settings, "hybrid_vit_config.layer_norm_eps", 1e-6)),
            keep=round(1 - float(settings["pruning_rate"]), 12),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise SlicechatError(f"{path.name} has a missing or bad setting ({error}).") from error


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(path.read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise SlicechatError(f"{path} is not a YAML file of settings ({error}).") from error


def _option(settings: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return default if settings is None else settings


def _check(settings: dict[str, Any], options: dict[str, Any], source: str) -> None:
    for path, (default, implemented) in options.items():
        if (value := _option(settings, path, default)) != implemented:
            raise SlicechatError(
                f"{source}: {path} = {value} is not implemented; only {implemented} is."
            )
