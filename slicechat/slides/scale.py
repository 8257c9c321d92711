"""A slide's microns per pixel: read, checked, never assumed."""

import math
from dataclasses import dataclass

from slicechat.errors import SlicechatError
from slicechat.slides.readers.base import Metadata

# From a 100x oil objective to a 1x overview. Printing resolutions (up to 1200 dpi) lie outside.
FINEST_MPP, COARSEST_MPP = 0.05, 12.0


@dataclass(frozen=True)
class Scale:
    mpp: float | None
    origin: str  # where the figure came from, or why there is none


def check_mpp(mpp: float) -> float:
    if not FINEST_MPP <= mpp <= COARSEST_MPP:
        raise SlicechatError(
            f"{mpp:g} µm/px is not a microscope's scale. Give a value from {FINEST_MPP:g} to "
            f"{COARSEST_MPP:g}: about 0.25 for a 40x scan, 0.5 for 20x."
        )
    return mpp


def read_scale(metadata: Metadata, user_mpp: float | None) -> Scale:
    if user_mpp is not None:
        return Scale(check_mpp(user_mpp), "set by the user")
    if metadata.claimed_mpp is None:
        return Scale(None, "the file records none")
    x, y = metadata.claimed_mpp
    if not FINEST_MPP <= x <= COARSEST_MPP:
        return Scale(None, f"the file claims {x:.3g} µm/px, which no slide scanner gives")
    if not math.isclose(x, y, rel_tol=0.02):
        return Scale(None, f"the file claims pixels of {x:.3g} × {y:.3g} µm, which are not square")
    return Scale((x + y) / 2, metadata.mpp_origin)
