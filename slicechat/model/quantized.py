"""Quantized weights: how each format is stored, and the linear layer that runs it.

| Format | Stored parts                                               | Kernel                  |
|--------|------------------------------------------------------------|-------------------------|
| int8   | `int8` [out, in], `scale` [out]                            | PyTorch, any device     |
| int4   | `int4` [out, in / 2], `scale` and `zero` [out, in / 32]    | PyTorch, x86 CPU        |
| nf4    | `nf4` [out, in / 2], `absmax` [out, in / 64]               | bitsandbytes, CUDA      |

Four-bit codes are packed two to a byte, the first in the high half. A format that has no
kernel on the device is widened to int8 as it is loaded.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from slicechat.model.config import Quantization
from slicechat.model.products import by_slabs, is_x86

Parts = dict[str, Tensor]
INT4_GROUP, NF4_GROUP = 32, 64  # weights that share a scale
INT4_REFITS = 3
CACHED_WEIGHTS = 2**18  # quantized at once, so that the work stays in the processor's cache
SLAB_WEIGHTS = 2**20  # bounds the float copy of a large matrix
# Quantiles of the normal distribution, as defined by QLoRA (Dettmers et al. 2023).
NF4_LEVELS = (
    *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
    *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
    *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
    *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
)


def quantize(weight: Tensor, form: Quantization) -> Parts:
    if form == "none":
        return {"weight": weight.contiguous()}
    fits_four_bits = weight.shape[0] % 16 == 0 and weight.shape[1] % NF4_GROUP == 0
    convert = {"int4": _to_int4, "nf4": _to_nf4, "int8": _to_int8}[
        form if fits_four_bits else "int8"
    ]
    pieces = weight.split(max(1, CACHED_WEIGHTS // weight.shape[1]))
    return _join([convert(rows.float()) for rows in pieces])


def dequantize(parts: Parts) -> Tensor:
    if "weight" in parts:
        return parts["weight"].float()
    if "int8" in parts:
        return parts["int8"] * parts["scale"].float()[:, None]
    if "int4" in parts:
        codes = _unpack(parts["int4"]).unflatten(1, (-1, INT4_GROUP)).float().sub_(8)
        scale, zero = (parts[name].float()[..., None] for name in ("scale", "zero"))
        return torch.flatten(codes.mul_(scale).add_(zero), 1)
    levels = torch.tensor(NF4_LEVELS)[_unpack(parts["nf4"]).int()].unflatten(1, (-1, NF4_GROUP))
    return torch.flatten(levels * parts["absmax"][..., None], 1)


def make_linear(
    parts: Parts,
    bias: Tensor | None,
    device: torch.device,
    dtype: torch.dtype,
    read_again: Callable[[], Parts] | None = None,
) -> nn.Module:
    layer: nn.Module
    if "weight" in parts:
        outputs, inputs = parts["weight"].shape
        layer = nn.Linear(inputs, outputs, bias=False, device="meta")
        layer.weight = nn.Parameter(parts["weight"].to(device, dtype), requires_grad=False)
    elif "int4" in parts and is_x86(device):
        layer = Int4Linear(parts, read_again)
    elif "nf4" in parts and device.type == "cuda":
        layer = Nf4Linear(parts, device, dtype)
    else:
        layer = Int8Linear(parts if "int8" in parts else _widen(parts), device)
    if bias is not None:
        layer.bias = nn.Parameter(bias.to(device, dtype), requires_grad=False)
    return layer


class Int8Linear(nn.Module):
    FEW_ROWS = 24  # above this, a float copy of the weights pays for itself

    def __init__(self, parts: Parts, device: torch.device) -> None:
        super().__init__()
        # The copy is aligned for the kernel, which a tensor inside a file need not be.
        self.codes = parts["int8"].to(device, copy=True)
        self.scale = parts["scale"].to(device, torch.bfloat16)
        self.register_parameter("bias", None)

    def forward(self, x: Tensor) -> Tensor:
        if len(x) <= self.FEW_ROWS and x.is_cpu and x.shape[1] % 16 == 0:
            y = torch._weight_int8pack_mm(x.bfloat16(), self.codes, self.scale).to(x.dtype)
        else:
            y = by_slabs(x, self.codes.split(_slab_rows(x.shape[1]))).mul_(self.scale)
        return _plus(y, self.bias)


class Int4Linear(nn.Module):
    FEW_ROWS = 96

    def __init__(self, parts: Parts, read_again: Callable[[], Parts] | None) -> None:
        """Many rows need the stored layout, which is read again so that it is not held twice."""
        super().__init__()
        self.read_again = read_again
        # The kernel's own layout depends on the processor, so it is never stored.
        self.codes = torch._convert_weight_to_int4pack_for_cpu(_unpack(parts["int4"]).int(), 1)
        self.scale_and_zero = torch.stack([parts["scale"].T, parts["zero"].T], dim=2).contiguous()
        self.register_parameter("bias", None)

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > self.FEW_ROWS and self.read_again:
            return _plus(by_slabs(x, _slabs(self.read_again())), self.bias)
        y = torch._weight_int4pack_mm_for_cpu(
            x.bfloat16(), self.codes, INT4_GROUP, self.scale_and_zero
        )
        return _plus(y.to(x.dtype), self.bias)


class Nf4Linear(nn.Module):
    def __init__(self, parts: Parts, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        rows, half_columns = parts["nf4"].shape
        self.codes = parts["nf4"].to(device).reshape(-1, 1)
        self.state = bitsandbytes().functional.QuantState(
            absmax=parts["absmax"].to(device, torch.float32).flatten(),
            shape=torch.Size([rows, 2 * half_columns]),
            code=torch.tensor(NF4_LEVELS, device=device),
            blocksize=NF4_GROUP,
            quant_type="nf4",
            dtype=dtype,
        )
        self.register_parameter("bias", None)

    def forward(self, x: Tensor) -> Tensor:
        y = bitsandbytes().matmul_4bit(x, self.codes.t(), quant_state=self.state)
        return _plus(y, self.bias)


@cache
def bitsandbytes() -> Any:
    """On some processors, importing it would ask the Hub for code, through `kernels`."""
    modules: dict[str, Any] = sys.modules
    kernels, modules["kernels"] = modules.get("kernels"), None
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    try:
        return import_module("bitsandbytes")
    finally:
        del modules["kernels"]
        if kernels:
            modules["kernels"] = kernels


def _plus(y: Tensor, bias: Tensor | nn.Module | None) -> Tensor:
    return y + bias if isinstance(bias, Tensor) else y


def _to_int8(weight: Tensor) -> Parts:
    scale = (weight.abs().amax(dim=1) / 127).clamp(min=1e-12).bfloat16()
    codes = (weight / scale[:, None]).round_().clamp_(-127, 127)
    return {"int8": codes.to(torch.int8), "scale": scale}


def _to_int4(weight: Tensor) -> Parts:
    """Each group's levels start from its range, and are then fitted by least squares."""
    groups = weight.unflatten(1, (-1, INT4_GROUP))
    low, high = groups.aminmax(dim=2, keepdim=True)
    scale, mean = ((high - low) / 15).clamp(min=1e-12), groups.mean(dim=2, keepdim=True)
    zero, centred = low + 8 * scale, groups - mean
    for _ in range(INT4_REFITS):
        codes = (groups - zero).div_(scale).round_().clamp_(-8, 7)
        middle = codes.mean(dim=2, keepdim=True)
        spread = codes.sub_(middle).square().sum(dim=2, keepdim=True).clamp(min=1e-6)
        scale = (codes.mul_(centred).sum(dim=2, keepdim=True) / spread).clamp(min=1e-12)
        zero = mean - scale * middle
    scale, zero = scale.bfloat16(), zero.bfloat16()
    codes = (groups - zero).div_(scale).round_().clamp_(-8, 7).add_(8)
    return {"int4": _pack(codes.flatten(1)), "scale": scale[..., 0], "zero": zero[..., 0]}


