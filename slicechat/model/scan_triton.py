"""The selective scan as a Triton kernel, without gradients. Symbols and shapes: see scan.py.

Channels alone would leave most of a GPU idle, so the tokens are cut into chunks as well. The first
pass runs each chunk from a zero state. The second chains those results into each chunk's true
first state, and runs the chunk again for its output.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

CHUNK = 128  # tokens
BAND = 32  # channels
POINTERS = ("x", "delta", "A", "B", "C", "ends", "spans", "y")


# Not specialised, so that the code which was checked on a small input is the code that runs.
@triton.jit(do_not_specialize=[*POINTERS, "tokens", "first", "stride"])
def kernel(  # type: ignore[no-untyped-def]
    x, delta, A, B, C, ends, spans, y, tokens, first, stride,
    CHANNELS: tl.constexpr, STATES: tl.constexpr, PADDED_STATES: tl.constexpr,
    CHUNK: tl.constexpr, BAND: tl.constexpr, SECOND_PASS: tl.constexpr,
):  # fmt: skip
    chunk = tl.program_id(0).to(tl.int64)
    e, n = tl.program_id(1) * BAND + tl.arange(0, BAND), tl.arange(0, PADDED_STATES)
    has_e, has_n = e < CHANNELS, n < STATES
    cell, has_cell = e[:, None] * STATES + n[None, :], has_e[:, None] & has_n[None, :]
    rate = tl.load(A + cell, has_cell, 0.0)
    state = tl.zeros((BAND, PADDED_STATES), tl.float32)
    if SECOND_PASS:
        earlier = chunk * 0
        while earlier < chunk:
            passed = tl.load(spans + earlier * CHANNELS + e, has_e, 0.0)
            end = tl.load(ends + earlier * CHANNELS * STATES + cell, has_cell, 0.0)
            state = tl.exp(passed[:, None] * rate) * state + end
            earlier += 1
    span = tl.zeros((BAND,), tl.float32)  # the sum of delta, which gives the chunk's decay
    step, stop = chunk * CHUNK, tl.minimum((chunk + 1) * CHUNK, tokens)
    while step < stop:
        t = first + step * stride
        dt = tl.load(delta + t * CHANNELS + e, has_e, 0.0)
        xt = tl.load(x + t * CHANNELS + e, has_e, 0.0)
        b = tl.load(B + t * STATES + n, has_n, 0.0)
        state = tl.exp(dt[:, None] * rate) * state + (dt * xt)[:, None] * b[None, :]
        if SECOND_PASS:
            c = tl.load(C + t * STATES + n, has_n, 0.0)
            tl.store(y + t * CHANNELS + e, tl.sum(state * c[None, :], axis=1), has_e)
        else:
            span += dt
        step += 1
    if not SECOND_PASS:
        tl.store(ends + chunk * CHANNELS * STATES + cell, state, has_cell)
        tl.store(spans + chunk * CHANNELS + e, span, has_e)


def constants(channels: int, states: int) -> dict[str, int]:
    sizes = {"CHANNELS": channels, "STATES": states, "CHUNK": CHUNK, "BAND": BAND}
    return sizes | {"PADDED_STATES": triton.next_power_of_2(states)}


def run(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, reverse: bool) -> Tensor:
    inputs = [tensor.float().contiguous() for tensor in (x, delta, A, B, C)]
    (tokens, channels), states, y = x.shape, A.shape[1], torch.empty_like(inputs[0])
    grid = (triton.cdiv(tokens, CHUNK), triton.cdiv(channels, BAND))
    ends, spans = y.new_empty(grid[0], channels, states), y.new_empty(grid[0], channels)
    order = (tokens, tokens - 1, -1) if reverse else (tokens, 0, 1)
    with torch.cuda.device_of(x):
        for second in (False, True):
            sizes = constants(channels, states)
            kernel[grid](*inputs, ends, spans, y, *order, **sizes, SECOND_PASS=second)
    return y.to(x.dtype)
