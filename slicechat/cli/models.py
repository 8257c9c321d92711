"""slicechat models list, pull, import and remove"""

import sys
from argparse import Namespace

from slicechat.cli.output import ProgressBars, notice, show
from slicechat.errors import SlicechatError
from slicechat.packs import store
from slicechat.packs.base_model import language_files
from slicechat.storage import folder_bytes


def list_packs(args: Namespace) -> None:
    installed, default = store.installed_names(), store.default_name()
    for name in installed:
        try:
            pack = store.find_pack(name)
        except SlicechatError as error:
            show(
                args.json,
                {"name": name, "installed": True, "error": str(error)},
                f"{name}: {error}",
            )
            continue
        size = folder_bytes(pack.folder)
        record = {"name": name, "installed": True, "default": name == default, "bytes": size}
        record |= {"competence": pack.competence, "licences": pack.licences}
        marks = f"{size / 1e6:,.0f} MB" + ", default" * (name == default)
        show(args.json, record, f"{name} ({marks}): {pack.description}")
    for name in store.RELEASED_RUNS:
        if name not in installed:
            text = f"{name} (not installed): slicechat models pull {name}"
            show(args.json, {"name": name, "installed": False}, text)


def pull(args: Namespace) -> None:
    if args.name == store.BUNDLED:
        language_files(store.find_pack(store.BUNDLED), download=True)
    else:
        from slicechat.packs.pull import carry_out, plan_pull

        plan = plan_pull(args.name, args.quantize, with_conch=not args.no_conch)
        notice(plan.summary())
        if not args.yes and sys.stdin.isatty():
            notice("Download? [y/N]")
            if input().strip().lower() not in ("y", "yes"):
                raise SlicechatError("Nothing was downloaded.")
        with ProgressBars() as progress:
            carry_out(plan, progress, notice)
    show(args.json, {"name": args.name, "installed": True}, f"Installed {args.name}.")


def import_run(args: Namespace) -> None:
    from slicechat.packs import convert

    store.check_new_name(args.name)
    if args.conch:
        convert.install_conch(args.conch)
    with ProgressBars() as progress:
        pack = convert.import_run(args.run_folder, args.name, args.quantize, progress, notice)
    record = {"name": pack.name, "installed": True, "bytes": folder_bytes(pack.folder)}
    show(args.json, record, f"Installed {pack.name}. Use it with: --model {pack.name}")


def remove(args: Namespace) -> None:
    store.remove_pack(args.name)
    show(args.json, {"name": args.name, "installed": False}, f"Removed {args.name}.")
