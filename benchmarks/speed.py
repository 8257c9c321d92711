"""slicechat beside its peers, in one run. docs/benchmarks.md gives the method."""

import json
import shlex
import shutil
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import torch
from first_answer import FIRST
from full_size import convert, feature_file
from measuring import finished, program, python, served, slicechat

from slicechat import Slide

HERE = Path(__file__).parent
ENCODERS = {"timm/resnet18.a1_in1k": "5×", "facebook/dinov2-small": "2.5×"}
WORKER_COUNTS = (0, 1, 2)


class Side(NamedTuple):
    seconds: float
    gb: float

    def __str__(self) -> str:
        duration = (
            f"{self.seconds:.3g} s" if self.seconds >= 0.1 else f"{1e3 * self.seconds:.3g} ms"
        )
        return f"{duration}, {self.gb:.1f} GB"


class Row(NamedTuple):
    work: str
    ours: Side
    goal: str
    peer: str = ""
    theirs: Side | None = None
    cosines: str = ""

    def __str__(self) -> str:
        beside = f"{self.peer}: {self.theirs}" if self.theirs else ""
        ratio = f"**{self.theirs.seconds / self.ours.seconds:.3g}×**" if self.theirs else ""
        return f"| {self.work} | {self.ours} | {beside} | {ratio} | {self.goal} | {self.cosines} |"


def contender(home: Path, *arguments: object) -> tuple[dict[str, Any], float]:
    with python(home, HERE / "contenders.py", *arguments) as running:
        *_, (_, line) = running.lines()
    return json.loads(line), running.peak_gb


def cosines(ours: Any, theirs: Any) -> str:
    found = torch.cosine_similarity(torch.tensor(ours), torch.tensor(theirs))
    return f"{found.mean():.3f}, {found.min():.3f}"


def features(args: Namespace) -> Iterator[Row]:
    for encoder, goal in ENCODERS.items():
        counts: tuple[int, ...] = WORKER_COUNTS
        for slide in args.slides if args.trident else ():
            with tempfile.TemporaryDirectory() as name:
                home, tried = Path(name), {}
                embed = ("-m", "slicechat", "embed", slide, "--encoder", encoder, "-o", home)
                ours = Side(*finished(python(home, *embed)))
                files = {"tiles": home / f"{slide.stem}.h5", "output": home / "peer.h5"}
                for workers in counts:
                    given = files | {"slide": slide, "encoder": encoder, "workers": workers}
                    command = [word.format(**given) for word in shlex.split(args.trident)]
                    tried[workers] = Side(*finished(program(home, *command)))
                counts = (best := min(tried, key=tried.__getitem__),)
                with h5py.File(files["tiles"]) as mine, h5py.File(files["output"]) as other:
                    assert np.array_equal(mine["coords"], other["coords"]), "the tiles differ"
                    # Beyond the slide's edge, TRIDENT's tiles are black and ours are white.
                    ends = mine["coords"][()] + mine["coords"].attrs["patch_size_level0"]
                    inside = (ends <= Slide(slide).size).all(axis=1)
                    alike = cosines(mine["features"][()][inside], other["features"][()][inside])
                    work = f"Slide to features, `{encoder}`, {len(mine['coords']):,} tiles"
            yield Row(work, ours, goal, f"TRIDENT, {best} workers", tried[best], alike)


def tiles(args: Namespace) -> Iterator[Row]:
    for slide in args.slides:
        (a, a_gb), (b, b_gb) = (contender(args.home, "reading", s, slide) for s in ("ours", "peer"))
        ours, theirs = Side(a["seconds"], a_gb), Side(b["seconds"], b_gb)
        yield Row(f"Reading {a['tiles']:,} tiles at 20x", ours, "3×", "OpenSlide", theirs)
    slide = args.slides[0]
    (a, a_gb), (b, b_gb) = (contender(args.home, "conch", s, slide) for s in ("ours", "peer"))
    count, alike = len(a["features"]), cosines(a["features"], b["features"])
    ours, theirs = Side(a["seconds"] / count, a_gb), Side(b["seconds"] / count, b_gb)
    yield Row("CONCH v1.5, a tile", ours, "2.5×", "Eager float32", theirs, alike)


