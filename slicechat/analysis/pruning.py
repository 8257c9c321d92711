"""The third step: run the slide encoder and record what each router did."""

import numpy as np
import torch

from slicechat.analysis.result import Pruning, TileFeatures
from slicechat.errors import SlicechatError
from slicechat.model.encoder import SlideEncoder
from slicechat.model.ordering import released_grid
from slicechat.model.products import FastProducts
from slicechat.packs.hardware import with_expected_time
from slicechat.progress import Progress, silent


def grid_of(features: TileFeatures, rule: str) -> torch.Tensor:
    if features.grid is not None:
        return torch.from_numpy(features.grid)
    if rule == "released":
        return released_grid(torch.from_numpy(features.tiles.corners))
    return torch.from_numpy(features.tiles.cells).float()


@torch.inference_mode()
def prune(
    encoder: SlideEncoder,
    features: TileFeatures,
    rule: str,
    keep: float,
    along_hilbert: bool = True,
    progress: Progress = silent,
) -> Pruning:
    device, count = next(encoder.parameters()).device, len(features.tiles)
    width = encoder.config.width
    flops = 210 * count * width**2 + 8.3 * count**2 * width  # products and attention, at 20% kept
    step = with_expected_time("Pruning", flops, device, torch.float32)
    grid = grid_of(features, rule)
    with FastProducts():
        encoding = encoder(
            torch.from_numpy(features.features).to(device),
            grid.to(device),
            keep,
            along_hilbert,
            lambda _, done, total: progress(step, done, total),
        )
    if not encoding.tokens.isfinite().all():
        raise SlicechatError("The slide encoder overflowed: these features do not suit this pack.")
    dropped_at = np.zeros(count, np.int64)
    scores = np.full((len(encoding.decisions), count), np.nan, np.float32)
    for stage, decision in enumerate(encoding.decisions):
        rows = decision.rows.cpu().numpy()
        dropped_at[rows[decision.window]] = stage + 1
        scores[stage, rows] = decision.scores.cpu().numpy()
    curve = encoding.decisions[0].rows.cpu().numpy()
    kept_grid = grid[encoding.rows.cpu()].numpy()
    return Pruning(keep, dropped_at, scores, curve, encoding.tokens.cpu().numpy(), kept_grid)
