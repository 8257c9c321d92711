"""slicechat train stages"""

from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from slicechat.cli.parser.options import add_command, positive


def add_commands(commands: Any) -> None:
    summary = "train the paper's three stages on your slides and texts"
    command = add_command(commands, "stages", "train_stages:stages", summary)
    add = command.add_argument
    kinds = "JSON captions or conversations, pairs.csv, or a CSV of further slides"
    add("manifests", nargs="+", type=Path, metavar="MANIFEST", help=kinds)
    add("--slides", type=Path, metavar="DIR", help="the slides or feature files that they name")
    add("-o", "--output", type=Path, required=True, metavar="RUN_DIR")
    add("--size", choices=("small", "paper"), default="small", help="networks and schedules")
    base = command.add_mutually_exclusive_group()
    base.add_argument("--from", dest="start", metavar="PACK", help="fine-tune this pack")
    base.add_argument("--model", metavar="PACK", help="take only its tile encoder and shape")
    add("--first-stage", type=int, choices=(1, 2, 3), help="default: 1, or with --from 3")
    add("--tune", choices=("adapter", "all"), help="of the language model; default: by size")
    add("--language-model", metavar="MODEL", help="Qwen2.5-VL or Llama-style, with ChatML")
    add("--text-model", metavar="MODEL", help="embeds the captions in stage 2")
    add("--request", default="Describe this slide.", help="the question that captions answer")
    add("--epochs", type=positive, nargs=3, metavar="N", help="of each stage")
    add("--batch", type=positive, nargs=3, metavar="N", help="of all processes together")
    add("--rates", type=_rate, nargs=3, metavar="X", help="peak learning rates")
    add("--quantize", choices=("nf4", "int4", "int8", "none"), default="int8", help="when loaded")
    add("--name", default="my-model")
    add("--device", help="cpu or cuda")


def _rate(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a rate between 0 and 1")
    return float(text)
