"""The published language model on which a pack's adapter sits."""

from pathlib import Path
from typing import Any

from slicechat.errors import NotDownloadedError, SlicechatError
from slicechat.model.config import DecoderConfig
from slicechat.packs.manifest import LanguageModelPart, Pack

TOKENIZER = "tokenizer.json"


def language_files(pack: Pack, download: bool = False) -> list[Path]:
    """The tokenizer, then the decoder's weights. The network is used only for a missing file."""
    part = language_part(pack)
    names = [TOKENIZER, *part.files]
    if part.repository is None:
        return [pack.folder / name for name in names]
    return [hub_file(part.repository, name, part.revision, download) for name in names]


def language_part(pack: Pack) -> LanguageModelPart:
    if pack.language_model is None:
        raise NotDownloadedError(f"The pack {pack.name} has no language model.")
    return pack.language_model


def has_language_model(pack: Pack) -> bool:
    try:
        language_files(pack)
    except NotDownloadedError:
        return False
    return True


def hub_file(
    repository: str, name: str, revision: str | None = None, download: bool = True
) -> Path:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    if not download:
        raise NotDownloadedError(
            f"{repository} is not on this machine. Get it with: slicechat models pull lite"
        )
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except (OSError, ValueError) as error:
        raise NotDownloadedError(
            f"Could not download {name} of {repository} ({type(error).__name__}). "
            "Check the name and the network connection; a gated model needs `hf auth login`."
        ) from error


def decoder_config(settings: dict[str, Any]) -> DecoderConfig:
    """Read the config.json of Qwen2.5-VL or of a Llama-style model."""
    kind = settings.get("model_type")
    settings = settings | settings.get("text_config", {})
    rope = settings.get("rope_scaling") or settings.get("rope_parameters") or {}
    plain_rope = rope.get("rope_type", rope.get("type", "default")) in ("default", "mrope")
    if kind not in ("qwen2_5_vl", "llama") or not plain_rope or settings.get("use_sliding_window"):
        raise SlicechatError(
            f"This {kind} language model is not supported: only Qwen2.5-VL and Llama-style "
            "models without scaled positions or sliding windows are."
        )
    pairs = settings["hidden_size"] // settings["num_attention_heads"] // 2
    spatial = pairs * 3 // 8
    return DecoderConfig(
        vocabulary=settings["vocab_size"],
        width=settings["hidden_size"],
        mlp_width=settings["intermediate_size"],
        layers=settings["num_hidden_layers"],
        heads=settings["num_attention_heads"],
        kv_heads=settings["num_key_value_heads"],
        eps=settings["rms_norm_eps"],
        rope_theta=float(settings.get("rope_theta") or rope["rope_theta"]),
        rope_sections=tuple(rope.get("mrope_section", (pairs - 2 * spatial, spatial, spatial))),
        rope_in_bfloat16=kind == "qwen2_5_vl",
        qkv_bias=kind == "qwen2_5_vl",
        tied_head=settings.get("tie_word_embeddings", False),
    )
