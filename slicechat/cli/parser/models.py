"""slicechat models"""

from pathlib import Path
from typing import Any

from slicechat.cli.parser.options import add_command


def add_commands(commands: Any) -> None:
    add_command(commands, "list", "models:list_packs", "show installed and available packs")

    pull = add_command(commands, "pull", "models:pull", "download a pack")
    pull.add_argument("name", help="slicechat-7b, slicechat-7b-wsibench, conch or lite")
    pull.add_argument("-y", "--yes", action="store_true", help="do not ask before downloading")

    pull.add_argument("--no-conch", action="store_true", help="open feature files only")
    convert = add_command(commands, "import", "models:import_run", "convert a SLICEChat checkpoint")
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

    add_command(commands, "remove", "models:remove", "delete a pack").add_argument("name")
