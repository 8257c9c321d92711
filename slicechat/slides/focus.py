"""How sharp a tile is: its finest detail, against detail the size of a nucleus."""

import math

import cv2
import numpy as np

from slicechat.slides.geometry import Pixels

BLURRED = 0.52  # sharp tissue is near 0.9; this is a Gaussian blur of about 0.7 µm
ILLEGIBLE = 0.35  # about 1.3 µm


def sharpness(tile: Pixels) -> float:
    """Of a tile at 1 µm/px. NaN where there is too little to judge, as in fat."""
    green = tile[..., 1].astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (1, 3))
    contrast = float(np.std(fine - coarse))
    if contrast < 1 or np.mean(green < 200) < 0.3:
        return math.nan
    return float(np.std(green - fine)) / contrast
