"""The small tile encoder in eight bits, on oneDNN's kernels for x86 processors.

All scales are fixed, so a tile's features do not depend on its batch.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from slicechat.model.resnet import IMAGENET_MEAN, IMAGENET_STD, BasicBlock, ResNetTrunk

WEIGHT_LEVELS = 63  # seven bits: without VNNI, pairs of products are summed in 16


class Int8Conv:
    """From bytes in steps of `inward` to bytes in steps of `outward`, through a ReLU."""

    def __init__(self, conv: nn.Conv2d, inward: float, outward: float) -> None:
        self.inward, self.outward = inward, outward
        scales = (conv.weight.abs().amax(dim=(1, 2, 3)) / WEIGHT_LEVELS).clamp(min=1e-12)
        # Neighbouring inputs are alike, so each weight's rounding error is passed to the next.
        sums = (conv.weight.flatten(2) / scales[:, None, None]).cumsum(dim=2).round()
        codes = F.pad(sums, (1, 0)).diff().reshape(conv.weight.shape).to(torch.int8)
        self.shape = (conv.stride, conv.padding, (1, 1), 1)
        packed = torch.ops.onednn.qconv_prepack(codes, scales, inward, 0, *self.shape, None)
        self.weights, self.bias = (packed, scales, torch.zeros(len(scales)).long()), conv.bias

    def __call__(self, x: Tensor, zero: int = 0) -> Tensor:
        """With a `zero`, negative values are kept."""
        inputs = (x, self.inward, 0, *self.weights, self.bias, *self.shape)
        activation = "none" if zero else "relu"
        y: Tensor = torch.ops.onednn.qconv2d_pointwise(
            *inputs, self.outward, zero, None, activation, [], ""
        )
        return y

    def onto(self, x: Tensor, shortcut: Tensor, step: float, zero: int) -> Tensor:
        """Adds the result to `shortcut`, in place."""
        inputs = (x, self.inward, 0, *self.weights, shortcut, self.bias, *self.shape)
        y: Tensor = torch.ops.onednn.qconv2d_pointwise.binary(
            *inputs, self.outward, 0, None, step, zero, "sum", None, "relu", [], ""
        )
        return y


class Int8Block:
    def __init__(self, block: BasicBlock, inward: float) -> None:
        middle, shortcut, outward = (block.ranges / 255).tolist()
        self.first = Int8Conv(fuse_conv_bn_eval(block.conv1, block.bn1), inward, middle)
        self.second = Int8Conv(fuse_conv_bn_eval(block.conv2, block.bn2), middle, outward)
        self.downsample = None
        if block.downsample:
            conv, norm = block.downsample
            assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            self.downsample = Int8Conv(fuse_conv_bn_eval(conv, norm), inward, 2 * shortcut)

    def __call__(self, x: Tensor) -> Tensor:
        y = self.first(x)
        if self.downsample:
            return self.second.onto(y, self.downsample(x, 128), self.downsample.outward, 128)
        return self.second.onto(y, x, self.first.inward, 0)


class Int8Trunk(nn.Module):
    @torch.no_grad()
    def __init__(self, trunk: ResNetTrunk) -> None:
        super().__init__()
        # The first convolution takes the pixels themselves, padded with the mean colour.
        stem = fuse_conv_bn_eval(trunk.conv1, trunk.bn1)
        self.mean = 255 * torch.tensor(IMAGENET_MEAN)
        stem.weight /= 255 * torch.tensor(IMAGENET_STD)[:, None, None]
        assert stem.bias is not None
        stem.bias = nn.Parameter(stem.bias - stem.weight.sum(dim=(2, 3)) @ self.mean)
        stem.padding = (0, 0)
        self.stem, self.blocks = Int8Conv(stem, 1.0, float(trunk.stem_range) / 255), []
        self.step = self.stem.outward
        for block in trunk.blocks():
            self.blocks.append(Int8Block(block, self.step))
            self.step = self.blocks[-1].second.outward
        self.projection = trunk.projection

    def forward(self, tiles: Tensor) -> Tensor:
        count, height, width, _ = tiles.shape
        x = self.mean.round().byte().repeat(count, height + 6, width + 6, 1)
        x[:, 3:-3, 3:-3] = tiles
        x = _max_pool(self.stem(x.permute(0, 3, 1, 2)))
        for block in self.blocks:
            x = block(x)
        features: Tensor = self.projection(x.float().mean(dim=(2, 3)) * self.step)
        return features


def _max_pool(x: Tensor) -> Tensor:
    """3 × 3 with stride 2. PyTorch's own refuses bytes with the channels last."""
    x = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    x = x[:, :-2:2].maximum(x[:, 1:-1:2]).maximum(x[:, 2::2])
    x = x[:, :, :-2:2].maximum(x[:, :, 1:-1:2]).maximum(x[:, :, 2::2])
    return x.permute(0, 3, 1, 2)
