"""Any network's large linear layers in eight-bit arithmetic, on oneDNN's kernels for x86.

Each token is scaled by its own range, so a tile's features do not depend on its batch.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from slicechat.model.kernels import Array, F, kernel
from slicechat.model.resnet_int8 import weight_levels

LEAST_WEIGHTS = 2**16  # a smaller layer gains nothing


@kernel
def _to_bytes(x: Array, evening: Array, codes: Any, lows: Array, steps: Array) -> None:
    row = np.empty_like(evening)
    bits = row.view(np.int32)
    for t in range(len(x)):
        for e in range(len(row)):
            row[e] = x[t, e] * evening[e]
        # As integers, since only their extremes vectorise. Zero is always inside the range.
        high, low = np.int32(0), np.uint32(1 << 31)
        for e in range(len(row)):
            high, low = max(high, bits[e]), max(low, np.uint32(bits[e]))
        lowest = np.uint32(low).view(np.float32)
        step = (np.int32(high).view(np.float32) - lowest) / F(255) + F(1e-30)
        lows[t], steps[t] = lowest, step
        for e in range(len(row)):
            codes[t, e] = np.int32((row[e] - lowest) / step + F(0.5))


@kernel
def _from_sums(y: Array, lows: Array, steps: Array, weight_sums: Array, bias: Array) -> None:
    for t in range(len(y)):
        row, low, step = y[t], lows[t], steps[t]
        for e in range(len(row)):
            row[e] = row[e] * step + low * weight_sums[e] + bias[e]


class ByteLinear(nn.Module):
    def __init__(self, layer: nn.Linear, peaks: Tensor) -> None:
        """A channel whose inputs have high `peaks` hands part of them over to its weights."""
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias  # some networks read their type or shape
        evening = (layer.weight.abs().amax(dim=0) / peaks.clamp(min=peaks.median())).sqrt()
        evening = evening.nan_to_num(1, 1).clamp(min=1e-6)
        weight = layer.weight / evening
        scales = (weight.abs().amax(dim=1) / weight_levels()).clamp(min=1e-12)
        codes = weight.div_(scales[:, None]).round_()
        self.evening, self.sums = evening.numpy(), (codes.sum(dim=1) * scales).numpy()
        packed = torch.ops.onednn.qlinear_prepack(codes.to(torch.int8), None)
        self.packed = (packed, scales, torch.zeros(len(scales)).long())
        self.offsets = (torch.zeros_like(scales) if self.bias is None else self.bias.data).numpy()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1]).contiguous()
        codes = torch.empty(rows.shape, dtype=torch.uint8)
        lows, steps = np.empty((2, len(rows)), np.float32)
        _to_bytes(rows.numpy(), self.evening, codes.numpy(), lows, steps)
        y: Tensor = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 0, *self.packed, None, 1.0, 0, torch.float32, "none", [], ""
        )
        _from_sums(y.numpy(), lows, steps, self.sums, self.offsets)
        return y.view(*x.shape[:-1], -1)


@torch.inference_mode()
def with_byte_linears(network: nn.Module, *typical: Tensor) -> nn.Module | None:
    """A copy that shares the other weights. None if few of the weights are in such layers."""
    large = {
        name: layer
        for name, layer in network.named_modules()
        if type(layer) is nn.Linear and layer.weight.numel() >= LEAST_WEIGHTS
    }
    # The first block stays exact: it causes most of the error, above all on pale tiles.
    first_block = next(iter(large), "").partition(".0.")[0] + ".0."
    layers = [layer for name, layer in large.items() if not name.startswith(first_block)]
    if 2 * sum(m.weight.numel() for m in layers) < sum(p.numel() for p in network.parameters()):
        return None
    replaced: dict[int, Any] = {id(parameter): parameter for parameter in network.parameters()}

    def convert(layer: Any, inputs: tuple[Tensor, ...]) -> None:
        replaced[id(layer)] = ByteLinear(layer, inputs[0].flatten(0, -2).abs().amax(dim=0))

    hooks = [layer.register_forward_pre_hook(convert) for layer in layers]
    try:
        network(*typical)
    finally:
        for hook in hooks:
            hook.remove()
    return copy.deepcopy(network, replaced)
