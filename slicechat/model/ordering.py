"""Grid coordinates, the two token orders, and how many tokens each router keeps."""

import numpy as np
import torch
from torch import Tensor

HILBERT_BITS = 10  # fixed: a curve fitted to the slide would be transposed half of the time


def released_grid(corners: Tensor) -> Tensor:
    """The released models' rule from slide pixels [N, 2] to grid coordinates, quirks included."""
    grid = (corners - corners.min(dim=0).values).float() / 512
    step_x, step_y = np.gcd.reduce(grid.long().numpy(), axis=0)
    return grid / int(step_x) if step_x == step_y > 1 else grid


def raster_order(grid: Tensor) -> Tensor:
    by_x = grid[:, 0].argsort(stable=True)
    return by_x[grid[by_x, 1].argsort(stable=True)]


def hilbert_keys(grid: Tensor) -> Tensor:
    last = 2**HILBERT_BITS - 1
    x, y = (grid.long() & last).unbind(dim=1)
    keys = torch.zeros_like(x)
    for bit in reversed(range(HILBERT_BITS)):
        right, down = x >> bit & 1, y >> bit & 1
        keys += 4**bit * (3 * right ^ down)
        mirror = right * last  # x ^ last is last - x
        x, y = torch.where(down == 0, y ^ mirror, x), torch.where(down == 0, x ^ mirror, y)
    return keys


def hilbert_order(grid: Tensor) -> Tensor:
    return hilbert_keys(grid).argsort(stable=True)


def keep_counts(tokens: int, keep: float, routers: int) -> list[int]:
    """Token counts before the first router and after each, rounded in float32 as in training."""
    rate = np.float32(keep ** (1 / routers))
    counts = [tokens]
    for _ in range(routers):
        counts.append(max(1, int(np.rint(np.float32(counts[-1]) * rate))))
    return counts


def lowest_window(scores: Tensor, length: int) -> int:
    """Where the run of `length` scores with the lowest sum starts; the earliest wins a tie."""
    totals = torch.cat([scores.new_zeros(1), scores]).float().cumsum(dim=0)
    return int((totals[length:] - totals[: len(totals) - length]).argmin())
