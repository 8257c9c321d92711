"""ResNet-18 and -34. The small tile encoder is the first three stages, and a projection."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def normalize(
    tiles: Tensor, mean: tuple[float, ...] = IMAGENET_MEAN, std: tuple[float, ...] = IMAGENET_STD
) -> Tensor:
    """uint8 [batch, height, width, 3] to float [batch, 3, height, width]."""
    shift, scale = (torch.tensor(values, device=tiles.device) for values in (mean, std))
    return ((tiles / 255 - shift) / scale).permute(0, 3, 1, 2)


class BasicBlock(nn.Module):
    ranges: Tensor  # of the middle, the shortcut and the output, for eight-bit inference

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))
        self.register_buffer("ranges", torch.ones(3))

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)), inplace=True)))
        return F.relu(y.add_(self.downsample(x)), inplace=True)


class ResNetTrunk(nn.Module):
    stem_range: Tensor

    def __init__(self, width: int | None, depths: tuple[int, ...] = (2, 2, 2)) -> None:
        """With no `width`, the last stage's channels are the features."""
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        channels = 64
        for stage, depth in enumerate(depths):
            inputs, channels = channels, 64 << stage
            blocks = (BasicBlock(channels if i else inputs, channels) for i in range(depth))
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))
        self.projection: Any = nn.Linear(channels, width) if width else nn.Identity()
        self.register_buffer("stem_range", torch.ones(()))

    def blocks(self) -> list[BasicBlock]:
        return [module for module in self.modules() if isinstance(module, BasicBlock)]

    def stem(self, tiles: Tensor) -> Tensor:
        x = F.relu(self.bn1(self.conv1(normalize(tiles))), inplace=True)
        return F.max_pool2d(x, 3, stride=2, padding=1)

    def forward(self, tiles: Tensor) -> Tensor:
        x = self.stem(tiles)
        for block in self.blocks():
            x = block(x)
        features: Tensor = self.projection(x.mean(dim=(2, 3)))
        return features

    @torch.no_grad()
    def calibrate(self, tiles: Tensor) -> None:
        """Record how large the activations get on typical tiles."""
        x = self.stem(tiles)
        self.stem_range = _range(x)
        for block in self.blocks():
            middle, shortcut, x = F.relu(block.bn1(block.conv1(x))), block.downsample(x), block(x)
            block.ranges = torch.stack([_range(middle), _range(shortcut), _range(x)])


def _range(x: Tensor) -> Tensor:
    """What the peak of four tiles in five stays under."""
    return x.abs().flatten(1).amax(dim=1).quantile(0.8).clamp(min=1e-3).half().float()
