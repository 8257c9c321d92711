"""The small tile encoder: ResNet-18's first three stages, and a projection."""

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

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)), inplace=True)))
        return F.relu(y.add_(self.downsample(x)), inplace=True)


class ResNetTrunk(nn.Module):
    TRUNK_WIDTH = 256

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64))
        self.layer2 = nn.Sequential(BasicBlock(64, 128), BasicBlock(128, 128))
        self.layer3 = nn.Sequential(BasicBlock(128, 256), BasicBlock(256, 256))
        self.projection = nn.Linear(self.TRUNK_WIDTH, width)

    def trunk(self, tiles: Tensor) -> Tensor:
        x = F.relu(self.bn1(self.conv1(normalize(tiles))), inplace=True)
        x = self.layer3(self.layer2(self.layer1(F.max_pool2d(x, 3, stride=2, padding=1))))
        return x.mean(dim=(2, 3))

    def forward(self, tiles: Tensor) -> Tensor:
        features: Tensor = self.projection(self.trunk(tiles))
        return features
