"""Every command and option. This module imports nothing heavy."""

from argparse import ArgumentParser, ArgumentTypeError
from importlib.metadata import version
from pathlib import Path
from typing import Any


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="slicechat",
        description="View a whole-slide image, see what the encoder prunes, ask about it and "
        "draft a report. For research and teaching, not for diagnosis.",
    )
    parser.add_argument("--version", action="version", version=version("slicechat"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _slide_commands(commands)
    _model_commands(_group(commands, "models", "list, download, import or remove model packs"))
    _research_commands(commands)
    _command(commands, "doctor", "doctor:doctor", "check this installation")
    return parser


def _slide_commands(commands: Any) -> None:
    slides = "slides, feature files, folders, or CSV lists of slides"

    serve = _analysing(commands, "serve", "serve:serve", "open the page")
    serve.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="slides or folders")
    serve.add_argument("--port", type=int, default=0, help="default: any free port")
    serve.add_argument("--no-browser", action="store_true", help="only print the address")
    serve.add_argument("--desktop", action="store_true", help="open a window of its own")
    serve.add_argument("--host", default="127.0.0.1", help="the address to serve on")

    analyze = _analysing(commands, "analyze", "slides:analyze", "measure and prune slides")
    analyze.add_argument("slides", nargs="+", type=Path, metavar="SLIDE", help=slides)

    ask = _analysing(commands, "ask", "slides:ask", "ask questions, as one conversation")
    ask.add_argument("slide", type=Path, metavar="SLIDE")
    ask.add_argument("questions", nargs="+", metavar="QUESTION")
    ask.add_argument("--raw", action="store_true", help="the model's unchecked output")
    ask.add_argument("--max-new-tokens", type=positive, default=500, metavar="N", help="with --raw")

    draw = _analysing(commands, "map", "slides:draw_map", "save the pruning map")
    draw.add_argument("slide", type=Path, metavar="SLIDE")
    draw.add_argument(
        "-o", "--output", type=Path, required=True, help=".png, .pdf, .gif or .geojson"
    )

    report = _analysing(commands, "report", "slides:report", "draft a report for one case")
    report.add_argument("slides", nargs="+", type=Path, metavar="SLIDE", help=slides)
    report.add_argument("--organ", help="stated in the draft as given")
    report.add_argument("-o", "--output", type=Path, help=".txt, .md or .json")

    embed = _analysing(commands, "embed", "slides:embed", "write tile features as TRIDENT's .h5")
    embed.add_argument("slides", nargs="+", type=Path, metavar="SLIDE", help=slides)
    embed.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    embed.add_argument(
        "--encoder", help="conch_v15, or a transformers or timm model; default: the pack's"
    )
    embed.add_argument("--patch-size", type=positive, default=224, help="for such a model")
    embed.add_argument("--mag", type=int, default=20, choices=(5, 10, 20, 40), help="likewise")


def _model_commands(commands: Any) -> None:
    _command(commands, "list", "models:list_packs", "show installed and available packs")

    pull = _command(commands, "pull", "models:pull", "download a pack")
    pull.add_argument("name", help="slicechat-7b, slicechat-7b-wsibench, conch or lite")
    pull.add_argument("-y", "--yes", action="store_true", help="do not ask before downloading")

    pull.add_argument("--no-conch", action="store_true", help="open feature files only")
    convert = _command(commands, "import", "models:import_run", "convert a SLICEChat checkpoint")
    convert.add_argument("run_folder", type=Path, metavar="RUN_DIR", help="holds args.yaml")
    convert.add_argument("--name", required=True)
    convert.add_argument(
        "--conch", type=Path, metavar="FILE", help="CONCH's pytorch_model_vision.bin"
    )
    for command in (pull, convert):
        command.add_argument(
            "--quantize",
            choices=("nf4", "int4", "int8", "none"),
            help="default: the smallest that runs fast on this machine",
        )

    _command(commands, "remove", "models:remove", "delete a pack").add_argument("name")


def _research_commands(commands: Any) -> None:
    train = _command(commands, "train", "train:train", "train a small pack in three stages")
    train.add_argument("table", type=Path, metavar="SLIDES.csv", help="columns: slide, mpp, split")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="RUN_DIR")
    train.add_argument("--root", type=Path, help="where the slides are; default: beside the table")
    train.add_argument("--name", default="my-pack")
    train.add_argument("--steps", type=positive, nargs=3, default=(600, 400, 700), metavar="N")
    train.add_argument("--device", help="cpu, cuda, cuda:1 …")

    evaluations = _group(commands, "eval", "score a pack")
    vqa = _analysing(evaluations, "vqa", "evaluate:vqa", "answer and score benchmark questions")
    vqa.add_argument("questions", type=Path, help="a manifest, or a SlideBench or WSI-Bench file")
    vqa.add_argument(
        "--slides", type=Path, metavar="DIR", help="slides or feature files; omit to score only"
    )
    vqa.add_argument("-o", "--output", type=Path, metavar="RESULTS.json")
    vqa.add_argument("--max-new-tokens", type=positive, default=500, metavar="N")
    vqa.add_argument("--judge", metavar="MODEL", help="language model that grades open answers")
    vqa.add_argument("--judge-url", metavar="URL", help="its OpenAI-compatible server, if any")


def _group(commands: Any, name: str, summary: str) -> Any:
    group = commands.add_parser(name, help=summary, description=summary)
    return group.add_subparsers(required=True, metavar="COMMAND")


def _command(commands: Any, name: str, run: str, summary: str) -> ArgumentParser:
    command: ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(run=run)
    command.add_argument("--json", action="store_true", help="print results as JSON lines")
    return command


def _analysing(commands: Any, name: str, run: str, summary: str) -> ArgumentParser:
    command = _command(commands, name, run, summary)
    command.add_argument("--model", metavar="PACK", help="a pack's name or folder")
    command.add_argument(
        "--mpp", type=float, metavar="X", help="microns per pixel, overriding the file"
    )
    command.add_argument("--keep", type=float, metavar="SHARE", help="tokens to keep (default 0.2)")
    command.add_argument("--device", help="cpu, cuda, cuda:1 …; default: the fastest that fits")
    command.add_argument(
        "--sensitivity", type=float, default=1.0, metavar="X", help="above 1 takes paler tissue"
    )
    command.add_argument(
        "--include-marks", action="store_true", help="count pen and dirt as tissue"
    )
    return command
