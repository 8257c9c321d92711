"""Large matrix products on a CPU, at inference."""

import platform
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode


def is_x86(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Elsewhere bfloat16 is emulated, and several times slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """F.linear. For float32 that uses MKL, which runs at half speed on AMD processors."""
    is_plain = input.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if is_plain and input.ndim > 1 and is_x86(input.device) and torch.is_inference_mode_enabled():
        y: Tensor = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
        return y
    return F.linear(input, weight, bias)


class FastProducts(TorchFunctionMode):
    """Inside this context, every linear layer of the thread goes through `linear`."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (linear if func is F.linear else func)(*args, **(kwargs or {}))


def by_slabs(x: Tensor, slabs: Iterable[Tensor]) -> Tensor:
    """x @ weight.T, with the weight's rows made a slab at a time to bound their float copy."""
    narrow = x.bfloat16() if x.is_cpu and has_fast_bfloat16(x.device) else x
    return torch.cat([linear(narrow, slab.to(narrow.dtype)) for slab in slabs], dim=1).to(x.dtype)
