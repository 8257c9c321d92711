"""slicechat train"""

from argparse import Namespace
from pathlib import Path

from slicechat.archive.lexicon import read_terms
from slicechat.archive.pairs import read_pairs
from slicechat.cli.output import ProgressBars, notice, show
from slicechat.errors import SlicechatError
from slicechat.packs.manifest import HOLDS_REPORTS
from slicechat.packs.store import find_pack
from slicechat.reports.examples import find_examples
from slicechat.reports.reg import read_chains
from slicechat.tables import read_slide_list, read_tile_labels
from slicechat.training.captioner import Recipe, train_captioner
from slicechat.training.heads import train_heads
from slicechat.training.processes import on_main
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


def captioner(args: Namespace) -> None:
    if args.tune and not args.text:
        raise SlicechatError("--tune is for a pretrained model. Name one with --text.")
    if not 0 <= args.balance <= 1:
        raise SlicechatError(f"--balance runs from 0 to 1, not {args.balance:g}.")
    plain = "encoder size text grade_token balance augment steps batch any_stain".split()
    recipe = Recipe(
        **{name: getattr(args, name) for name in plain},
        tune=args.tune or "lora",
        keep_reports=not args.no_reports,
        terms=read_terms(args.terms),
    )
    pairs, base = read_pairs(args.pairs), find_pack(args.model)
    with ProgressBars() as progress:
        trained = train_captioner(
            pairs, base, args.output, args.name, recipe, args.device, progress, notice
        )
    if recipe.keep_reports:
        on_main(notice, f"The pack is ready. {HOLDS_REPORTS}")
    _announce(args, trained.folder)


def _announce(args: Namespace, folder: Path) -> None:
    on_main(show, args.json, {"pack": str(folder)}, f"Trained. Use it with: --model {folder}")
