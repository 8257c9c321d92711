"""What the benchmarks share: running slicechat as a user does, and watching its memory."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import psutil


@dataclass
class Running:
    process: subprocess.Popen[str]
    began: float
    peak_gb: float = 0  # resident memory of the process and its children, mapped files included

    def lines(self) -> Iterator[tuple[float, str]]:
        """Each line of output, with the seconds since the start."""
        assert self.process.stdout
        for line in self.process.stdout:
            yield time.perf_counter() - self.began, line.strip()
        if self.process.wait():
            sys.exit(f"{self.process.args!r} failed.")


def python(home: Path, *arguments: object) -> AbstractContextManager[Running]:
    return program(home, sys.executable, *arguments)


@contextmanager
def program(home: Path, *arguments: object) -> Iterator[Running]:
    began, environment = time.perf_counter(), os.environ | {"SLICECHAT_HOME": str(home)}
    command = list(map(str, arguments))
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        running = Running(process, began)
        threading.Thread(target=_watch, args=(running,), daemon=True).start()
        try:
            yield running
        finally:
            process.terminate()


def finished(started: AbstractContextManager[Running]) -> tuple[float, float]:
    """Seconds until the program has ended, and its peak memory in GB."""
    with started as running:
        list(running.lines())
        return time.perf_counter() - running.began, running.peak_gb


def slicechat(home: Path, *arguments: object) -> tuple[list[tuple[float, Any]], float]:
    """A command's JSON lines with their times, and its peak memory in GB."""
    with python(home, "-m", "slicechat", *arguments, "--json") as running:
        return [(at, json.loads(line)) for at, line in running.lines()], running.peak_gb


@contextmanager
def served(home: Path, *paths: Path) -> Iterator[tuple[Running, str, httpx2.Client]]:
    with python(home, "-m", "slicechat", "serve", "--no-browser", *paths) as running:
        _, address = next(running.lines())
        origin, _, token = address.partition("/?token=")
        headers = {"Authorization": f"Bearer {token}"}
        with httpx2.Client(
            base_url=f"{origin}/api", headers=headers, timeout=600, trust_env=False
        ) as client:
            yield running, address, client


def report(name: str, **figures: object) -> None:
    rounded = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps({"benchmark": name, **rounded}), flush=True)


def _watch(running: Running) -> None:
    while running.process.returncode is None:
        with suppress(psutil.Error):
            root = psutil.Process(running.process.pid)
            used = sum(p.memory_info().rss for p in [root, *root.children(recursive=True)])
            running.peak_gb = max(running.peak_gb, used / 1e9)
        time.sleep(0.05)
