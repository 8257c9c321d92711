"""The second step: a feature vector for every tile, made and committed block by block."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from slicechat.analysis.cache import Arrays, SlideCache
from slicechat.analysis.result import TileFeatures
from slicechat.errors import SlicechatError, UnreadableRegionError
from slicechat.packs.manifest import TileEncoderPart
from slicechat.progress import Progress
from slicechat.slides.focus import sharpness
from slicechat.slides.geometry import Integers, Pixels
from slicechat.slides.nuclei import cellularity
from slicechat.slides.readers.base import damaged
from slicechat.slides.slide import Slide
from slicechat.slides.tiles import Tiles, even_order, read_tile

if TYPE_CHECKING:
    from slicechat.packs.tile_encoders import TileEncoder

BLOCK_PIXELS = 3_300_000  # 263 tiles of 112 px, or 12 of 512


def features_key(slide: Slide, tiles: Tiles, part: TileEncoderPart) -> tuple[object, ...]:
    places = hashlib.sha256(tiles.corners.tobytes()).hexdigest()
    return (part.name, part.tiling, slide.mpp, tiles.step, places)


def encode_tiles(
    slide: Slide,
    tiles: Tiles,
    part: TileEncoderPart,
    load_encoder: Callable[[], "TileEncoder"],
    cache: SlideCache,
    progress: Progress,
) -> TileFeatures:
    """Blocks are fixed, so a resumed run equals an uninterrupted one. The encoder is loaded only
    if one is missing."""
    key, order = features_key(slide, tiles, part), even_order(tiles)
    size = max(1, BLOCK_PIXELS // part.tiling.pixels**2)
    blocks = [order[start : start + size] for start in range(0, len(order), size)]
    stored = (cache.load("block", (key, index)) for index in range(len(blocks)))
    finished = {index: arrays for index, arrays in enumerate(stored) if arrays is not None}
    missing = [index for index in range(len(blocks)) if index not in finished]
    if missing:
        progress("Loading the model", 0, 1)
        from slicechat.packs.hardware import with_expected_time

        encoder = load_encoder()
        left = sum(len(blocks[index]) for index in missing)
        flops = left * encoder.flops_per_tile
        step = with_expected_time("Reading tiles", flops, encoder.device, encoder.precision)
        with ThreadPoolExecutor(1) as reader:  # one block ahead of the encoder
            ahead = reader.submit(_read_block, slide, tiles, blocks[missing[0]], part)
            for index, following in zip(missing, [*missing[1:], None], strict=True):
                progress(step, len(tiles) - left, len(tiles))
                pixels, arrays = ahead.result()
                if following is not None:
                    ahead = reader.submit(_read_block, slide, tiles, blocks[following], part)
                arrays["features"] = encoder(pixels) if len(pixels) else np.empty(0, np.float32)
                cache.save("block", (key, index), arrays)
                finished[index] = arrays
                left -= len(blocks[index])
    return _assemble(slide, tiles, [block for block in finished.values() if len(block["rows"])])


def _read_block(
    slide: Slide, tiles: Tiles, rows: Integers, part: TileEncoderPart
) -> tuple[Pixels, Arrays]:
    pixels = {}
    for row in rows:
        with suppress(UnreadableRegionError):
            pixels[row] = read_tile(slide, tiles.box(row), part.tiling.pixels)
    # Otherwise an unplugged drive would be remembered as damage to the slide.
    if len(pixels) < len(rows):
        slide.check_present()
    microns = (round(slide.mpp * tiles.step),) * 2
    scaled = (
        np.asarray(cv2.resize(tile, microns, interpolation=cv2.INTER_AREA), np.uint8)
        for tile in pixels.values()
    )
    measures = [(*cellularity(tile), sharpness(tile)) for tile in scaled]
    arrays = {"rows": np.array(list(pixels), np.int64), "measures": np.array(measures, np.float32)}
    return np.array(list(pixels.values()), np.uint8), arrays


def _assemble(slide: Slide, tiles: Tiles, blocks: list[Arrays]) -> TileFeatures:
    if not blocks:
        raise damaged(slide.path, "none of its tiles can be decoded")
    rows, features, measures = (
        np.concatenate([block[name] for block in blocks])
        for name in ("rows", "features", "measures")
    )
    if not np.isfinite(features).all():
        raise SlicechatError("The tile encoder gave values that are not numbers. Reinstall it.")
    found = TileFeatures(tiles[rows], features, *measures.T)
    return replace(found[rows.argsort()], unreadable=len(tiles) - len(rows))
