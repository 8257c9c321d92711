"""Scanner formats, through OpenSlide."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import openslide
from PIL import Image, ImageColor

from slicechat.errors import UnreadableRegionError
from slicechat.slides.geometry import Pixels, Size
from slicechat.slides.readers.base import Metadata, to_rgb


class VendorReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.handle = openslide.OpenSlide(path)
        tags = dict(self.handle.properties)
        self.vendor = tags["openslide.vendor"]
        self.left = int(tags.get("openslide.bounds-x", 0))
        self.top = int(tags.get("openslide.bounds-y", 0))
        width, height = self.handle.dimensions
        red, green, blue, *_ = ImageColor.getrgb(
            "#" + tags.get("openslide.background-color", "ffffff")
        )
        self.background = (red, green, blue)
        mpp_x, mpp_y = tags.get("openslide.mpp-x"), tags.get("openslide.mpp-y")
        profile = self.handle.color_profile
        self.metadata = Metadata(
            size=Size(
                int(tags.get("openslide.bounds-width", width)),
                int(tags.get("openslide.bounds-height", height)),
            ),
            downsamples=self.handle.level_downsamples,
            claimed_mpp=(float(mpp_x), float(mpp_y or mpp_x)) if mpp_x else None,
            mpp_origin="TIFF resolution tag" if self.vendor == "generic-tiff" else "scanner",
            icc_profile=profile.tobytes() if profile else None,
        )

    def read(self, level: int, x: int, y: int, size: Size) -> Pixels:
        for _ in range(2):
            try:
                region = self.handle.read_region((self.left + x, self.top + y), level, size)
                return to_rgb(np.asarray(region), self.background)
            except openslide.OpenSlideError as error:
                # One bad tile spoils the handle for good, perhaps another thread's tile.
                cause = error
                with suppress(openslide.OpenSlideError):  # the file may be gone
                    self.handle = openslide.OpenSlide(self.path)
        raise UnreadableRegionError(f"{self.path.name}: {cause}")

    def label(self) -> Image.Image | None:
        images = self.handle.associated_images  # some scanners show the label only in the macro
        return images.get("label") or images.get("macro")

    def files(self) -> list[Path]:
        if self.vendor == "mirax":
            return [self.path, *sorted(self.path.with_suffix("").iterdir())]
        if self.path.suffix.lower() in (".vms", ".vmu") or self.vendor == "trestle":
            siblings = self.path.parent.iterdir()
            return sorted(p for p in siblings if p.is_file() and p.name.startswith(self.path.stem))
        return [self.path]
