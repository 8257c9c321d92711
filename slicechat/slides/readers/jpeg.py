"""Aperio and plain pyramidal TIFFs, whose JPEG chunks are decoded here, each once.

JPEG can be decoded at a half, a quarter or an eighth of its size for much less work. Those sizes
stand in for the levels that the file lacks, such as 20x in a 40x scan.
"""

import threading
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg
import tifffile

from slicechat.errors import UnreadableRegionError
from slicechat.slides.geometry import Box, Pixels, Size
from slicechat.slides.readers.base import CHUNK_CACHE_PIXELS, stitch
from slicechat.slides.readers.vendor import VendorReader

VENDORS = ("aperio", "generic-tiff")
START, MARKER_BYTES = b"\xff\xd8", 2
# Only the TIFF says how a chunk's colours are coded. This segment passes it on to the decoder.
ADOBE = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"
TRANSFORMS = {tifffile.PHOTOMETRIC.RGB: b"\x00", tifffile.PHOTOMETRIC.YCBCR: b"\x01"}


class JpegReader(VendorReader):
    """Other vendors' and codecs' files are left to OpenSlide."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.levels: list[tuple[Any, int]] = []  # a page, and how much decoding shrinks it
        if self.vendor not in VENDORS:
            return
        self.tiff, self.lock = tifffile.TiffFile(path), threading.Lock()
        tiled = [each for frame in self.tiff.pages if (each := frame.aspage()).is_tiled]
        by_size = {(page.imagewidth, page.imagelength): page for page in reversed(tiled)}
        pages: list[Any] = [by_size.get(size) for size in self.handle.level_dimensions]
        if not all(map(_is_plain_jpeg, pages)):
            return
        stored, downsamples = self.metadata.downsamples, []
        for page, downsample, coarser in zip(pages, stored, [*stored[1:], np.inf], strict=True):
            for shrink in (1, 2, 4, 8):
                if shrink == 1 or downsample * shrink < 0.9 * coarser:
                    self.levels.append((page, shrink))
                    downsamples.append(downsample * shrink)
        derived = [level for level, (_, shrink) in enumerate(self.levels) if shrink > 1]
        self.metadata = replace(self.metadata, downsamples=downsamples, derived_levels=derived)
        chunk_pixels = tiled[0].tilewidth * tiled[0].tilelength
        self.chunk = lru_cache(maxsize=CHUNK_CACHE_PIXELS // chunk_pixels + 1)(self._decode)

    def read(self, level: int, x: int, y: int, size: Size) -> Pixels:
        if not self.levels:
            return super().read(level, x, y, size)
        (page, shrink), downsample = self.levels[level], self.metadata.downsamples[level]
        return stitch(
            partial(self.chunk, level),
            Size(page.tilewidth // shrink, page.tilelength // shrink),
            Size(-(-page.imagewidth // shrink), -(-page.imagelength // shrink)),
            Box(round(x / downsample), round(y / downsample), *size),
        )

    def _decode(self, level: int, column: int, row: int) -> Pixels:
        page, shrink = self.levels[level]
        index = row * -(-page.imagewidth // page.tilewidth) + column
        shape = (page.tilelength // shrink, page.tilewidth // shrink, 3)
        if not page.databytecounts[index]:  # never scanned
            return np.full(shape, self.background, np.uint8)
        tables = (page.jpegtables or b"")[MARKER_BYTES:-MARKER_BYTES]
        head = START + ADOBE + TRANSFORMS[page.photometric] + tables
        try:
            with self.lock:
                self.tiff.filehandle.seek(page.dataoffsets[index])
                data = self.tiff.filehandle.read(page.databytecounts[index])
            pixels: Pixels = simplejpeg.decode_jpeg(
                head + data[MARKER_BYTES:], min_height=shape[0], min_width=shape[1], strict=True
            )
        except (ValueError, OSError) as error:
            raise UnreadableRegionError(f"{self.path.name}: {error}") from error
        if pixels.shape != shape:
            raise UnreadableRegionError(f"{self.path.name}: a JPEG chunk has the wrong size")
        return pixels


def _is_plain_jpeg(page: Any) -> bool:
    return (
        page is not None
        and page.compression == tifffile.COMPRESSION.JPEG
        and page.photometric in TRANSFORMS
        and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        and page.tilewidth % 8 == page.tilelength % 8 == 0
    )
