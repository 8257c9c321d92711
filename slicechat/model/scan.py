"""Mamba's selective scan, four ways.

    h[t] = exp(delta[t] * A) * h[t-1] + delta[t] * x[t] * B[t]        y[t] = C[t] . h[t]

Shapes: x, delta and y [tokens, channels]; A [channels, states]; B and C [tokens, states].
"""

import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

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


def triton_scan(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool) -> Tensor:
    """Our own GPU kernel. It has no backward pass, so training takes the CPU's."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (x, delta, A, B, C)):
        return numba_scan(x, delta, A, B, C, reverse)
    from slicechat.model import scan_triton

    return scan_triton.run(x, delta, A, B, C, reverse)


@cache
def triton_agrees(device: torch.device, channels: int, states: int) -> bool:
    """Whether the kernel for these sizes gives the reference's result on this very device."""
    if not find_spec("triton"):
        return False
    try:
        from slicechat.model.scan_triton import CHUNK

        tokens, random = 2 * CHUNK + 3, torch.Generator().manual_seed(0)
        shapes = ((tokens, channels), (tokens, channels), (channels, states), (2, tokens, states))
        x, delta, A, (B, C) = (torch.randn(shape, generator=random) for shape in shapes)
        inputs = (x, 0.05 * delta.abs(), -A.square(), B, C)  # some states outlast a chunk
        x, delta, A, B, C = (tensor.to(device) for tensor in inputs)
        for reverse in (False, True):
            found = triton_scan(x, delta, A, B, C, reverse).cpu()
            expected = reference_scan(*inputs, reverse)
            torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    except Exception as error:  # also a missing C compiler, or a GPU too old for Triton
        message = f"The Triton scan failed its check on {device}, so the CPU scans: {error}"
        warnings.warn(message, stacklevel=1)
        return False
    return True


def scan_for(device: torch.device, channels: int, states: int) -> Scan:
    if device.type != "cuda":
        return numba_scan
    if has_cuda_scan():
        return cuda_scan
    return triton_scan if triton_agrees(device, channels, states) else numba_scan


def fastest_scan(
    x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool
) -> Tensor:
    return scan_for(x.device, *A.shape)(x, delta, A, B, C, reverse)
