"""slicechat eval"""

from pathlib import Path
from typing import Any

from slicechat.cli.parser.options import add_analysing, add_command, add_listed_slides, positive


def add_commands(commands: Any) -> None:
    card = add_command(commands, "pack", "evaluate:pack", "give the figures of lite's model card")
    add_listed_slides(card)
    card.add_argument("--labels", type=Path, required=True, metavar="TILES.csv")
    card.add_argument("--questions", type=Path, metavar="CSV", help="before, question, expected")
    card.add_argument("--wsi-bench", type=Path, metavar="DIR", help="also ask its questions")
    card.add_argument("--maps", type=Path, metavar="DIR", help="save each map beside its slide")
    card.add_argument("--model", default="lite", metavar="PACK")
    card.add_argument("--device", help="cpu, cuda, cuda:1 …")
    chains = add_command(commands, "chains", "evaluate:chains", "score chains of answers")
    chains.add_argument("chains", type=Path, metavar="CHAINS.json", help="the reference")
    source = chains.add_mutually_exclusive_group(required=True)
    source.add_argument("--features", type=Path, metavar="DIR", help="let the pack answer")
    source.add_argument("--predicted", type=Path, metavar="CHAINS.json", help="score these")
    chains.add_argument("--training", type=Path, metavar="CHAINS.json", help="for the baseline")
    chains.add_argument("--give-organ", action="store_true", help="do not route")
    chains.add_argument("--embedder", metavar="MODEL", help="for the report score")
    chains.add_argument("--model", metavar="PACK")
    chains.add_argument("--device", help="cpu, cuda, cuda:1 …")
    vqa = add_analysing(commands, "vqa", "evaluate:vqa", "answer and score benchmark questions")
    vqa.add_argument("questions", type=Path, help="a manifest, or a SlideBench or WSI-Bench file")
    vqa.add_argument(
        "--slides", type=Path, metavar="DIR", help="slides or feature files; omit to score only"
    )
    vqa.add_argument("-o", "--output", type=Path, metavar="RESULTS.json")
    vqa.add_argument("--max-new-tokens", type=positive, default=500, metavar="N")
    vqa.add_argument("--judge", metavar="MODEL", help="language model that grades open answers")
    vqa.add_argument("--judge-url", metavar="URL", help="its OpenAI-compatible server, if any")
