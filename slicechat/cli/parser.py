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
    _archive_commands(_group(commands, "archive", "turn old reports into pairs for training"))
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
    draw.add_argument("--tissue-types", action="store_true", help="the tissue map instead")

    report = _analysing(commands, "report", "report:report", "draft a report for one case")
    report.add_argument("slides", nargs="+", type=Path, metavar="SLIDE", help=slides)
    report.add_argument("--organ", help="chooses the question graph")
    report.add_argument("--specimen", metavar="LABEL", help="the slides are all of this specimen")
    report.add_argument(
        "--answer", action="append", default=[], metavar="NODE=ANSWER", help="your own; repeatable"
    )
    report.add_argument(
        "--graph", action="append", default=[], type=Path, metavar="FILE", help="your own graph"
    )
    report.add_argument("--language", choices=("en", "de"), default="en")
    report.add_argument(
        "-o", "--output", type=Path, help=".txt, .md, .docx, .pdf, .json, .reg.json or .fhir.json"
    )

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


def _archive_commands(commands: Any) -> None:
    split = _command(commands, "split", "archive:split", "one text per specimen of a report")
    clean = _command(commands, "clean", "archive:clean", "keep what the H&E slides can show")
    for command in (split, clean):
        command.add_argument("report", type=Path, metavar="REPORT.txt")
    pair = _command(commands, "pair", "archive:pair", "join split and cleaned reports to slides")
    pair.add_argument("table", type=Path, metavar="EXPORT", help="columns: case, patient, report")
    pair.add_argument("--slides", type=Path, required=True, metavar="DIR")
    pair.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    for command in (split, pair):
        command.add_argument("--llm", metavar="MODEL", help="splits reports that have no labels")
        command.add_argument("--llm-url", metavar="URL", help="its OpenAI-compatible server")


def _research_commands(commands: Any) -> None:
    trainings = _group(commands, "train", "train a model")
    train = _command(trainings, "pack", "train:pack", "train a small pack like lite")
    _add_listed_slides(train)
    train.add_argument("-o", "--output", type=Path, required=True, metavar="RUN_DIR")
    train.add_argument("--labels", type=Path, metavar="TILES.csv", help="slide, x, y, label")
    train.add_argument("--kather", type=Path, metavar="DIR", help="add Kather's 2016 tiles")
    train.add_argument("--ebhi", type=Path, metavar="DIR", help="add EBHI-Seg")
    train.add_argument("--name", default="my-pack")
    train.add_argument(
        "--steps", type=positive, nargs=4, default=(3000, 300, 150, 750), metavar="N"
    )
    train.add_argument("--device", help="cpu, cuda, cuda:1 …")

    heads = _command(trainings, "heads", "train:heads", "teach a pack to answer graph nodes")
    heads.add_argument("chains", type=Path, metavar="CHAINS.json", help="in REG's format")
    heads.add_argument("--features", type=Path, required=True, metavar="DIR")
    heads.add_argument("-o", "--output", type=Path, required=True, metavar="RUN_DIR")
    heads.add_argument("--model", metavar="PACK", help="the pack that made the features")
    heads.add_argument("--mine", action="store_true", help="make the graphs from the chains")
    heads.add_argument("--writer", metavar="MODEL", help="also tune this model to word reports")
    heads.add_argument("--name", default="my-heads")
    heads.add_argument("--steps", type=positive, nargs=2, default=(1000, 300), metavar="N")
    heads.add_argument("--device", help="cpu, cuda, cuda:1 …")

    evaluations = _group(commands, "eval", "score a pack")
    card = _command(evaluations, "pack", "evaluate:pack", "give the figures of lite's model card")
    _add_listed_slides(card)
    card.add_argument("--labels", type=Path, required=True, metavar="TILES.csv")
    card.add_argument("--questions", type=Path, metavar="CSV", help="before, question, expected")
    card.add_argument("--wsi-bench", type=Path, metavar="DIR", help="also ask its questions")
    card.add_argument("--maps", type=Path, metavar="DIR", help="save each map beside its slide")
    card.add_argument("--model", default="lite", metavar="PACK")
    card.add_argument("--device", help="cpu, cuda, cuda:1 …")
    chains = _command(evaluations, "chains", "evaluate:chains", "score chains of answers")
    chains.add_argument("chains", type=Path, metavar="CHAINS.json", help="the reference")
    source = chains.add_mutually_exclusive_group(required=True)
    source.add_argument("--features", type=Path, metavar="DIR", help="let the pack answer")
    source.add_argument("--predicted", type=Path, metavar="CHAINS.json", help="score these")
    chains.add_argument("--training", type=Path, metavar="CHAINS.json", help="for the baseline")
    chains.add_argument("--give-organ", action="store_true", help="do not route")
    chains.add_argument("--embedder", metavar="MODEL", help="for the report score")
    chains.add_argument("--model", metavar="PACK")
    chains.add_argument("--device", help="cpu, cuda, cuda:1 …")
    vqa = _analysing(evaluations, "vqa", "evaluate:vqa", "answer and score benchmark questions")
    vqa.add_argument("questions", type=Path, help="a manifest, or a SlideBench or WSI-Bench file")
    vqa.add_argument(
        "--slides", type=Path, metavar="DIR", help="slides or feature files; omit to score only"
    )
    vqa.add_argument("-o", "--output", type=Path, metavar="RESULTS.json")
    vqa.add_argument("--max-new-tokens", type=positive, default=500, metavar="N")
    vqa.add_argument("--judge", metavar="MODEL", help="language model that grades open answers")
    vqa.add_argument("--judge-url", metavar="URL", help="its OpenAI-compatible server, if any")


def _add_listed_slides(command: ArgumentParser) -> None:
    columns = "columns: slide, mpp, split, case, stain"
    command.add_argument("table", type=Path, metavar="SLIDES.csv", help=columns)
    command.add_argument("--root", type=Path, help="where the slides are; default: by the table")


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