def encoder(args: Namespace) -> Iterator[Row]:
    for tokens in (2000, 11948):
        found, gb = contender(args.home, "slide_encoder", tokens)
        ours, floor = Side(found["seconds"], gb), Side(found["products"], gb)
        yield Row(f"Slide encoder, {tokens:,} tokens", ours, "0.67×", "Its products", floor)


def language(args: Namespace) -> Iterator[Row]:
    found, gb = contender(args.home, "full_size", feature_file(args.folder, 4785))
    work = f"Follow-up at full size, first token, {found['slide_tokens']} slide tokens"
    yield Row(work, Side(found["follow_up"], gb), "20×", "From the start", Side(found["again"], gb))
    peer, peer_gb = contender(args.home, "generate", "nf4", found["slide_tokens"])
    ours, theirs = Side(found["token"], gb), Side(peer["token"], peer_gb)
    yield Row("Decoding at full size, a token", ours, "10×", "`generate`, NF4", theirs)
    found, gb = contender(args.home, "lite", args.slides[0])
    peer, peer_gb = contender(args.home, "generate", "float32", 104)
    theirs = Side(peer["token"], peer_gb)
    for key, work in (("answer_token", "in real answers"), ("token", "with nothing to guess from")):
        yield Row(f"`lite`, a token {work}", Side(found[key], gb), "3×", "`generate`", theirs)


def gpu(args: Namespace) -> Iterator[Row]:
    """A 40-token answer, with GPU memory. The peer is spared the slide encoder."""
    if torch.cuda.is_available():
        found, _ = contender(args.home, "full_size", feature_file(args.folder, 11948))
        peer, _ = contender(args.home, "generate", "bfloat16", found["slide_tokens"])
        ours = Side(found["again"] + 40 * found["token"], found["gpu_gb"])
        theirs = Side(peer["prefill"] + 40 * peer["token"], peer["gpu_gb"])
        goal = "2×, half the memory"
        yield Row("GPU, 11,948 patches, one answer", ours, goal, "`generate`, bfloat16", theirs)


def waiting(args: Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as home:
        yield Row("`--help`", Side(*finished(python(Path(home), "-m", "slicechat", "-h"))), "0.3 s")
        ((seconds, _),), gb = slicechat(Path(home), "ask", args.slides[0], FIRST)
        yield Row(f"Command to first answer, `{args.slides[0].name}`", Side(seconds, gb), "10 s")
    with tempfile.TemporaryDirectory() as home, served(Path(home), args.large) as (run, _, client):
        route = f"/slides/{client.get('/library').json()['slides'][0]['id']}"
        for key, work, goal in (("look", "first look", "10 s"), ("analysis", "whole map", "")):
            while not (state := client.get(route).json()).get(key):
                assert state["status"]["running"], state["status"]
                time.sleep(0.15)  # as often as the page asks
            side = Side(time.perf_counter() - run.began, run.peak_gb)
            yield Row(f"`serve` to {work}, `{args.large.name}`", side, goal)


def main() -> None:
    parts = {part.__name__: part for part in (features, tiles, encoder, language, gpu, waiting)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps a full-size pack of random weights")
    parser.add_argument("slides", nargs="+", type=Path, help="40x scans, the smallest first")
    parser.add_argument("--large", type=Path, required=True, help="a slide of 9,000 tiles or more")
    parser.add_argument("--trident", help="with {slide} {encoder} {tiles} {output} {workers}")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    args.home = args.folder / "home"
    if not (args.home / "packs" / "random").exists():
        convert(args.folder)
    shutil.rmtree(args.home / "cache", ignore_errors=True)
    print("| Work | slicechat | Beside | Ratio | Goal | Cosine: mean, least |\n" + "|---" * 6 + "|")
    for name in args.only:
        for row in parts[name](args):
            print(row, flush=True)


if __name__ == "__main__":
    main()
