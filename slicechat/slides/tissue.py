"""Find the tissue on a slide: pale tissue and fat included; pen, dust and edges left out."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from slicechat.errors import SlicechatError
from slicechat.progress import Progress, silent
from slicechat.slides.geometry import Floats, Mask, Pixels, area_mm2
from slicechat.slides.slide import Slide

MASK_MPP = 8.0  # fine enough to show the membranes of fat cells
MAX_MASK_PIXELS = 16_000_000
FAINTEST_COLOUR = 0.04  # spread of the three optical densities
FIRM_COLOUR = 0.07  # every piece of tissue has some of this; smears of mounting medium have none
FAINTEST_STAIN = 0.1  # optical density; tinted glass and JPEG's colour bleed stay below it
FAT_CELL_MM2 = 0.03  # enclosed gaps up to this size are fat cells or gland lumens
SPECK_MM2 = 0.004
PEN_MM2 = 0.1
PEN_WIDTH_UM = 120  # margin ink and pigment are thinner than a pen's stroke


@dataclass(frozen=True)
class Tissue:
    mask: Mask  # mask pixels
    left_out: Mask  # marks that were not taken for tissue
    downsample: int  # slide pixels per mask pixel
    mpp: float  # of a mask pixel

    @property
    def area_mm2(self) -> float:
        return area_mm2(int(self.mask.sum()), self.mpp)

    @property
    def left_out_mm2(self) -> float:
        return area_mm2(int(self.left_out.sum()), self.mpp)


def read_overview(slide: Slide, progress: Progress = silent) -> tuple[Pixels, Mask, int]:
    """The picture on which tissue is found, its damaged parts, and its downsample."""
    fitting = math.sqrt(slide.size.width * slide.size.height / MAX_MASK_PIXELS)
    downsample = max(1, round(MASK_MPP / slide.mpp), math.ceil(fitting))
    pixels, damage = slide.overview(downsample, progress)
    brightness = pixels[::2, ::2].astype(np.uint16).sum(axis=2) / 3
    scanned = brightness[(brightness > 0) & (brightness < 255)]
    if scanned.size and np.percentile(scanned, 90) < 60:
        raise SlicechatError(
            f"{slide.path.name} has a dark background, as fluorescence images do. It can be "
            "viewed, but slicechat analyses only bright-field slides."
        )
    return pixels, damage, downsample


def glass_colour(pixels: Pixels) -> Floats:
    """The commonest bright, nearly neutral colour; near white where no glass shows."""
    sample = pixels[::2, ::2].reshape(-1, 3)
    low, high = sample.min(axis=1), sample.max(axis=1)
    # Pure white is usually padding, which says nothing about the glass.
    glass = (low > 180) & (high - low < 16) & (low < 255)
    if (low == 255).mean() > 0.02 and glass.mean() < 0.02:
        return np.full(3, 255, np.float32)
    if glass.mean() < 0.005:
        return np.full(3, 245, np.float32)
    commonest = np.bincount(low[glass]).argmax()
    typical = sample[glass & (np.abs(low.astype(int) - commonest) <= 1)]
    return np.median(typical, axis=0).astype(np.float32)


def optical_density(pixels: Pixels, glass: Floats) -> Floats:
    levels = np.arange(256, dtype=np.float32)[:, None]
    table = np.log((glass + 1) / (levels + 1)).clip(min=0)
    return np.asarray(cv2.LUT(np.ascontiguousarray(pixels), table[:, None]), np.float32)


def find_tissue(pixels: Pixels, mpp: float, downsample: int, sensitivity: float = 1) -> Tissue:
    """Segment an overview whose pixels are `mpp` microns wide.

    A `sensitivity` of 2 takes tissue that is half as dark.
    """
    density = optical_density(pixels, glass_colour(pixels))
    red, green, blue = cv2.split(density)
    darkest = np.maximum(np.maximum(red, green), blue)
    colour = darkest - np.minimum(np.minimum(red, green), blue)
    # Dust, bubbles and coverslip edges are grey, however dark they are.
    stained = (colour > FAINTEST_COLOUR / sensitivity) & (colour > 0.2 * darkest)
    is_grey = not np.ptp(pixels[::4, ::4], axis=2).any()  # such a scan has only darkness to go by
    stained |= is_grey
    stained &= darkest > FAINTEST_STAIN / sensitivity
    pen = _pen(density, stained, mpp)
    stained &= ~pen
    solid = _open(stained, 24 / mpp)
    # Black pigment and margin ink are tissue where they lie in or against stained tissue.
    pigment = (darkest > 0.7) & _grow(_close(solid, 400 / mpp), 100 / mpp)
    grey_mark = _grow((darkest > 0.25) & ~stained & ~pigment, 24 / mpp)
    fat = _membranes(pixels, mpp, sensitivity) & ~(grey_mark & ~_grow(solid, 100 / mpp))

    mask = _close(stained | pigment | fat, 24 / mpp)
    mask = _open(_fill_holes(mask, FAT_CELL_MM2 / area_mm2(1, mpp)) & ~pen, 24 / mpp)
    firm = stained & (is_grey | (colour > FIRM_COLOUR / sensitivity))
    mask = _patches(mask, firm, least_share=0.02, least_pixels=SPECK_MM2 / area_mm2(1, mpp))
    marks = _open((pen | (darkest > 0.25)) & ~mask, 24 / mpp)
    return Tissue(mask, marks, downsample, mpp)


def _membranes(pixels: Pixels, mpp: float, sensitivity: float) -> Mask:
    """A net of thin dark lines. It is all that shows of fat, whose colour is the glass's."""
    green = np.ascontiguousarray(pixels[..., 1])
    depth = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((5, 5), np.uint8))
    lines: Mask = depth >= 4 / sensitivity
    side = 2 * round(60 / mpp) + 1
    net: Mask = cv2.blur(lines.astype(np.float32), (side, side)) > 0.2
    return lines & net


