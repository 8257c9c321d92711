"""Mamba's selective scan, three ways.

    h[t] = exp(delta[t] * A) * h[t-1] + delta[t] * x[t] * B[t]        y[t] = C[t] . h[t]

Shapes: x, delta and y [tokens, channels]; A [channels, states]; B and C [tokens, states].
"""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

Scan = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor, bool], Tensor]


def reference_scan(
    x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool
) -> Tensor:
    """The definition, in portable PyTorch."""
    state = torch.zeros_like(A)
    outputs = []
    for t in reversed(range(len(x))) if reverse else range(len(x)):
        state = torch.exp(delta[t, :, None] * A) * state + (delta[t] * x[t])[:, None] * B[t]
        outputs.append(state @ C[t])
    return torch.stack(outputs[::-1] if reverse else outputs)


def numba_scan(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool) -> Tensor:
    """The CPU kernel. From a GPU, the round trip still beats one launch per token."""
    from slicechat.model.scan_cpu import CpuScan

    inputs = (tensor.cpu().contiguous() for tensor in (x, delta, A, B, C))
    y: Tensor = CpuScan.apply(*inputs, reverse)
    return y.to(x.device)


def cuda_scan(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool) -> Tensor:
    """mamba-ssm's kernel, which takes [batch, channels, tokens]."""
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    x, delta, B, C = ((t.flip(0) if reverse else t).T[None].contiguous() for t in (x, delta, B, C))
    y: Tensor = selective_scan_fn(x, delta, A, B, C)[0].T
    return y.flip(0) if reverse else y


@cache
def has_cuda_scan() -> bool:
    if not torch.cuda.is_available():
        return False
    try:
        import mamba_ssm.ops.selective_scan_interface  # noqa: F401
    except ImportError:
        return False
    return True


def fastest_scan(
    x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool
) -> Tensor:
    scan = cuda_scan if x.is_cuda and has_cuda_scan() else numba_scan
    return scan(x, delta, A, B, C, reverse)
