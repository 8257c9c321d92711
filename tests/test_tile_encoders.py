import json

import h5py
import numpy as np
import pytest
import torch
from golden import assert_close, weights
from safetensors.torch import load_file, save_file

from slicechat.model.conch import Conch, fit_position_table, shrink
from slicechat.model.config import ConchConfig
from slicechat.model.resnet import IMAGENET_MEAN, IMAGENET_STD, ResNetTrunk, normalize
from slicechat.slides.tiles import Tiling


@torch.no_grad()
def test_conch(shared):
    data = load_file(shared("reference/golden/conch_tiny.safetensors"))
    conch, image = Conch(ConchConfig(32, 2, 2, 48, 8)).eval(), data["in.image"][None]
    conch.load_state_dict(weights(data))
    pixels = normalize(shrink(image))
    for actual, name in (
        (pixels[..., ::8, ::8], "pixels_every_8th"),
        (conch.trunk.positions(), "pos_embed_448"),
        (conch.trunk(pixels), "trunk"),
        (conch(image), "feature"),
    ):
        assert_close(actual.squeeze(), data[f"out.{name}"].squeeze())
    conch.trunk.pos_embed.copy_(fit_position_table(data["alt.pos_embed"]))
    assert_close(conch(image).squeeze(), data["alt.feature"].squeeze())


@pytest.mark.parametrize(
    ("mpp", "step"), [(0.13, 2048), (0.19, 1536), (0.2527, 1024), (0.3, 512), (0.59, 512), (1, 256)]
)
def test_tridents_patches_follow_magnification_bands(mpp, step):
    assert Tiling(512, 0.5, "trident").step(mpp) == step


def test_embedded_features_give_the_slides_own_pruning(run, slide, tmp_path):
    assert run("embed", slide, "-o", tmp_path / "out").status == 0
    direct, from_file = run("analyze", slide, tmp_path / "out" / "drawn.h5", "--json").lines
    assert from_file["kept"] == direct["kept"]
    assert from_file["tissue_mm2"] is None
    assert run("map", tmp_path / "out" / "drawn.h5", "-o", tmp_path / "map.png").status == 0


@pytest.mark.parametrize(
    ("name", "width"), [("facebook/dinov2-small", 384), ("timm/resnet18.a1_in1k", 512)]
)
def test_a_hub_model_writes_tridents_file(run, refusal, slide, tmp_path, name, width):
    result = run("embed", slide, "--encoder", name, "--mag", 10, "-o", tmp_path)
    if "Could not download" in result.err:
        pytest.skip(f"needs {name}")
    with h5py.File(tmp_path / "drawn.h5") as file:
        features, coords = file["features"], file["coords"]
        assert features.shape == (len(coords), width)
        assert (features.dtype, coords.dtype) == (np.float32, np.int64)
        assert features.attrs["encoder"] == name
        assert coords.attrs["patch_size_level0"] == 224
        assert coords.attrs["target_magnification"] == 10
        left = coords[:, 0] < 1000
        unit = features[()] / np.linalg.norm(features, axis=1, keepdims=True)
        assert (unit[left] @ unit[left].T).mean() > (unit[left] @ unit[~left].T).mean()
    assert f"shape [{len(left)}, {width}]" in refusal("analyze", tmp_path / "drawn.h5")


def test_new_weights_in_an_encoders_folder_give_new_features(run, slide, tmp_path):
    folder, found = tmp_path / "encoder", []
    folder.mkdir()
    images = {"input_size": [3, 32, 32], "mean": IMAGENET_MEAN, "std": IMAGENET_STD}
    settings = {"architecture": "resnet18", "pretrained_cfg": images}
    (folder / "config.json").write_text(json.dumps(settings))
    for _ in range(2):
        save_file(ResNetTrunk(None, (2, 2, 2, 2)).state_dict(), folder / "model.safetensors")
        run("embed", slide, "--encoder", folder, "--patch-size", 32, "--mag", 5, "-o", tmp_path)
        with h5py.File(tmp_path / "drawn.h5") as file:
            found.append(file["features"][()])
    assert not np.allclose(*found)