def _pen(density: Floats, stained: Mask, mpp: float) -> Mask:
    """Strokes of green, blue or red ink, with their fainter edges."""
    red, green, blue = cv2.split(cv2.blur(density, (3, 3)))
    least_pixels = PEN_MM2 / area_mm2(1, mpp)
    # Haematoxylin and eosin both absorb green most; green and blue ink absorb red most.
    cool = _open(stained & (red > 1.15 * green), PEN_WIDTH_UM / mpp)
    if cool.sum() > 0.3 * stained.sum() and _is_textured(density, cool):
        cool[:] = False  # a green or blue stain, not a pen
    coolish = (red > 0.8 * green) & (red > 0.15) & _grow(cool, 1000 / mpp)
    # Blood is nearly this red, but absorbs more red light than ink does.
    scarlet = stained & (blue > 0.67 * green) & (red < 0.18 * green) & (green > 0.3)
    reddish = stained & (blue > 0.66 * green) & (red < 0.3 * green)
    strokes = _patches(coolish, cool, 0.2, least_pixels)
    strokes |= _patches(_close(reddish, 100 / mpp), scarlet, 0.15, least_pixels)
    return _grow(strokes, 48 / mpp)


def _is_textured(density: Floats, where: Mask) -> bool:
    total = density.sum(axis=2)
    detail = np.abs(total - cv2.blur(total, (5, 5)))
    return bool(np.median(detail[where] / total[where]) > 0.06)


def _patches(mask: Mask, core: Mask, least_share: float, least_pixels: float) -> Mask:
    """The connected patches of `mask` that are large enough and hold enough of `core`."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    sizes = np.bincount(labels[mask], minlength=count)
    core_sizes = np.bincount(labels[mask & core], minlength=count)
    chosen: Mask = (sizes >= max(1, least_pixels)) & (core_sizes >= least_share * sizes)
    return chosen[np.asarray(labels, np.int32)]


def _morph(mask: Mask, operation: int, diameter: float) -> Mask:
    side = 2 * round((diameter - 1) / 2) + 1
    shape = cv2.MORPH_RECT if side > 15 else cv2.MORPH_ELLIPSE
    kernel = cv2.getStructuringElement(shape, (side, side))
    return cv2.morphologyEx(mask.view(np.uint8), operation, kernel).astype(bool)


def _open(mask: Mask, diameter: float) -> Mask:
    return _morph(mask, cv2.MORPH_OPEN, diameter)


def _close(mask: Mask, diameter: float) -> Mask:
    return _morph(mask, cv2.MORPH_CLOSE, diameter)


def _grow(mask: Mask, diameter: float) -> Mask:
    return _morph(mask, cv2.MORPH_DILATE, diameter)


def _fill_holes(mask: Mask, largest_pixels: float) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    small: Mask = stats[:, cv2.CC_STAT_AREA] <= largest_pixels
    return mask | small[np.asarray(labels, np.int32)]
