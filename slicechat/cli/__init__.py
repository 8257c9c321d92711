"""The command line: parse, call, show."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from slicechat.cli.parser import make_parser
from slicechat.errors import SlicechatError, describe

BAD_INPUT = 2


def main(arguments: Sequence[str] | None = None) -> int:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show µ, or a file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    args = make_parser().parse_args(arguments)
    # Each command's module is imported only when it runs, which keeps --help instant.
    module, function = args.run.split(":")
    try:
        return int(getattr(import_module(f"slicechat.cli.{module}"), function)(args) or 0)
    except BrokenPipeError:
        return 0
    except (SlicechatError, OSError, MemoryError) as error:
        print(f"slicechat: {describe(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("slicechat: stopped. Run the same command to resume.", file=sys.stderr)
        return 130
