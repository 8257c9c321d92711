"""Past a limit the refusal is clear, and comes without using much memory."""

import subprocess
import sys
import zlib

import awkward
import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

from slicechat.errors import SlicechatError
from slicechat.slides.outlines import make_outline, read_geojson

resource = pytest.importorskip("resource")
CAP_BYTES = 2_500_000_000


def capped(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "slicechat", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
        capture_output=True,
        text=True,
        check=False,
    )


def too_wide(path):
    tifffile.imwrite(path, shape=(16, 1_000_001, 3), dtype=np.uint8, photometric="rgb")


def huge_picture(path):
    Image.new("RGB", (1, 1)).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = (50_000).to_bytes(4) * 2
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    path.write_bytes(data)


def endless_features(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("features", (10**9, 96), np.float32, chunks=True)
        file.create_dataset("coords", (10**9, 2), np.int64, chunks=True)


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.tiff", too_wide, "the limit is 1,000,000 a side"),
        ("a.png", huge_picture, "the limit for a plain picture is 400,000,000"),
        ("a.h5", endless_features, "the limit is 250,000"),
    ],
)
def test_an_oversized_file_is_refused(tmp_path, name, make, message):
    make(tmp_path / name)
    result = capped("analyze", tmp_path / name, "--mpp", 1)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_too_many_tiles_are_refused(tmp_path, drawn):
    Image.fromarray(np.tile(drawn[200:800, 100:900], (9, 7, 1))).save(tmp_path / "a.jpg")
    result = capped("analyze", tmp_path / "a.jpg", "--mpp", 12)
    assert "the limit is 250,000. Check the scale" in result.stderr


def test_a_long_question_is_refused(slide):
    assert "the limit is 4,000" in capped("ask", slide, "why " * 2000).stderr


def test_oversized_outlines_are_refused():
    with pytest.raises(SlicechatError, match="the limit is 100,000"):
        make_outline([[(n, n) for n in range(100_001)]])
    with pytest.raises(SlicechatError, match="cannot lie on a slide"):
        read_geojson(b'{"type": "Polygon", "coordinates": [[[0, 0], [1, 1], [NaN, 1e99]]]}')


def test_a_single_level_of_60000_pixels_is_read_in_bounded_memory(tmp_path, drawn):
    awkward.one_level(tmp_path / "a.tiff", drawn, 60_000)  # 10.8 GB when decoded
    result = capped("analyze", tmp_path / "a.tiff")
    assert "fragments 2" in result.stdout, result.stderr
