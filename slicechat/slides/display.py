"""A slide as a screen shows it: deep-zoom tiles, crops and thumbnails, in sRGB."""

import io
import math
import threading
from contextlib import suppress

from PIL import Image, ImageCms

from slicechat.errors import SlicechatError
from slicechat.slides.geometry import Box
from slicechat.slides.slide import Slide

TILE_SIDE = 256
OVERVIEW_PIXELS = 16_000_000
UNREADABLE = (128, 128, 128)  # so that damage is never taken for glass


class Display:
    def __init__(self, slide: Slide) -> None:
        self.slide, metadata = slide, slide.reader.metadata
        self.finest = math.ceil(math.log2(max(slide.size)))
        # A slide without small levels gets one, built once, or each wide view would read it all.
        shrink = math.sqrt(slide.size.width * slide.size.height / OVERVIEW_PIXELS)
        lacks_levels = shrink > 2 * metadata.downsamples[-1]
        self.overview_downsample = 2 ** math.ceil(math.log2(shrink)) if lacks_levels else None
        self.overview: Image.Image | None = None
        self.progress: tuple[str, int, int] | None = None  # while the overview is being built
        self.lock = threading.Lock()
        self.to_srgb = None
        if metadata.icc_profile:
            with suppress(OSError, ImageCms.PyCMSError):  # a broken profile is no reason to refuse
                profile, srgb = io.BytesIO(metadata.icc_profile), ImageCms.createProfile("sRGB")
                self.to_srgb = ImageCms.buildTransform(
                    ImageCms.ImageCmsProfile(profile),
                    srgb,
                    "RGB",
                    "RGB",
                    flags=ImageCms.Flags.NOCACHE,
                )

    def tile(self, level: int, column: int, row: int) -> Image.Image:
        """Level 0 is one pixel wide, and each level doubles it."""
        if not 0 <= level <= self.finest:
            raise SlicechatError("The slide has no such level.")
        downsample = 2 ** (self.finest - level)
        side = TILE_SIDE * downsample
        return self._read(Box(column * side, row * side, side, side), downsample)

    def crop(self, box: Box, side: int) -> Image.Image:
        """`box`, no larger than `side` pixels."""
        longest = max(box.width, box.height, side)
        picture = self._read(box, 2 ** math.floor(math.log2(longest / side)))
        picture.thumbnail((side, side))
        return picture

    def _read(self, box: Box, downsample: int) -> Image.Image:
        width = min(box.width, self.slide.size.width - box.x)
        height = min(box.height, self.slide.size.height - box.y)
        if min(box.x, box.y, width - 1, height - 1) < 0:
            raise SlicechatError("That place is not on the slide.")
        stored = self.overview_downsample
        if stored and downsample >= stored:
            size = (math.ceil(width / downsample), math.ceil(height / downsample))
            left, top, right, bottom = (
                v / stored for v in (*box[:2], box.x + width, box.y + height)
            )
            picture = self._overview(stored).resize(
                size, Image.Resampling.BOX, (left, top, right, bottom)
            )
        else:
            pixels, damage = self.slide.read_around_damage(Box(*box[:2], width, height), downsample)
            pixels[damage] = UNREADABLE
            picture = Image.fromarray(pixels)
        return self.to_srgb.apply(picture) if self.to_srgb else picture

    def _overview(self, downsample: int) -> Image.Image:
        def report(step: str, done: int, total: int) -> None:
            self.progress = ("Building an overview", done, total)

        with self.lock:
            if self.overview is None:
                try:
                    pixels, damage = self.slide.overview(downsample, report)
                finally:
                    self.progress = None
                pixels[damage] = UNREADABLE
                self.overview = Image.fromarray(pixels)
            return self.overview
