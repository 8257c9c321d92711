"""OME-TIFF, stripped TIFF, and the codecs and sample types that OpenSlide lacks."""

import threading
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from slicechat.errors import SlicechatError, UnreadableRegionError
from slicechat.slides.geometry import Box, Pixels, Size
from slicechat.slides.readers.base import CHUNK_CACHE_PIXELS, Metadata, stitch, to_rgb

MICRONS_PER_TIFF_UNIT = {2: 25_400.0, 3: 10_000.0, 4: 1_000.0, 5: 1.0}
MICRONS_PER_OME_UNIT = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}


class TiffReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tiff = tifffile.TiffFile(path)
        self.lock = threading.Lock()
        series = max(self.tiff.series, key=lambda series: series.size)
        # Each level is one page, or three where red, green and blue are stored apart.
        self.levels: list[list[Any]] = [list(level.pages) for level in series.levels]
        page = self.levels[0][0].keyframe
        planes = len(self.levels[0]) * page.samplesperpixel
        if len(self.levels[0]) > 1 and not (planes == 3 and "C" in series.axes):
            raise SlicechatError(
                f"{path.name} is a stack of {len(self.levels[0])} images (axes {series.axes}). "
                "Export one plane as RGB."
            )
        if page.dtype.kind != "u" or page.bitspersample > 16 or planes > 5:
            raise SlicechatError(
                f"{path.name} holds {planes} channels of {page.dtype}. Export it as 8-bit RGB."
            )
        widths = [level[0].keyframe.imagewidth for level in self.levels]
        self.metadata = Metadata(
            Size(page.imagewidth, page.imagelength),
            [page.imagewidth / width for width in widths],
            *self._scale(page, self.tiff.series.index(series)),
            icc_profile=page.iccprofile,
        )
        chunk_pixels = _chunk_size(page).width * _chunk_size(page).height
        self.chunk = lru_cache(maxsize=CHUNK_CACHE_PIXELS // chunk_pixels + 1)(self._decode)

    def _scale(self, page: Any, series_index: int) -> tuple[tuple[float, float] | None, str]:
        if self.tiff.ome_metadata:
            images = ElementTree.fromstring(self.tiff.ome_metadata).findall(".//{*}Pixels")
            tags = images[series_index].attrib
            x, y = (
                float(tags.get(f"PhysicalSize{axis}", 0))
                * MICRONS_PER_OME_UNIT.get(tags.get(f"PhysicalSize{axis}Unit", "µm"), 0)
                for axis in "XY"
            )
            if x:
                return (x, y or x), "OME-XML"
        microns = MICRONS_PER_TIFF_UNIT.get(page.resolutionunit)
        if not microns or "XResolution" not in page.tags or not all(page.resolution):
            return None, ""
        return (microns / page.resolution[0], microns / page.resolution[1]), "TIFF resolution tag"

    def _segment(self, page: Any, index: int) -> NDArray[Any] | None:
        with self.lock:
            self.tiff.filehandle.seek(page.dataoffsets[index])
            data = self.tiff.filehandle.read(page.databytecounts[index])
        key = page.keyframe
        try:
            segment = key.decode(data or None, index, jpegtables=key.jpegtables)[0]
        except (ValueError, RuntimeError) as error:
            raise UnreadableRegionError(f"{self.path.name}: {error}") from error
        return None if segment is None else segment[0]

    def _decode(self, level: int, column: int, row: int) -> Pixels:
        key = self.levels[level][0].keyframe
        chunk = _chunk_size(key)
        across, down = -(-key.imagewidth // chunk.width), -(-key.imagelength // chunk.height)
        segments = [
            self._segment(page, index)
            for page in self.levels[level]
            for index in range(row * across + column, len(page.dataoffsets), across * down)
        ]
        stored = [segment for segment in segments if segment is not None]
        if len(stored) < len(segments):  # never scanned
            return np.full((chunk.height, chunk.width, 3), 255, np.uint8)
        return _colours(np.concatenate(stored, axis=2), key)

    def read(self, level: int, x: int, y: int, size: Size) -> Pixels:
        key = self.levels[level][0].keyframe
        downsample = self.metadata.downsamples[level]
        level_box = Box(round(x / downsample), round(y / downsample), *size)
        level_size = Size(key.imagewidth, key.imagelength)
        return stitch(partial(self.chunk, level), _chunk_size(key), level_size, level_box)

    def files(self) -> list[Path]:
        return [self.path]


def _chunk_size(page: Any) -> Size:
    if page.is_tiled:
        return Size(page.tilewidth, page.tilelength)
    return Size(page.imagewidth, page.rowsperstrip)


def _colours(samples: NDArray[Any], page: Any) -> Pixels:
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        return to_rgb(page.colormap.T[samples[..., 0]] >> 8)
    if page.bitspersample != 8:
        samples = (samples * np.float32(255 / (2**page.bitspersample - 1)) + 0.5).astype(np.uint8)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        samples = 255 - samples
    if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
        samples = (255 - samples[..., :3]) * (1 - samples[..., 3:4] / np.float32(255))
    return to_rgb(samples)