def _to_nf4(weight: Tensor) -> Parts:
    groups = weight.unflatten(1, (-1, NF4_GROUP))
    absmax = groups.abs().amax(dim=2).clamp(min=1e-12)
    levels = torch.tensor(NF4_LEVELS)
    borders = (levels[1:] + levels[:-1]) / 2
    codes = torch.bucketize(groups / absmax[..., None], borders, out_int32=True)
    return {"nf4": _pack(codes.flatten(1)), "absmax": absmax}


def _widen(parts: Parts) -> Parts:
    return _join([_to_int8(slab) for slab in _slabs(parts)])


def _slab_rows(columns: int) -> int:
    return max(256, SLAB_WEIGHTS // columns // 64 * 64)


def _slabs(parts: Parts) -> Iterator[Tensor]:
    """Of a four-bit matrix."""
    rows = _slab_rows(2 * max(part.shape[1] for part in parts.values()))
    for pieces in zip(*(part.split(rows) for part in parts.values()), strict=True):
        yield dequantize(dict(zip(parts, pieces, strict=True)))


def _join(pieces: list[Parts]) -> Parts:
    return {name: torch.cat([piece[name] for piece in pieces]) for name in pieces[0]}


def _pack(codes: Tensor) -> Tensor:
    codes = codes.to(torch.uint8)
    return codes[:, 0::2] << 4 | codes[:, 1::2]


def _unpack(packed: Tensor) -> Tensor:
    pairs = packed.to(torch.int16)  # a code to each byte of these, which is faster than stacking
    return (pairs >> 4).bitwise_or_((pairs & 15) << 8).view(torch.uint8)
