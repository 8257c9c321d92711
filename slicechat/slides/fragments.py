"""Separate pieces of tissue, and words for where things lie."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from slicechat.slides.geometry import Box, Floats, area_mm2
from slicechat.slides.tissue import Tissue

SMALLEST_FRAGMENT_MM2 = 0.02  # smaller specks count towards the area, but not as fragments


@dataclass(frozen=True)
class Fragment:
    box: Box
    centre: tuple[float, float]  # slide pixels
    area_mm2: float
    length_mm: float  # greatest straight-line extent
    touches_edge: bool


def find_fragments(tissue: Tissue, least_mm2: float = SMALLEST_FRAGMENT_MM2) -> list[Fragment]:
    """Largest first. Pieces that touch are one fragment."""
    count, labels, stats, centres = cv2.connectedComponentsWithStats(tissue.mask.view(np.uint8))
    rows, columns = tissue.mask.shape
    fragments = []
    for label in range(1, count):
        x, y, width, height, pixels = (int(value) for value in stats[label])
        if area_mm2(pixels, tissue.mpp) < least_mm2:
            continue
        piece = (labels[y : y + height, x : x + width] == label).view(np.uint8)
        outline = max(
            cv2.findContours(piece, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len
        )
        hull = cv2.convexHull(outline).reshape(-1, 2)
        longest = np.linalg.norm(hull[:, None] - hull, axis=2).max() + 1
        centre_x, centre_y = (centres[label] + 0.5) * tissue.downsample
        fragments.append(
            Fragment(
                box=Box(*(value * tissue.downsample for value in (x, y, width, height))),
                centre=(float(centre_x), float(centre_y)),
                area_mm2=area_mm2(pixels, tissue.mpp),
                length_mm=float(longest * tissue.mpp / 1000),
                touches_edge=min(x, y, columns - x - width, rows - y - height) == 0,
            )
        )
    return sorted(fragments, key=lambda fragment: -fragment.area_mm2)


def name_places(points: Floats, tissue_points: Floats) -> list[str]:
    """Where points [n, 2] lie among the tissue as a whole, with the slide shown unrotated."""
    middle, spread = tissue_points.mean(axis=0), max(tissue_points.std(axis=0).max(), 1)
    offsets = (points - middle) / spread
    least = np.maximum(0.5, math.tan(math.pi / 8) * np.abs(offsets).max(axis=1, keepdims=True))
    sides = (np.sign(offsets) * (np.abs(offsets) > least)).astype(int).tolist()
    horizontal, vertical = ("", "right", "left"), ("", "lower", "upper")
    return [f"{vertical[y]} {horizontal[x]}".strip() or "central" for x, y in sides]
