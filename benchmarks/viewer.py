"""Tile latency, and the time to reopen a cached slide in a browser: viewer.py SLIDE…"""

import math
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx2
import numpy as np
from measuring import report, served
from playwright.sync_api import sync_playwright

from slicechat.slides.display import TILE_SIDE
from slicechat.slides.practice import practice_slide
from slicechat.slides.slide import Slide
from slicechat.slides.tissue import find_tissue, read_overview


def tile_paths(path: Path, count: int = 20_000) -> list[str]:
    """Tiles on tissue, which are the slow ones, from the five finest levels in random order."""
    slide, random = Slide(path), np.random.default_rng(0)
    pixels, _, downsample = read_overview(slide)
    places = np.argwhere(find_tissue(pixels, slide.mpp * downsample, downsample).mask) * downsample
    finest = math.ceil(math.log2(max(slide.size)))
    return [
        f"{finest - up}/{x // (TILE_SIDE << up)}/{y // (TILE_SIDE << up)}"
        for (y, x), up in zip(
            random.choice(places, count), random.integers(5, size=count), strict=True
        )
    ]


def p95_ms(
    client: httpx2.Client, urls: list[str], goes_on: Callable[[], bool]
) -> tuple[float, int]:
    waits = []
    for start in range(0, len(urls), 20):  # about a screenful at a time
        for url in urls[start : start + 20]:
            began = time.perf_counter()
            client.get(url).raise_for_status()
            waits.append(1000 * (time.perf_counter() - began))
        time.sleep(0.2)
        if not goes_on():
            break
    return float(np.percentile(waits, 95)), len(waits)


def reopen_seconds(address: str, name: str) -> float:
    """In a server that has just started: from the click to the map and the suggested questions."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.locator("[data-name=tokens]", has_text="tokens").wait_for(timeout=120_000)
        time.sleep(3)
        began = time.perf_counter()
        page.locator("button.slide", has_text=name).click()
        page.wait_for_function(
            """name => document.querySelector('.identity').innerText.includes(name)
                && document.querySelector('[data-name=tokens]').innerText
                && document.querySelector('.suggestions button')""",
            arg=name,
        )
        return time.perf_counter() - began


def main(slide: Path) -> None:
    tiles = tile_paths(slide)
    with tempfile.TemporaryDirectory() as home:
        with served(Path(home), slide) as (_, _, client):
            route = f"/slides/{client.get('/library').json()['slides'][0]['id']}"
            urls = [f"{route}/tiles/{tile}" for tile in tiles]
            client.get(route)
            busy, count = p95_ms(
                client, urls[600:], lambda: client.get(route).json()["status"]["running"]
            )
            idle, _ = p95_ms(client, urls[:600], lambda: True)
        with served(Path(home), practice_slide(), slide) as (_, address, _):
            reopen = reopen_seconds(address, slide.name)
    report(
        "viewer",
        slide=slide.name,
        idle_p95_ms=idle,
        analysing_p95_ms=busy,
        tiles_while_analysing=count,
        reopen_s=reopen,
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(Path(argument))
