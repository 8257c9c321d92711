"""slicechat train"""

from pathlib import Path
from typing import Any

from slicechat.cli.parser import train_stages
from slicechat.cli.parser.options import add_command, add_listed_slides, positive


def add_commands(commands: Any) -> None:
    train = add_command(commands, "pack", "train:pack", "train a small pack like lite")
    add_listed_slides(train)
    train.add_argument("-o", "--output", type=Path, required=True, metavar="RUN_DIR")
    train.add_argument("--labels", type=Path, metavar="TILES.csv", help="slide, x, y, label")
    train.add_argument("--kather", type=Path, metavar="DIR", help="add Kather's 2016 tiles")
    train.add_argument("--ebhi", type=Path, metavar="DIR", help="add EBHI-Seg")
    train.add_argument("--name", default="my-pack")
    train.add_argument(
        "--steps", type=positive, nargs=4, default=(3000, 300, 150, 750), metavar="N"
    )
    train.add_argument("--device", help="cpu, cuda, cuda:1 …")

    heads = add_command(commands, "heads", "train:heads", "teach a pack to answer graph nodes")
    heads.add_argument("chains", type=Path, metavar="CHAINS.json", help="in REG's format")
    heads.add_argument("--features", type=Path, required=True, metavar="DIR")
    heads.add_argument("-o", "--output", type=Path, required=True, metavar="RUN_DIR")
    heads.add_argument("--model", metavar="PACK", help="the pack that made the features")
    heads.add_argument("--mine", action="store_true", help="make the graphs from the chains")
    heads.add_argument("--writer", metavar="MODEL", help="also tune this model to word reports")
    heads.add_argument("--name", default="my-heads")
    heads.add_argument("--steps", type=positive, nargs=2, default=(1000, 300), metavar="N")
    heads.add_argument("--device", help="cpu, cuda, cuda:1 …")
    _add_captioner(commands)
    train_stages.add_commands(commands)


def _add_captioner(commands: Any) -> None:
    summary = "teach a pack to draft reports like an archive's"
    add = add_command(commands, "captioner", "train:captioner", summary).add_argument
    add("pairs", type=Path, metavar="PAIRS.csv", help="from slicechat archive pair")
    add("-o", "--output", type=Path, required=True, metavar="RUN_DIR")
    add("--model", metavar="PACK", help="the pack whose tile encoder is used")
    add("--name", default="my-captioner")
    add("--encoder", choices=("distance", "perceiver"), default="distance")
    add("--size", choices=("small", "paper"), default="small")
    add("--text", metavar="MODEL", help="a pretrained causal language model; default: from scratch")
    add("--tune", choices=("frozen", "lora", "full"), help="its lower half; default: lora")
    add("--grade-token", action="store_true", help="choose the diagnosis and grade before the text")
    add("--balance", type=float, default=0.5, metavar="X", help="oversample rare classes: 0 to 1")
    add("--terms", type=Path, metavar="TERMS.csv", help="your own words for diagnoses and grades")
    add("--augment", choices=("none", "colour", "latent", "both"), default="both")
    add("--steps", type=positive, default=1000, metavar="N")
    add("--batch", type=positive, default=32, metavar="N", help="specimens, in each process")
    add("--any-stain", action="store_true", help="also take slides that do not look like H&E")
    add("--no-reports", action="store_true", help="keep no reports, and so find no similar cases")
    add("--device", help="cpu, cuda, cuda:1 …")
