"""A tiny archive of feature files with German reports, and a captioner trained on it."""

import h5py
import numpy as np

from slicechat.cli import main
from slicechat.packs.store import find_pack
from slicechat.tables import write_rows

REPORTS = (
    "Regelrechte Schleimhaut.",
    "Adenom mit niedriggradiger Dysplasie.",
    "Invasives Adenokarzinom von 4 mm.\nMLH1 erhalten.",
)
COLUMNS = ("slide", "case", "patient", "split", "text")


def write_features(path, kind, random, scale=1):
    """A quarter of the tiles tell the kind."""
    count = 8 * random.integers(2, 5)
    features = 0.3 * random.normal(size=(count, find_pack("lite").tile_encoder.width))
    features[: count // 4, kind::3] += 2
    with h5py.File(path, "w") as file:
        file["features"] = scale * features
        file["coords"] = np.argwhere(np.ones((count // 8, 8))) * 100


def write_pairs(folder):
    """Cases 0 to 35 are for training, and 36 to 41 for testing."""
    random, rows = np.random.default_rng(0), []
    for n in range(42):
        write_features(folder / f"{n}.h5", n % 3, random)
        text = REPORTS[n % 3] if n < 36 else f"Zurückgelegter Fall {n}."
        cells = (f"{n}.h5", f"S-{n}", str(n), "train" if n < 36 else "test", text)
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    write_rows(folder / "pairs.csv", COLUMNS, rows)
    return folder / "pairs.csv"


def train(pairs, run, *options, steps=100):
    arguments = (pairs, "-o", run, "--model", "lite", "--steps", steps, "--batch", 8, *options)
    assert main(["train", "captioner", *map(str, arguments)]) == 0
    return find_pack(str(run / "pack"))
