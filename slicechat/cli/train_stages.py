"""slicechat train stages"""

from argparse import Namespace
from dataclasses import replace

from slicechat.cli.output import ProgressBars, notice, show
from slicechat.errors import SlicechatError
from slicechat.packs.store import BUNDLED, find_pack
from slicechat.training.manifests import read_manifests
from slicechat.training.own_pack import Plan, conch_base, train_own_pack
from slicechat.training.processes import on_main
from slicechat.training.sizes import FULL_RATE, PAPER, SMALL


def stages(args: Namespace) -> None:
    plan, listed = plan_of(args), read_manifests(args.manifests, args.slides)
    with ProgressBars() as progress:
        pack = train_own_pack(
            listed, plan, args.output, args.name, args.quantize, args.device, progress, notice
        )
    text = f"Trained. Use it with: --model {pack.folder}"
    on_main(show, args.json, {"pack": str(pack.folder)}, text)


def plan_of(args: Namespace) -> Plan:
    size, continues = PAPER if args.size == "paper" else SMALL, args.start is not None
    name = args.start or args.model or (BUNDLED if size is SMALL else None)
    base = find_pack(name) if name else conch_base(size)
    first_stage = args.first_stage or (3 if continues else 1)
    if first_stage > 1 and not continues:
        raise SlicechatError("A later stage starts from the weights of a pack. Give --from PACK.")
    if continues and args.language_model and base.language_model:
        raise SlicechatError(f"{base.name} has a language model. Leave out --language-model.")
    tunes_all = args.tune == "all" if args.tune else size.tunes_all
    size = replace(
        size,
        text_model=args.text_model or size.text_model,
        language_model=args.language_model or size.language_model,
        epochs=tuple(args.epochs or size.epochs),
        batches=tuple(args.batch or size.batches),
        rates=tuple(args.rates or (*size.rates[:2], FULL_RATE if tunes_all else size.rates[2])),
        tunes_all=tunes_all,
    )
    return Plan(base, continues, first_stage, size, args.request)
