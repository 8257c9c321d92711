"""Test vectors of the paper's modules at small sizes; see data/golden/README.md."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file

FOLDER = Path(__file__).parent / "data" / "golden"


def tensors(name):
    return load_file(FOLDER / f"{name}.safetensors")


def facts(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def weights(data):
    return {k.removeprefix("weights."): v for k, v in data.items() if k.startswith("weights.")}


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
