"""Random changes to a tile that leave its tissue type alone."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from slicechat.slides.geometry import Pixels
from slicechat.slides.restaining import DYES, restain

GLASS = 243


def crop(context: Pixels, side: int, random: Generator) -> Pixels:
    """The middle of `context`: turned, mirrored, scaled and a little off centre."""
    angle = random.uniform(0, 360) if random.random() < 0.5 else 90 * random.integers(4)
    centre = len(context) / 2 + random.uniform(-6, 6, 2)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), float(angle), factor(random, 1.35))
    matrix[:, 2] = matrix[:, 2] + side / 2 - centre
    tile = cv2.warpAffine(
        context, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return np.ascontiguousarray(tile[:, :: random.choice([-1, 1])], np.uint8)


def cut_edge(tile: Pixels, random: Generator) -> Pixels:
    """Part of the tile becomes glass."""
    beyond = _distance_from_a_line(len(tile), random) > random.uniform(0, 35)
    return np.where(beyond[..., None], np.uint8(GLASS), tile)


def recolour(tile: Pixels, random: Generator) -> Pixels:
    strengths = [factor(random, 1.6), factor(random, 2.0), factor(random, 1.5)]
    dyes = (DYES + random.normal(0, 0.07, (3, 3))) * np.array(strengths)[:, None]
    tile = restain(tile, dyes * factor(random, 1.35))
    levels = (np.arange(256)[:, None] / 255) ** factor(random, 1.3)
    table = 255 * levels * random.normal(1, 0.025, 3) * random.uniform(0.92, 1.05)
    return np.asarray(cv2.LUT(tile, table.clip(0, 255).astype(np.uint8)[:, None]), np.uint8)


def rescan(tile: Pixels, random: Generator) -> Pixels:
    """Another scanner's focus, sharpening and compression."""
    if random.random() < 0.6:
        soft = cv2.GaussianBlur(tile, (0, 0), random.uniform(0.4, 1.3))
        weight = random.choice([0, 0, 1.6, 2.0])  # 0 blurs; above 1 sharpens
        tile = np.asarray(cv2.addWeighted(tile, weight, soft, 1 - weight, 0), np.uint8)
    if random.random() < 0.35:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))]
        stored = cv2.imencode(".jpg", tile[..., ::-1], quality)[1]
        tile = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB), np.uint8)
    return tile


def _distance_from_a_line(side: int, random: Generator) -> NDArray[np.float64]:
    """Signed, from a slightly wavy line through the tile's centre."""
    y, x = np.mgrid[:side, :side] - side / 2
    angle, phase = random.uniform(0, 2 * math.pi, 2)
    along = y * math.cos(angle) - x * math.sin(angle)
    wave = random.uniform(0, 6) * np.sin(along / random.uniform(12, 40) + phase)
    return np.asarray(x * math.cos(angle) + y * math.sin(angle) + wave)


def factor(random: Generator, most: float) -> float:
    return float(most ** random.uniform(-1, 1))
