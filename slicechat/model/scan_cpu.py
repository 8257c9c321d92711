"""The selective scan and its gradient as Numba kernels. Symbols and shapes: see scan.py.

Channels are independent, so each kernel call takes one band of them, keeps its state in the
first-level cache, and has channels innermost so that the loops vectorise.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from slicechat.model.kernels import LOG2_E, Array, F, exp2, in_parallel, inlined, kernel

BAND = 256


@inlined
def _step(before: Array, after: Array, rate: Array, dt: Array, xt: Array, b: Any) -> None:
    for e in range(len(after)):
        after[e] = exp2(dt[e] * rate[e]) * before[e] + dt[e] * xt[e] * b


@kernel
def _forward(
    x: Array, delta: Array, A: Array, B: Array, C: Array, reverse: bool, lo: int, hi: int, y: Array
) -> None:
    tokens, states = B.shape
    rates = np.ascontiguousarray(A[lo:hi].T) * LOG2_E
    state, inputs = np.zeros_like(rates), np.empty(hi - lo, np.float32)
    for step in range(tokens):
        t = tokens - 1 - step if reverse else step
        dt, xt, yt = delta[t, lo:hi], x[t, lo:hi], y[t, lo:hi]
        for e in range(hi - lo):
            yt[e], inputs[e] = 0, dt[e] * xt[e]
        for n in range(states):
            h, rate, b, c = state[n], rates[n], B[t, n], C[t, n]
            for e in range(hi - lo):
                h[e] = exp2(dt[e] * rate[e]) * h[e] + inputs[e] * b
                yt[e] += c * h[e]


@kernel
def _backward(
    x: Array, delta: Array, A: Array, B: Array, C: Array, reverse: bool, lo: int, hi: int,
    dy: Array, dx: Array, ddelta: Array, dA: Array, dB: Array, dC: Array,
) -> None:  # fmt: skip
    tokens, states = B.shape
    history = np.zeros((tokens + 1, hi - lo), np.float32)  # of one state at a time
    for n in range(states):
        a = np.ascontiguousarray(A[lo:hi, n])
        rate, dh, da = a * LOG2_E, np.zeros_like(a), np.zeros_like(a)
        for step in range(tokens):
            t = tokens - 1 - step if reverse else step
            _step(history[step], history[step + 1], rate, delta[t, lo:hi], x[t, lo:hi], B[t, n])
        for step in range(tokens - 1, -1, -1):
            t = tokens - 1 - step if reverse else step
            dt, xt, dyt = delta[t, lo:hi], x[t, lo:hi], dy[t, lo:hi]
            dxt, ddt = dx[t, lo:hi], ddelta[t, lo:hi]
            before, after, b, c = history[step], history[step + 1], B[t, n], C[t, n]
            db, dc = F(0), F(0)
            for e in range(hi - lo):
                decay = exp2(dt[e] * rate[e])
                g = dh[e] + dyt[e] * c
                through_decay = g * decay * before[e]
                dc += dyt[e] * after[e]
                db += g * dt[e] * xt[e]
                dxt[e] += g * dt[e] * b
                ddt[e] += g * xt[e] * b + through_decay * a[e]
                da[e] += through_decay * dt[e]
                dh[e] = g * decay
            dB[t, n], dC[t, n] = db, dc
        dA[lo:hi, n] = da


def _bands(channels: int) -> list[tuple[int, int]]:
    width = min(BAND, 32 * -(-channels // (32 * torch.get_num_threads())))
    return [(lo, min(lo + width, channels)) for lo in range(0, channels, width)]


class CpuScan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool
    ) -> Tensor:
        ctx.save_for_backward(x, delta, A, B, C)
        ctx.reverse = reverse
        inputs = [tensor.detach().numpy() for tensor in (x, delta, A, B, C)]
        y, bands = torch.empty_like(x), _bands(x.shape[1])
        calls: list[tuple[Any, ...]] = [(*inputs, reverse, *band, y.numpy()) for band in bands]
        in_parallel(lambda i: _forward(*calls[i]), len(bands))
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, delta, A, B, _ = ctx.saved_tensors
        inputs = [tensor.detach().numpy() for tensor in ctx.saved_tensors]
        bands = _bands(x.shape[1])
        dx, ddelta, dA = torch.zeros_like(x), torch.zeros_like(delta), torch.empty_like(A)
        dB, dC = torch.empty(2, len(bands), *B.shape)  # each band's share
        shared = [tensor.numpy() for tensor in (dy.contiguous(), dx, ddelta, dA)]

        def band(i: int) -> None:
            call: tuple[Any, ...] = (*inputs, ctx.reverse, *bands[i], *shared)
            _backward(*(*call, dB[i].numpy(), dC[i].numpy()))

        in_parallel(band, len(bands))
        return dx, ddelta, dA, dB.sum(dim=0), dC.sum(dim=0), None
