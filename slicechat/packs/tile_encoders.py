"""Networks that turn tiles into features."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from slicechat.errors import NotDownloadedError, SlicechatError
from slicechat.model.conch import Conch
from slicechat.model.config import ConchConfig
from slicechat.model.quantized import is_x86
from slicechat.model.resnet import ResNetTrunk
from slicechat.model.resnet_int8 import Int8Trunk
from slicechat.packs.hardware import has_fast_bfloat16
from slicechat.packs.manifest import TileEncoderPart
from slicechat.packs.store import shared_tile_encoder
from slicechat.packs.tensors import fill, read_tensors
from slicechat.slides.geometry import Floats, Pixels


@dataclass(frozen=True)
class TileEncoder:
    network: nn.Module  # uint8 [batch, height, width, 3] → [batch, width]
    device: torch.device
    precision: torch.dtype
    batch_size: int
    flops_per_tile: float

    @torch.inference_mode()
    def __call__(self, tiles: Pixels) -> Floats:
        reduced = self.precision != torch.float32
        with torch.autocast(self.device.type, self.precision if reduced else None, reduced):
            batches = torch.from_numpy(tiles).split(self.batch_size)
            features = torch.cat([self.network(batch.to(self.device)) for batch in batches])
        return features.float().cpu().numpy()


def load_tile_encoder(part: TileEncoderPart, folder: Path, device: torch.device) -> TileEncoder:
    if part.architecture == "resnet18-trunk":
        trunk = ResNetTrunk(part.width)
        fill(trunk, read_tensors(folder / str(part.file)), part.name)
        return small_tile_encoder(trunk, device)
    if part.architecture == "hub":
        from slicechat.packs.hub_encoders import load_hub_encoder

        network = load_hub_encoder(part.name)
        flops = 400 * sum(parameter.numel() for parameter in network.parameters())
        precision = torch.float16 if device.type == "cuda" else torch.float32
        return TileEncoder(network.to(device), device, precision, 16, flops)
    path = shared_tile_encoder(part.name)
    if not path.exists():
        raise NotDownloadedError(
            "This pack reads slides with CONCH v1.5, which is not installed. Get it with: "
            "slicechat models pull conch. Feature files (.h5) open without it."
        )
    tensors = read_tensors(path)
    config = conch_config(tensors)
    if config.pool_width != part.width:
        raise SlicechatError(
            f"CONCH gives {config.pool_width} features a tile, but this pack needs {part.width}."
        )
    with torch.device("meta"):
        conch = Conch(config)
    fill(conch, tensors, "CONCH v1.5")
    batch_size = 16 if device.type == "cuda" else 2
    return TileEncoder(conch.to(device), device, fast_precision(device), batch_size, 5.4e11)


def small_tile_encoder(trunk: ResNetTrunk, device: torch.device) -> TileEncoder:
    if is_x86(device):
        return TileEncoder(Int8Trunk(trunk), device, torch.float32, 32, 2e8)  # as fast as that
    return TileEncoder(trunk.to(device), device, torch.float32, 32, 7e8)


def fast_precision(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.float16  # as the released models' features were made
    return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32


def conch_config(tensors: dict[str, Tensor]) -> ConchConfig:
    """Sizes from the tensors' shapes. Where one is missing, the strict load names it."""
    default = ConchConfig()
    trunk, head = tensors.get("trunk.norm.weight"), tensors.get("ln_contrast.weight")
    blocks = {name.split(".")[2] for name in tensors if name.startswith("trunk.blocks.")}
    width = default.width if trunk is None else len(trunk)
    return ConchConfig(
        width=width,
        depth=default.depth if width == default.width else len(blocks),
        pool_width=default.pool_width if head is None else len(head),
    )
