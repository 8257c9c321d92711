"""slicechat train"""

from argparse import Namespace

from slicechat.cli.output import ProgressBars, show
from slicechat.tables import read_slide_list
from slicechat.training.recipe import Steps, train_pack


def train(args: Namespace) -> None:
    slides = read_slide_list(args.table, args.root)
    with ProgressBars() as progress:
        pack = train_pack(slides, args.output, args.name, Steps(*args.steps), args.device, progress)
    show(args.json, {"pack": str(pack.folder)}, f"Trained. Use it with: --model {pack.folder}")
