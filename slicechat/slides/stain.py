"""Tell H&E from other stains by colour."""

from contextlib import suppress
from typing import Literal

import numpy as np

from slicechat.errors import UnreadableRegionError
from slicechat.slides.geometry import Box, Floats, Pixels
from slicechat.slides.slide import Slide
from slicechat.slides.tiles import read_tile
from slicechat.slides.tissue import Tissue, optical_density

Stain = Literal["H&E", "other"]
FIELDS, FIELD_PIXELS, FIELD_MPP = 64, 64, 1.0


def sample_stain(slide: Slide, tissue: Tissue, glass: Floats) -> Stain:
    """Judge the stain on small fields, spread over the tissue, in which nuclei are resolved."""
    places = np.flatnonzero(tissue.mask)
    chosen = places[np.linspace(0, len(places) - 1, FIELDS + 2).astype(int)[1:-1]]
    side = round(FIELD_PIXELS * FIELD_MPP / slide.mpp)
    fields = [np.full((FIELD_PIXELS, FIELD_PIXELS, 3), 255, np.uint8)]
    for row, column in zip(*np.unravel_index(chosen, tissue.mask.shape), strict=True):
        box = Box(int(column) * tissue.downsample, int(row) * tissue.downsample, side, side)
        with suppress(UnreadableRegionError):
            fields.append(read_tile(slide, box, FIELD_PIXELS))
    return judge_stain(np.vstack(fields), glass)


def judge_stain(pixels: Pixels, glass: Floats) -> Stain:
    """H&E has eosin throughout its pale tissue, and next to no brown, green or pure blue."""
    density = optical_density(pixels, glass).reshape(-1, 3)
    density = density[density.sum(axis=1) > 0.4]
    if len(density) < 100:
        return "other"
    darkness = density.sum(axis=1)
    red, green, blue = density.T / darkness
    pink = green - red
    typical, high = np.median(pink[darkness <= np.median(darkness)]), np.percentile(pink, 90)
    # PAS and red chromogens colour a few structures, and leave the rest to the counterstain.
    is_selective = typical < 0.12 and typical < 0.6 * high
    pinkest = pink >= np.percentile(pink, 80)
    is_magenta = np.median(blue[pinkest]) < 0.33 * np.median(green[pinkest])
    is_strong_pas = is_magenta and high - typical < 0.08
    has_eosin = high > 0.115 and not is_selective and not is_strong_pas
    brown, cool = np.mean(blue > green), np.mean(red > green + 0.03)
    return "H&E" if has_eosin and brown < 0.05 and cool < 0.15 else "other"
