"""Name each tile's tissue from its features, where the pack is sure enough."""

from dataclasses import replace

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from slicechat.analysis.result import TileFeatures
from slicechat.errors import SlicechatError
from slicechat.packs.manifest import Pack
from slicechat.slides.focus import ILLEGIBLE
from slicechat.slides.geometry import Floats
from slicechat.tissues import EPITHELIA, LABELS, OTHER, TISSUES, UNRECOGNISED

COARSEST_MPP = 2.1  # beyond this, nuclei are not resolved


def name_tiles(features: TileFeatures, pack: Pack) -> TileFeatures:
    if (head := pack.tissue_head) is None:
        return features
    chances = _chances(features.features, pack)
    kinds = [LABELS.index(kind) for kind in EPITHELIA]
    pooled = chances.copy()  # a tile can surely be epithelium without its kind being clear
    pooled[:, LABELS.index("epithelium")] += chances[:, kinds].sum(axis=1)
    pooled[:, kinds] = 0
    is_sure = pooled.max(axis=1) >= head.confidence
    types = np.where(is_sure, np.array(LABELS)[pooled.argmax(axis=1)], UNRECOGNISED)
    for kind in set(EPITHELIA) & set(head.names):
        types[chances[:, LABELS.index(kind)] >= head.confidence] = kind
    types[np.isin(types, [name for name in TISSUES if name not in head.names])] = OTHER
    if features.sharpness is not None:
        types[features.sharpness < ILLEGIBLE] = UNRECOGNISED
    return replace(features, types=types)


def _chances(features: Floats, pack: Pack) -> Floats:
    """[N, LABELS]"""
    assert pack.tissue_head is not None
    path = pack.folder / pack.tissue_head.file
    try:
        layer = load_file(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise SlicechatError(f"{path} is missing or damaged. Install the pack again.") from error
    logits = features @ layer["weight"].T + layer["bias"]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)
