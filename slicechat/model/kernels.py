"""What the Numba kernels share."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray

Array = NDArray[np.float32]
F = np.float32
LOG2_E = F(1.4426950408889634)
# No "nnan" or "ninf": a NaN must reach the output.
FAST = {"contract", "reassoc", "nsz", "arcp"}
kernel = njit(nogil=True, cache=True, fastmath=FAST, error_model="numpy")
inlined = njit(inline="always", fastmath=FAST, error_model="numpy")


@inlined
def exp2(power: Any) -> Any:
    """2 ** power for power <= 0, to 2e-7. A call to libm would stop the loop from vectorising."""
    power = max(power, F(-100))
    whole = np.floor(power)
    f = power - whole
    tail = F(0.05579988) + f * (F(0.00901708) + f * F(0.00186711))
    fraction = F(1) + f * (F(0.69315131) + f * (F(0.24016446) + f * tail))
    return fraction * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


def in_parallel(job: Callable[[int], None], count: int) -> None:
    # Plain threads: Numba's own pool aborts when two threads enter it at once.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(job, range(count)))
