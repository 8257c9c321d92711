"""slicechat train"""

from pathlib import Path
from typing import Any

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
