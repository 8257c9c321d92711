"""Any transformers or timm vision model as a tile encoder. Code from the Hub is never run."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slicechat.errors import NotDownloadedError, SlicechatError
from slicechat.model.resnet import IMAGENET_MEAN, IMAGENET_STD, ResNetTrunk, normalize
from slicechat.packs.base_model import hub_file
from slicechat.packs.tensors import fill, read_tensors

RESNET_DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet34": (3, 4, 6, 3)}


class HubEncoder(nn.Module):
    """The whole tile is resized to the network's input; no margin is cropped away."""

    def __init__(
        self, network: nn.Module, pool: Callable[[Any], Tensor], side: int, mean: Any, std: Any
    ) -> None:
        super().__init__()
        self.network, self.pool, self.side = network.eval().requires_grad_(False), pool, side
        self.mean, self.std = tuple(mean), tuple(std)

    def forward(self, tiles: Tensor) -> Tensor:
        pixels = normalize(tiles, self.mean, self.std)
        if pixels.shape[-1] != self.side:
            pixels = F.interpolate(pixels, self.side, mode="bicubic", antialias=True)
        return self.pool(self.network(pixels))


def load_hub_encoder(name: str, pixels: int) -> nn.Module:
    """`name` is a Hub repository or a folder."""
    settings = _settings(name, "config.json")
    is_timm = "architecture" in settings and "model_type" not in settings
    images = settings.get("pretrained_cfg", {})
    expects = [tuple(images.get(key, ())) for key in ("input_size", "mean", "std")]
    is_plain = settings.get("architecture") in RESNET_DEPTHS and "model_args" not in settings
    if is_plain and expects == [(3, pixels, pixels), IMAGENET_MEAN, IMAGENET_STD]:
        with suppress(NotDownloadedError, FileNotFoundError):  # timm also reads older formats
            return _resnet(name, RESNET_DEPTHS[settings["architecture"]])
    try:
        return _from_timm(name) if is_timm else _from_transformers(name)
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        raise SlicechatError(f"{name} could not be loaded as a vision model: {cause}") from error


def _file(name: str, file: str) -> Path:
    return Path(name) / file if Path(name).is_dir() else hub_file(name, file)


def _settings(name: str, file: str) -> dict[str, Any]:
    return dict(json.loads(_file(name, file).read_bytes()))


def _resnet(name: str, depths: tuple[int, ...]) -> ResNetTrunk:
    """timm's plain ResNets are ours too, so they need no timm and run in eight bits."""
    trunk, tensors = ResNetTrunk(None, depths), read_tensors(_file(name, "model.safetensors"))
    ranges = {key: value for key, value in trunk.named_buffers() if "range" in key}
    fill(trunk, ranges | {k: v for k, v in tensors.items() if not k.startswith("fc.")}, name)
    return trunk


def _from_transformers(name: str) -> HubEncoder:
    from transformers import AutoModel
    from transformers.utils import logging

    try:
        images = _settings(name, "preprocessor_config.json")
    except (NotDownloadedError, FileNotFoundError) as error:
        raise SlicechatError(f"{name} is not a vision model: it has no image settings.") from error
    logging.disable_progress_bar()
    network = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
    size = images.get("crop_size") or images.get("size") or 224
    return HubEncoder(
        getattr(network, "vision_model", network),
        _class_token_or_mean,
        size if isinstance(size, int) else size.get("height") or size["shortest_edge"],
        images.get("image_mean", IMAGENET_MEAN),
        images.get("image_std", IMAGENET_STD),
    )


def _class_token_or_mean(output: Any) -> Tensor:
    states: Tensor = output.last_hidden_state
    if states.dim() == 4:
        return states.mean(dim=(2, 3))
    has_class_token = states.shape[1] ** 0.5 % 1 != 0  # the patches alone would make a square
    return states[:, 0] if has_class_token else output.pooler_output


def _from_timm(name: str) -> HubEncoder:
    try:
        import timm
    except ImportError as error:
        raise SlicechatError(f"{name} needs timm: pip install 'slicechat[timm]'") from error

    # What these models' cards say must be passed, since their config.json leaves it out.
    swiglu = {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": nn.SiLU}
    options: dict[str, dict[str, Any]] = {
        "mahmoodlab/uni": {"init_values": 1e-5, "dynamic_img_size": True},
        "mahmoodlab/uni2-h": {
            **{"img_size": 224, "patch_size": 14, "depth": 24, "num_heads": 24, "embed_dim": 1536},
            **{"init_values": 1e-5, "mlp_ratio": 2.66667 * 2, "no_embed_class": True},
            **{"reg_tokens": 8, "dynamic_img_size": True, **swiglu},
        },
        "paige-ai/virchow": swiglu,
        "paige-ai/virchow2": swiglu,
    }
    source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}"
    network = timm.create_model(source, True, num_classes=0, **options.get(name.lower(), {}))
    images = timm.data.resolve_model_data_config(network)

    def pool(output: Tensor) -> Tensor:
        if output.dim() == 2:
            return output
        patches = output[:, getattr(network, "num_prefix_tokens", 1) :]  # Virchow's own recipe
        return torch.cat([output[:, 0], patches.mean(dim=1)], dim=1)

    return HubEncoder(network, pool, images["input_size"][-1], images["mean"], images["std"])
