"""Every command and option. This package imports nothing heavy."""

from argparse import ArgumentParser
from importlib.metadata import version

from slicechat.cli.parser import archive, evaluate, models, slides, train
from slicechat.cli.parser.options import add_command, add_group


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="slicechat",
        description="View a whole-slide image, see what the encoder prunes, ask about it and "
        "draft a report. For research and teaching, not for diagnosis.",
    )
    parser.add_argument("--version", action="version", version=version("slicechat"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    slides.add_commands(commands)
    models.add_commands(add_group(commands, "models", "list, download, import or remove packs"))
    archive.add_commands(add_group(commands, "archive", "turn old reports into pairs for training"))
    train.add_commands(add_group(commands, "train", "train a model"))
    evaluate.add_commands(add_group(commands, "eval", "score a pack"))
    add_command(commands, "doctor", "doctor:doctor", "check this installation")
    return parser
