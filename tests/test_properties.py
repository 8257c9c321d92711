"""Properties that must hold for any input, on seeded random ones."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from slicechat.analysis.maps import to_geojson
from slicechat.analysis.pruning import grid_of
from slicechat.analysis.regions import cut_region
from slicechat.analysis.result import Analysis, Pruning, Survey, TileFeatures
from slicechat.model import ordering
from slicechat.packs.store import find_pack
from slicechat.slides.geometry import Size
from slicechat.slides.outlines import fill_outline, make_outline, read_geojson
from slicechat.slides.scale import Scale
from slicechat.slides.tiles import even_order, lay_tiles
from slicechat.slides.tissue import Tissue
from slicechat.ui.state import map_state

seeded = pytest.mark.parametrize("seed", range(20))


def random_analysis(random):
    pack, mpp = find_pack("lite"), random.uniform(0.1, 2)
    mask, downsample = np.zeros(random.integers(60, 140, 2), bool), round(8 / mpp)
    for x, y, width, height in random.integers(5, 55, (3, 4)):
        mask[y : y + height, x : x + width] = True
    size = Size(*(np.array(mask.shape[::-1]) * downsample).tolist())
    tissue = Tissue(mask, ~mask, downsample, mpp * downsample)
    tiles = lay_tiles(size, tissue, pack.tile_encoder.tiling, mpp)
    rows, nothing = np.arange(len(tiles)), np.zeros((len(tiles), 2))
    pruning = Pruning(
        0.2,
        random.integers(0, 6, len(tiles)),
        random.random((5, len(tiles))),
        rows,
        nothing,
        nothing,
    )
    survey, features = Survey(tissue, "H&E", None, 0), TileFeatures(tiles, rows[:, None])
    return Analysis(Path(), "", pack, size, Scale(mpp, ""), survey, features, pruning)


@seeded
def test_a_tile_survives_the_trip_to_the_overlay_and_geojson_and_back(seed):
    random = np.random.default_rng(seed)
    analysis = random_analysis(random)
    overlay, exported = map_state(analysis), to_geojson(analysis)
    regions = read_geojson(json.dumps(exported).encode())
    for row in random.integers(len(analysis.tiles), size=5):
        box, (name, outline) = analysis.tiles.box(row), regions[row]
        assert (*overlay["corners"][row], overlay["step"]) == box[:3]
        assert np.ptp(outline[0], axis=0).tolist() == [box.width, box.height]
        stage = overlay["dropped_at"][row]
        assert name == (f"Pruned at stage {stage}" if stage else "Kept")
        survey, cut = cut_region(analysis.survey, analysis.features, outline)
        assert cut.features.ravel().tolist() == [row]
        assert survey.tissue.area_mm2 == pytest.approx(analysis.tile_tissue_mm2[row], rel=1e-4)


@seeded
def test_every_tile_of_lite_has_its_own_cell_and_is_read_once(seed):
    analysis = random_analysis(np.random.default_rng(seed))
    grid = grid_of(analysis.features, analysis.pack.slide_encoder.grid_rule)
    assert len(ordering.hilbert_keys(grid).unique()) == len(analysis.tiles)
    assert sorted(even_order(analysis.tiles)) == list(range(len(analysis.tiles)))
    kept_all = replace(analysis.pruning, dropped_at=np.zeros(len(grid), int))
    assert kept_all.stage_counts == [len(grid)] * 6


@seeded
def test_an_outline_encloses_its_area(seed):
    x, y = (corners := np.random.default_rng(seed).uniform(0, 4000, (3, 2))).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    filled = fill_outline(make_outline([corners]), (500, 500), 8)
    assert filled.sum() * 64 == pytest.approx(area, abs=2500)


@seeded
def test_the_hilbert_curve_walks_any_aligned_square_without_a_jump(seed):
    random = np.random.default_rng(seed)
    side = 2 ** int(random.integers(1, 6))
    cells = np.argwhere(np.ones((side, side))) + random.integers(1024 // side, size=2) * side
    grid = torch.tensor(random.permutation(cells)).float()
    assert ordering.hilbert_keys(grid).sort().values.diff().eq(1).all()
    assert grid[ordering.hilbert_order(grid)].diff(dim=0).abs().sum(dim=1).eq(1).all()


@seeded
def test_the_keep_schedule_shrinks_to_its_share(seed):
    random = np.random.default_rng(seed)
    for tokens, keep in zip(
        10 ** random.uniform(0, 5.4, 50), random.uniform(0.01, 1, 50), strict=True
    ):
        counts = ordering.keep_counts(int(tokens), keep, 5)
        assert counts == sorted(counts, reverse=True)
        assert counts[-1] >= 1
        assert abs(counts[-1] - counts[0] * keep) <= 2.5


@seeded
def test_the_dropped_window_has_the_lowest_sum(seed):
    random = np.random.default_rng(seed)
    scores, length = random.integers(-3, 4, 60), int(random.integers(1, 60))
    sums = [scores[start : start + length].sum() for start in range(61 - length)]
    assert ordering.lowest_window(torch.tensor(scores).float(), length) == np.argmin(sums)
