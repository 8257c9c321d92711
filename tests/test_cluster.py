"""--ray, on two nodes that never leave loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from slicechat.batch.cluster import QUIET_RAY, Remote, share_out
from slicechat.errors import SlicechatError
from slicechat.slides.practice import write_pyramid

TESTS = Path(__file__).parent
DYING = (
    "import sys, crashing, slicechat.cli.slides as slides; slides.Analyze = crashing.DyingOnce; "
    "from slicechat.cli import main; sys.exit(main())"
)


@pytest.fixture
def cluster(tmp_path):
    if sys.platform != "linux" or not find_spec("ray"):
        pytest.skip("needs Linux and the ray extra")
    with tempfile.TemporaryDirectory() as short:  # the path of a socket has a limit
        settings = os.environ | {
            "PYTHONPATH": f"{TESTS.parent}:{TESTS}",
            "RAY_TMPDIR": short,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "500",
            "OMP_NUM_THREADS": "1",
        }
        nodes = settings | {"SLICECHAT_HOME": str(tmp_path / "not-the-clients")}
        command = [sys.executable, TESTS / "two_nodes.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=nodes, **pipes) as process:
            yield process.stdout.readline().strip(), settings, psutil.Process(process.pid)


def test_results_survive_a_worker_and_a_node(cluster, tmp_path, drawn, home):
    address, settings, nodes = cluster
    (tmp_path / "in").mkdir()
    for index in range(4):
        write_pyramid(tmp_path / "in" / f"{index}.tiff", drawn[:, : 600 + 400 * index], 1.0)
    (tmp_path / "in" / "bad.svs").write_bytes(b"")

    def results(*command, home):
        done = subprocess.run(
            [sys.executable, *command, "in", "--json", "--summary", "s.csv"],
            env=settings | {"SLICECHAT_HOME": str(home)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert "4 done, 1 failed" in done.stderr, done.stderr
        lines = [json.loads(line) | {"seconds": 0} for line in done.stdout.splitlines()]
        return lines, (tmp_path / "s.csv").read_bytes()

    processes = nodes.children(recursive=True)
    sockets = [c for process in processes for c in process.net_connections()]
    hosts = {end.ip.removeprefix("::ffff:") for c in sockets for end in (c.laddr, c.raddr) if end}
    assert hosts - {"::1"} == {"127.0.0.1"}
    spread = results("-c", DYING, "analyze", "--ray", address, home=home)
    assert {path.name for path in (home / "deaths").iterdir()} == {"worker", "node"}
    assert spread == results("-m", "slicechat", "analyze", home=tmp_path / "alone")


def test_a_worker_for_each_gpu_or_group_of_cpus():
    nodes = [{"CPU": 2}, {"CPU": 16, "GPU": 2}, {"CPU": 12, "GPU": 4}]
    assert share_out(nodes, None, 4) == (6, {"num_cpus": 3, "num_gpus": 1})
    assert share_out(nodes, "cpu", 4) == (7, {"num_cpus": 4, "num_gpus": 0})
    assert share_out(nodes[:1], None, 4) == (1, {"num_cpus": 2, "num_gpus": 0})
    with pytest.raises(SlicechatError, match="no GPU"):
        share_out(nodes[:1], "cuda", 4)


def test_a_node_needs_the_same_release_and_folders(tmp_path):
    assert "Install 0.0.0" in Remote(None, "0.0.0", tmp_path, [], {}).fault()
    apart = Remote(None, version("slicechat"), tmp_path, [tmp_path / "out" / "probe"], {})
    assert f"does not share the folder {tmp_path / 'out'}" in apart.fault()


@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:10001"])
def test_no_cluster_is_ever_started(refusal, slide, address):
    assert "running cluster" in refusal("analyze", slide, "--ray", address)


def test_a_cluster_that_is_not_there_is_named_at_once(refusal, slide, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | QUIET_RAY)
    pytest.importorskip("ray")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        assert "Could not join" in refusal("analyze", slide, "--ray", address)
