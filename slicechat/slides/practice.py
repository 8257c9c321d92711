"""Drawn tissue: a slide to practise on, and tiles to set scales by. Nothing trains on it."""

from pathlib import Path

import cv2
import numpy as np

from slicechat.slides.geometry import Pixels
from slicechat.storage import home_folder, writing

NAME = "synthetic-practice-slide.tiff"
MPP, WIDTH, HEIGHT = 1.0, 5120, 3584
GLASS, STROMA, FIBRE = (244, 243, 245), (236, 178, 206), (222, 142, 184)
CYTOPLASM, NUCLEUS = (200, 142, 196), (82, 52, 136)
# Centre, half-axes and tilt of each fragment, and what fills it.
FRAGMENTS = (
    ((1500, 1200), (1150, 620), -18, "glands"),
    ((3850, 1350), (720, 620), 30, "lymphoid"),
    ((2700, 2750), (1300, 400), 6, "fat"),
)


def is_practice_slide(path: Path) -> bool:
    return path.name == NAME


def practice_slide() -> Path:
    path = home_folder("slides") / NAME
    if not path.exists():
        with writing(path) as scratch:
            write_pyramid(scratch, _draw(), MPP)
    return path


def write_pyramid(path: Path, pixels: Pixels, mpp: float | None) -> None:
    import tifffile

    with tifffile.TiffWriter(path) as tiff:
        for downsample in (1, 4):
            size = (pixels.shape[1] // downsample, pixels.shape[0] // downsample)
            per_cm = 1e4 / (mpp * downsample) if mpp else None
            tiff.write(
                cv2.resize(pixels, size, interpolation=cv2.INTER_AREA),
                tile=(256, 256),
                photometric="rgb",
                compression="jpeg",
                subfiletype=int(downsample > 1),
                resolution=(per_cm, per_cm) if per_cm else None,
                resolutionunit="CENTIMETER" if per_cm else None,
                metadata=None,
            )


def drawn_tiles(side: int, count: int = 12) -> Pixels:
    """Always the same tiles, from pale to dark, soft to grainy, and at several scales."""
    random, tiles = np.random.default_rng(0), []
    for index in range(count):
        drawn = int(side / random.uniform(0.6, 2))
        tile = _texture(FRAGMENTS[index % 3][-1], drawn, drawn, random)
        if index % 4 == 0:
            tile[: drawn // 2] = GLASS
        soft = cv2.GaussianBlur(cv2.resize(tile, (side, side)), (0, 0), random.uniform(0.3, 1.2))
        grain = cv2.GaussianBlur(random.normal(0, random.uniform(0, 40), (side, side)), (0, 0), 0.8)
        gamma = np.exp(random.uniform(-0.9, 0.9) + random.uniform(-0.3, 0.3, 3))
        tiles.append(255 * ((soft + grain[..., None]).clip(1, 255) / 255) ** gamma)
    return np.array(tiles, np.uint8)


def _draw() -> Pixels:
    random = np.random.default_rng(0)
    slide = np.full((HEIGHT, WIDTH, 3), GLASS, np.uint8)
    for centre, axes, tilt, kind in FRAGMENTS:
        outline = _outline(centre, axes, tilt, random)
        x, y, width, height = cv2.boundingRect(outline)
        inside = np.zeros((height, width), np.uint8)
        cv2.fillPoly(inside, [outline - (x, y)], 1)
        texture = _texture(kind, width, height, random)
        np.copyto(slide[y : y + height, x : x + width], texture, where=inside[..., None] > 0)
    grey = (170, 170, 170)
    cv2.putText(slide, "SYNTHETIC", (150, HEIGHT - 120), cv2.FONT_HERSHEY_SIMPLEX, 5, grey, 5)
    return np.asarray(cv2.GaussianBlur(slide, (0, 0), 0.8), np.uint8)


def _outline(
    centre: tuple[int, int], axes: tuple[int, int], tilt: float, random: np.random.Generator
) -> np.ndarray[tuple[int, int], np.dtype[np.int32]]:
    turn = np.linspace(0, 2 * np.pi, 360)
    wobble = 1 + sum(0.12 / k * np.sin(k * turn + random.uniform(0, 7)) for k in range(2, 12))
    points = (axes[0] * np.cos(turn) + 1j * axes[1] * np.sin(turn)) * wobble
    points = points * np.exp(1j * np.radians(tilt)) + complex(*centre)
    return np.stack([points.real, points.imag], axis=1).astype(np.int32)


def _texture(kind: str, width: int, height: int, random: np.random.Generator) -> Pixels:
    canvas = np.full((height, width, 3), STROMA, np.uint8)

    def scatter(spacing: float, axes: tuple[int, int], colour: tuple[int, int, int]) -> None:
        for x, y in random.integers(
            0, (width, height), (int(width * height / spacing**2), 2)
        ).tolist():
            cv2.ellipse(canvas, (x, y), axes, random.normal(20, 25), 0, 360, colour, -1)

    def lattice(pitch: int) -> list[list[int]]:
        rows, columns = np.mgrid[: height // pitch + 2, : width // pitch + 2]
        places = np.stack([columns + rows % 2 / 2, rows * 0.9], axis=2).reshape(-1, 2)
        return list(((places + random.normal(0, 0.05, places.shape)) * pitch).astype(int).tolist())

    scatter(22, (22, 1), FIBRE)
    scatter({"glands": 22, "lymphoid": 8.5, "fat": 45}[kind], (4, 3), NUCLEUS)
    if kind == "fat":
        for x, y in lattice(64):
            if x > width * 0.4 + random.normal(0, 90):
                cv2.circle(canvas, (x, y), 30, GLASS, -1)
    if kind == "glands":
        for x, y in lattice(140):
            radius = int(random.integers(42, 58))
            cv2.circle(canvas, (x, y), radius, CYTOPLASM, -1)
            cv2.circle(canvas, (x, y), radius // 3, GLASS, -1)
            for degrees in range(0, 360, 14):
                at = complex(x, y) + (radius - 8) * np.exp(1j * np.radians(degrees))
                cv2.ellipse(
                    canvas, (int(at.real), int(at.imag)), (6, 3), degrees, 0, 360, NUCLEUS, -1
                )
    return canvas
