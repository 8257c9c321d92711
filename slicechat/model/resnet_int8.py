"""A ResNet in eight bits, on oneDNN's kernels for x86 processors.

All scales are fixed, so a tile's features do not depend on its batch.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from slicechat.model.products import has_fast_bfloat16
from slicechat.model.resnet import IMAGENET_MEAN, IMAGENET_STD, BasicBlock, ResNetTrunk

PALE = 225.0
MOSTLY_GLASS = 0.8  # of a tile's pixels
# Over the ranges that a network has recorded. Its last blocks answer rare patterns, with peaks.
HEADROOM, LAST_HEADROOM, LAST_BLOCKS = 1.1, 2.5, 2


def has_int8_instructions() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_vnni", "avx_vnni"))


def weight_levels() -> int:
    """Seven bits on older processors, which sum pairs of products in 16."""
    return 127 if has_int8_instructions() else 63


class Int8Conv:
    """From bytes in steps of `inward` to bytes in steps of `outward`, through a ReLU."""

    def __init__(self, conv: nn.Conv2d, inward: float, outward: float, typical: Tensor) -> None:
        """The bias makes up for the weights' rounding at the `typical` inputs' mean."""
        assert conv.bias is not None
        self.inward, self.outward = inward, outward
        scales = (conv.weight.abs().amax(dim=(1, 2, 3)) / weight_levels()).clamp(min=1e-12)
        # Neighbouring inputs are alike, so each weight's rounding error is passed to the next.
        sums = (conv.weight.flatten(2) / scales[:, None, None]).cumsum(dim=2).round()
        codes = F.pad(sums, (1, 0)).diff().reshape(conv.weight.shape).to(torch.int8)
        self.shape = (conv.stride, conv.padding, (1, 1), 1)
        packed = torch.ops.onednn.qconv_prepack(codes, scales, inward, 0, *self.shape, None)
        self.weights = (packed, scales, torch.zeros(len(scales)).long())
        lost = conv.weight.sum(dim=(2, 3)) - codes.sum(dim=(2, 3)) * scales[:, None]
        self.bias = conv.bias + lost @ typical.mean(dim=(0, 2, 3))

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
    def __init__(self, block: BasicBlock, inward: float, headroom: float, typical: Tensor) -> None:
        first = fuse_conv_bn_eval(block.conv1, block.bn1)
        middle, shortcut, outward = (block.ranges * headroom / 255).tolist()
        self.first = Int8Conv(first, inward, middle, typical)
        second = fuse_conv_bn_eval(block.conv2, block.bn2)
        self.second = Int8Conv(second, middle, outward, first(typical).relu())
        self.downsample = None
        if block.downsample:
            conv, norm = block.downsample
            assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            self.downsample = Int8Conv(fuse_conv_bn_eval(conv, norm), inward, 2 * shortcut, typical)

    def __call__(self, x: Tensor) -> Tensor:
        y = self.first(x)
        if self.downsample:
            return self.second.onto(y, self.downsample(x, 128), self.downsample.outward, 128)
        return self.second.onto(y, x, self.first.inward, 0)


class Int8Trunk(nn.Module):
    @torch.no_grad()
    def __init__(self, trunk: ResNetTrunk, tiles: Tensor) -> None:
        super().__init__()
        # The first convolution takes the pixels themselves, padded with the mean colour.
        stem = fuse_conv_bn_eval(trunk.conv1, trunk.bn1)
        self.mean = 255 * torch.tensor(IMAGENET_MEAN)
        stem.weight /= 255 * torch.tensor(IMAGENET_STD)[:, None, None]
        assert stem.bias is not None
        stem.bias = nn.Parameter(stem.bias - stem.weight.sum(dim=(2, 3)) @ self.mean)
        stem.padding = (0, 0)
        self.step = float(trunk.stem_range) * HEADROOM / 255
        # Pale tiles have the least signal, so the first rounding is made up for at their colour.
        self.stem = Int8Conv(stem, 1.0, self.step, torch.full((1, 3, 1, 1), PALE))
        self.blocks, typical = [], trunk.stem(tiles)
        for index, block in enumerate(blocks := trunk.blocks()):
            headroom = HEADROOM if index < len(blocks) - LAST_BLOCKS else LAST_HEADROOM
            self.blocks.append(Int8Block(block, self.step, headroom, typical))
            self.step, typical = self.blocks[-1].second.outward, block(typical)
        self.projection = trunk.projection

    def forward(self, tiles: Tensor) -> Tensor:
        count, height, width, _ = tiles.shape
        x = self.mean.round().byte().repeat(width + 6, 1).repeat(count, height + 6, 1, 1)
        x[:, 3:-3, 3:-3] = tiles
        x = _max_pool(self.stem(x.permute(0, 3, 1, 2)))
        for block in self.blocks:
            x = block(x)
        features: Tensor = self.projection(x.float().mean(dim=(2, 3)) * self.step)
        return features


class GlassInFloat(nn.Module):
    """On bare glass, every pixel is rounded the same way, and the errors add up."""

    def __init__(self, rounded: nn.Module, exact: nn.Module) -> None:
        super().__init__()
        self.rounded, self.exact = rounded, exact

    def forward(self, tiles: Tensor) -> Tensor:
        is_glass = (tiles[:, ::4, ::4, 1] > 0.95 * PALE).float().mean(dim=(1, 2)) > MOSTLY_GLASS
        groups = ((self.rounded, tiles[~is_glass]), (self.exact, tiles[is_glass]))
        with torch.autocast("cpu", torch.bfloat16, has_fast_bfloat16(tiles.device)):
            features = torch.cat(
                [network(group).float() for network, group in groups if len(group)]
            )
        return features[is_glass.argsort(stable=True).argsort()]


def _max_pool(x: Tensor) -> Tensor:
    """3 × 3 with stride 2. PyTorch's own refuses bytes with the channels last."""
    for _ in range(2):  # rows, then columns
        centres, between = x[:, :, ::2].clone(), x[:, :, 1::2]
        for beside in (centres[:, :, : between.shape[2]], centres[:, :, 1:]):
            beside.clamp_(min=between[:, :, : beside.shape[2]])
        x = centres.mT
    return x
