"""Wilson's 95% interval of a proportion."""

import math

Z = 1.959964


def wilson(right: float, total: float) -> tuple[float, float]:
    centre = (right + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(right * (total - right) / total + Z**2 / 4) / (total + Z**2)
    return max(0, centre - half), min(1, centre + half)
