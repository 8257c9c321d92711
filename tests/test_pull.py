"""The Hub's address is fixed when its library is imported, so these run in their own process."""

import os
import subprocess
import sys

import pytest

from slicechat.packs.store import default_name, installed_names


@pytest.fixture
def pull(hub, tmp_path):
    def call(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "slicechat", "models", "pull", *arguments],
            env=os.environ | hub.environment(tmp_path / "hf"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    return call


def test_a_broken_download_resumes_and_the_pack_reads_a_raw_slide(pull, hub, home, run, slide):
    hub.budget = 900_000
    first = pull("slicechat-7b")
    assert first.returncode == 2
    assert "GB to download" in first.stderr and "CC BY-NC-ND" in first.stderr
    assert "resumes where it stopped" in first.stderr
    assert installed_names() == ["lite"]

    hub.budget = None
    assert pull("slicechat-7b").returncode == 0
    names = {name for name, _, _ in hub.sent}
    assert not any("wsibench" in n or "zero_pp" in n or n in ("x.bin", "README.md") for n in names)
    stored = {name: data for files in hub.repositories.values() for name, data in files.items()}
    for name in names:
        assert sum(length for n, _, length in hub.sent if n == name) == len(stored[name]), name
    assert any(start for _, start, _ in hub.sent)
    assert not [path for path in (home / "downloads").rglob("*") if path.is_dir()]

    assert default_name() == "slicechat-7b"
    (line,) = run("analyze", slide, "--json").lines
    assert (line["model"], line["tile_pixels"]) == ("slicechat-7b", 256)  # 512 px at 20x, on 10x


def test_conch_access_is_checked_before_any_download(pull, hub):
    hub.granted = False
    refused = pull("slicechat-7b-wsibench")
    assert refused.returncode == 2
    assert "request access" in refused.stderr and "hf auth login" in refused.stderr
    assert hub.sent == []
    assert pull("slicechat-7b-wsibench", "--no-conch").returncode == 0
    assert "slicechat-7b-wsibench" in installed_names()


def test_damaged_bytes_are_discarded(pull, hub, home):
    hub.corrupts = True
    assert "arrived damaged" in pull("conch").stderr
    assert not [path for path in home.rglob("pytorch_model*") if path.is_file()]
