"""Tile features for training: a pretrained trunk, and a projection fitted to the slides."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from slicechat.analysis.cache import SlideCache
from slicechat.analysis.features import encode_tiles
from slicechat.analysis.pipeline import open_scaled, survey_and_tile
from slicechat.analysis.result import Settings
from slicechat.model.resnet import ResNetTrunk
from slicechat.packs.base_model import hub_file
from slicechat.packs.manifest import TileEncoderPart
from slicechat.packs.tensors import read_tensors
from slicechat.packs.tile_encoders import TileEncoder
from slicechat.progress import Progress, silent
from slicechat.slides.tiles import Tiling
from slicechat.tables import ListedSlide
from slicechat.training.regions import Region

TRUNK_REPOSITORY = "timm/resnet18.a1_in1k"
TILING = Tiling(pixels=112, mpp=1.0, rule="exact")
TILES_PER_SLIDE = 2000  # for fitting the projection, so that large slides do not dominate it


def prepare_features(
    listed: list[ListedSlide], width: int, device: torch.device, progress: Progress
) -> tuple[ResNetTrunk, list[Region]]:
    """The finished tile encoder, and every slide with its features."""
    network = ResNetTrunk(width).eval().requires_grad_(False)
    projection, network.projection = network.projection, nn.Identity()  # type: ignore[assignment]
    pretrained = read_tensors(hub_file(TRUNK_REPOSITORY, "model.safetensors"))
    network.load_state_dict({name: pretrained[name] for name in network.state_dict()})
    network.half().float()  # the precision in which the pack stores it
    encoder = TileEncoder(network.to(device), device, torch.float32, 32, 7e8)
    part = TileEncoderPart("resnet18-trunk", "resnet18-trunk", network.TRUNK_WIDTH, TILING)
    slides = []
    for done, entry in enumerate(listed):
        progress("Reading slides", done, len(listed))
        settings = Settings(mpp=entry.mpp)
        slide, digest = open_scaled(entry.path, settings)
        cache = SlideCache(digest)
        survey, tiles = survey_and_tile(slide, cache, part, settings, silent)
        features = encode_tiles(slide, tiles, part, lambda: encoder, cache, silent)
        slides.append(Region(slide.mpp, slide.size, survey, features))
    _fit_projection(projection, [slide.features.features for slide in slides])
    network.projection = projection
    for index, region in enumerate(slides):
        projected = projection(torch.from_numpy(region.features.features)).numpy()
        slides[index] = replace(region, features=replace(region.features, features=projected))
    return network, slides


def _fit_projection(projection: nn.Linear, features: list[np.typing.NDArray[np.float32]]) -> None:
    """Principal components, half whitened so that weak ones count without drowning the strong."""
    thinned = [rows[:: 1 + len(rows) // TILES_PER_SLIDE] for rows in features]
    sample = torch.from_numpy(np.concatenate(thinned)).double()
    variances, directions = torch.linalg.eigh(sample.T.cov())
    strongest = slice(-projection.out_features, None)
    variances = variances[strongest].clamp(min=1e-6 * float(variances.max()))
    weight = (
        directions[:, strongest].T * variances[:, None] ** -0.25 / variances.sqrt().mean().sqrt()
    )
    projection.weight.copy_(weight.half())
    projection.bias.copy_((-projection.weight.double() @ sample.mean(dim=0)).half())
