"""A slide of any format, read at any magnification."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from slicechat.errors import NoScaleError, SlicechatError, UnreadableRegionError
from slicechat.progress import Progress, silent
from slicechat.slides.formats import open_reader
from slicechat.slides.geometry import Box, Mask, Pixels, Size
from slicechat.slides.scale import read_scale

MAX_SIDE = 1_000_000
BLOCK_SIDE = 2048  # level pixels decoded at once for an overview
SMALLEST_RETRY = 128  # level pixels; a damaged block is split down to this size


class Slide:
    def __init__(self, path: str | Path, *, mpp: float | None = None) -> None:
        self.path = Path(path)
        self.reader = open_reader(self.path)
        self.size = self.reader.metadata.size
        if max(self.size) > MAX_SIDE:
            raise SlicechatError(
                f"{self.path.name} is {self.size.width:,} × {self.size.height:,} pixels; "
                f"the limit is {MAX_SIDE:,} a side. Export the part that holds the tissue."
            )
        self.scale = read_scale(self.reader.metadata, mpp)

    @property
    def mpp(self) -> float:
        if self.scale.mpp is None:
            raise NoScaleError(
                f"{self.path.name} has no usable scale: {self.scale.origin}. Give its microns "
                "per pixel, for example --mpp 0.25 for a 40x scan or --mpp 0.5 for 20x."
            )
        return self.scale.mpp

    def set_mpp(self, mpp: float) -> None:
        self.scale = read_scale(self.reader.metadata, mpp)

    def label(self) -> Image.Image:
        """The photograph of the paper label, which may name the patient."""
        label: Image.Image | None = getattr(self.reader, "label", lambda: None)()
        if label is None:
            raise SlicechatError("This file holds no label image.")
        return label.convert("RGB")

    def check_present(self) -> None:
        if not self.path.exists():
            raise SlicechatError(
                f"{self.path} has vanished. Put it back; analysis resumes where it stopped."
            )

    def level_for(self, downsample: float, stored_only: bool = False) -> int:
        """The level within 0.1 of `downsample`, or else the nearest finer one."""
        levels = self.reader.metadata.downsamples
        limit = max(downsample + 0.1, downsample * 1.01)
        fine = {i for i, level in enumerate(levels) if level <= limit}
        return max(
            fine - {*self.reader.metadata.derived_levels} if stored_only else fine, default=0
        )

    def read(self, box: Box, size: Size, resample: int = Image.Resampling.BICUBIC) -> Pixels:
        """The region `box`, resized to `size`."""
        pixels = self.read_unresized(box, size)
        if pixels.shape[1::-1] == size:
            return pixels
        return np.asarray(Image.fromarray(pixels).resize(size, resample))

    def read_unresized(self, box: Box, size: Size, stored_only: bool = False) -> Pixels:
        """The region `box`, from the level that suits `size`."""
        level = self.level_for(max(box.width / size.width, box.height / size.height), stored_only)
        downsample = self.reader.metadata.downsamples[level]
        stored = Size(max(1, round(box.width / downsample)), max(1, round(box.height / downsample)))
        return self.reader.read(level, box.x, box.y, stored)

    def read_around_damage(
        self, box: Box, downsample: int, progress: Progress = silent
    ) -> tuple[Pixels, Mask]:
        """`box` shrunk by `downsample` in bounded memory, and where it could not be decoded."""
        shrink = downsample / self.reader.metadata.downsamples[self.level_for(downsample)]
        width, height = math.ceil(box.width / downsample), math.ceil(box.height / downsample)
        pixels = np.full((height, width, 3), 255, np.uint8)
        damage = np.zeros((height, width), bool)

        def fill(left: int, top: int, side: int) -> None:
            size = Size(min(side, width - left), min(side, height - top))
            if min(size) <= 0:
                return
            x, y = box.x + left * downsample, box.y + top * downsample
            part = Box(x, y, size.width * downsample, size.height * downsample)
            target = np.s_[top : top + side, left : left + side]
            try:
                pixels[target] = self.read(part, size, Image.Resampling.BOX)
            except UnreadableRegionError:
                self.check_present()
                if side == 1 or side * shrink <= SMALLEST_RETRY:
                    damage[target] = True
                    return
                for right, down in ((0, 0), (1, 0), (0, 1), (1, 1)):
                    fill(left + right * side // 2, top + down * side // 2, side // 2)

        side = 2 ** max(0, round(math.log2(BLOCK_SIDE / shrink)))
        corners = [(x, y) for y in range(0, height, side) for x in range(0, width, side)]
        for done, (left, top) in enumerate(corners):
            progress("Finding tissue", done, len(corners))
            fill(left, top, side)
        return pixels, damage

    def overview(self, downsample: int, progress: Progress = silent) -> tuple[Pixels, Mask]:
        return self.read_around_damage(Box(0, 0, *self.size), downsample, progress)
