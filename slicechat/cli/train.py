"""slicechat train"""

from argparse import Namespace
from pathlib import Path

from slicechat.cli.output import ProgressBars, show
from slicechat.errors import SlicechatError
from slicechat.packs.store import find_pack
from slicechat.reports.examples import find_examples
from slicechat.reports.reg import read_chains
from slicechat.tables import read_slide_list, read_tile_labels
from slicechat.training.heads import train_heads
from slicechat.training.recipe import Steps, train_pack
from slicechat.training.tile_features import Labels


def pack(args: Namespace) -> None:
    slides, labels = read_slide_list(args.table, args.root), None
    if args.labels:
        labels = Labels(read_tile_labels(args.labels, slides, args.root), args.kather, args.ebhi)
    elif args.kather or args.ebhi:
        raise SlicechatError("--kather and --ebhi add to your own labels. Give --labels too.")
    with ProgressBars() as progress:
        steps = Steps(*args.steps)
        trained = train_pack(slides, labels, args.output, args.name, steps, args.device, progress)
    _announce(args, trained.folder)


def heads(args: Namespace) -> None:
    examples = find_examples(read_chains(args.chains), args.features)
    with ProgressBars() as progress:
        trained = train_heads(
            examples,
            find_pack(args.model),
            args.output,
            args.name,
            mine=args.mine,
            writer=args.writer,
            steps=tuple(args.steps),
            device_name=args.device,
            progress=progress,
        )
    _announce(args, trained.folder)


def _announce(args: Namespace, folder: Path) -> None:
    show(args.json, {"pack": str(folder)}, f"Trained. Use it with: --model {folder}")
