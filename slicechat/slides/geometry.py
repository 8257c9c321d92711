"""Coordinate spaces and units.

Positions are (x, y), with y pointing down, in one of three spaces:

- slide pixels: level 0, with the origin at the corner of the scanned area;
- level pixels: one level of the file's pyramid;
- mask pixels: the low-resolution overview on which tissue is found.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # [height, width, 3], RGB
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Names = NDArray[np.str_]


class Size(NamedTuple):
    width: int
    height: int


class Box(NamedTuple):
    """A rectangle, in slide pixels unless its name says otherwise."""

    x: int
    y: int
    width: int
    height: int


def area_mm2(pixel_count: float, mpp: float) -> float:
    return float(pixel_count * (mpp / 1000) ** 2)
