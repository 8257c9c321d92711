"""Tiles with a tissue label: from the user's slides, and from two public sets."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from slicechat.analysis.pipeline import open_scaled
from slicechat.analysis.result import Settings
from slicechat.errors import SlicechatError
from slicechat.slides.geometry import Box, Pixels, Size
from slicechat.slides.stain import FIELD_PIXELS
from slicechat.slides.tiles import Tiling
from slicechat.tables import ListedSlide, TileLabel

TILING = Tiling(pixels=112, mpp=1.0, rule="exact")
MARGIN = 24  # pixels around a tile, so that it can be turned and scaled
CONTEXT = TILING.pixels + 2 * MARGIN
KATHER_MPP, EBHI_MPP = 0.495, 1.3
FEWEST_IMAGES = 22
KATHER_LABELS = {
    "01_TUMOR": "glandular",
    "02_STROMA": "stroma",
    "04_LYMPHO": "lymphoid",
    "06_MUCOSA": "glandular",
    "07_ADIPOSE": "fat",
}
# Kather's "debris" mixes four tissues. These are model-labelled, by the image they were cut from.
KATHER_DEBRIS = {
    "blood": "01_023 01_024 04_020 04_030 06_029 06_037 06_038",
    "necrosis": "03_010 03_014 03_024 03_029 03_031 09_004",
    "stroma": "07_002 08_021 08_023 08_024",
    "mucin": "04_001 04_002 04_003 04_004 04_010 04_012 04_021 05_031 09_002 09_003 09_018 10_018",
}


@dataclass(frozen=True)
class Example:
    context: Pixels  # the tile with its margin
    label: str
    source: str  # tiles of one source are alike, so each counts for less
    is_public: bool = False

    @property
    def tile(self) -> Pixels:
        return self.context[MARGIN:-MARGIN, MARGIN:-MARGIN]


def slide_examples(entry: ListedSlide, labels: list[TileLabel]) -> Iterator[Example]:
    slide, _ = open_scaled(entry.path, Settings(mpp=entry.mpp))
    step = TILING.step(slide.mpp)
    margin = round(step * MARGIN / TILING.pixels)
    for tile in labels:
        if tile.x >= slide.size.width or tile.y >= slide.size.height:
            raise SlicechatError(f"The tile at {tile.x}, {tile.y} lies outside {entry.path}.")
        x, y = max(0, tile.x - margin), max(0, tile.y - margin)
        box = Box(x, y, step + 2 * margin, step + 2 * margin)
        yield Example(slide.read(box, Size(CONTEXT, CONTEXT)), tile.label, entry.case)


def kather_examples(folder: Path) -> Iterator[Example]:
    """Its tiles are smaller than ours, so they are mirrored outwards."""
    for path in _images(folder, "*CRC-Prim-HE-*.tif"):
        origin = re.findall(r"HE-(\d+(?:_\d+)?)", path.name)[0]
        debris = (label for label, origins in KATHER_DEBRIS.items() if origin in origins.split())
        is_debris = path.parent.name == "05_DEBRIS"
        if label := next(debris, None) if is_debris else KATHER_LABELS.get(path.parent.name):
            tile = _at_our_scale(path, KATHER_MPP, "RGB")
            before, after = (CONTEXT - len(tile)) // 2, (CONTEXT - len(tile) + 1) // 2
            context = np.pad(tile, [(before, after), (before, after), (0, 0)], "symmetric")
            yield Example(context, label, f"Kather {origin[:2]}", is_public=True)


def ebhi_examples(folder: Path) -> Iterator[Example]:
    """From each field, the corner that its mask shows to be most glandular."""
    for mask_path in _images(folder, "label/*.png"):
        path = mask_path.parent.with_name("image") / mask_path.name
        field, mask = _at_our_scale(path, EBHI_MPP, "RGB"), _at_our_scale(mask_path, EBHI_MPP, "L")
        ends = (slice(CONTEXT), slice(-CONTEXT, None))
        share, rows, columns = max(
            ((mask[y, x][MARGIN:-MARGIN, MARGIN:-MARGIN].mean(), y, x) for y in ends for x in ends),
            key=lambda corner: corner[0],
        )
        if share > 127:
            yield Example(field[rows, columns], "glandular", path.parts[-3], is_public=True)


def public_fields(kather: Path | None, ebhi: Path | None, count: int) -> dict[str, Pixels]:
    """For the stain judge: fields of each of Kather's slides, and of EBHI-Seg's larger cases."""
    cases: dict[tuple[str, float], list[Path]] = defaultdict(list)
    for path in _images(kather, "0[1-6]_*/*CRC-Prim-HE-*.tif") if kather else []:
        cases["Kather " + re.findall(r"HE-(\d\d)", path.name)[0], KATHER_MPP].append(path)
    for path in _images(ebhi, "image/*.png") if ebhi else []:
        cases["EBHI " + path.name.upper().split("-")[0], EBHI_MPP].append(path)
    random, fields = np.random.default_rng(0), {}
    for (case, mpp), paths in cases.items():
        if len(paths) >= FEWEST_IMAGES:
            images = (
                _at_our_scale(paths[i], mpp, "RGB") for i in random.permutation(len(paths))[:count]
            )
            crops = [square for image in images for square in _squares(image, FIELD_PIXELS)]
            fields[case] = np.vstack([crops[i] for i in random.integers(len(crops), size=count)])
    return fields


def _squares(image: Pixels, side: int) -> list[Pixels]:
    starts = range(0, len(image) - side + 1, side)
    return [image[y : y + side, x : x + side] for y in starts for x in starts]


def _images(folder: Path, pattern: str) -> list[Path]:
    if paths := sorted(folder.rglob(pattern)):
        return paths
    raise SlicechatError(f"{folder} holds no images like {pattern}. Is it the data set's folder?")


def _at_our_scale(path: Path, mpp: float, mode: str) -> Pixels:
    with Image.open(path) as image:
        side = round(image.width * mpp / TILING.mpp)
        return np.asarray(image.convert(mode).resize((side, side), Image.Resampling.BICUBIC))
