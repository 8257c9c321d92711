"""slicechat report"""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from slicechat.analysis.pipeline import Analyzer
from slicechat.chat.conversation import Chat
from slicechat.chat.speaker import Speaker
from slicechat.cli import BAD_INPUT
from slicechat.cli.output import ProgressBars, notice, show
from slicechat.cli.slides import analyse, distinct, listed
from slicechat.errors import SlicechatError, describe
from slicechat.packs.store import find_pack
from slicechat.reports.answerers import head_name
from slicechat.reports.draft import Case, Decisions, Draft
from slicechat.reports.exports import export, kind_of, plain_text, record
from slicechat.reports.graph import Graph
from slicechat.reports.graph_files import GENERAL, graph_for, known_graphs
from slicechat.reports.writing import write_draft
from slicechat.storage import writing


def report(args: Namespace) -> int:
    kind = args.output and kind_of(args.output)
    pack, slides = find_pack(args.model), listed(args.slides)
    graphs = known_graphs(pack, args.graph)
    organ = args.organ or (graphs[args.graph[-1].stem].organ[0] if args.graph else "")
    if organ and graph_for(organ, graphs).name == GENERAL:
        notice(f"No graph is for {organ!r}; there are: {', '.join(graphs)}.")
    analyzer, speaker = Analyzer(pack, args.device), Speaker(pack, args.device)
    chats, specimens = [], {}
    left_out: list[tuple[str, str]] = []
    for label, slide in zip(distinct(slides, lambda path: path.name), slides, strict=True):
        specimens[label] = args.specimen or slide.specimen
        try:
            chats.append((label, Chat(analyse(analyzer, slide, args), speaker)))
        except (SlicechatError, OSError, MemoryError) as error:
            if len(left_out) == len(slides) - 1:
                raise
            notice(f"slicechat: {describe(error)}")
            left_out.append((label, describe(error)))
    analyzer.leave_gpu()

    def write(decisions: Decisions) -> Draft:
        options: dict[str, Any] = {"language": args.language, "graph_files": args.graph}
        options |= {"specimens": specimens, "left_out": left_out, "decisions": decisions}
        with ProgressBars() as progress:
            return write_draft(chats, Case(organ=organ), progress, **options)

    draft = _answered(write, args.answer, graphs)
    if kind:
        content = export(
            draft, kind, {chat.analysis.content_hash: chat.analysis for _, chat in chats}
        )
        with writing(args.output) as scratch:
            scratch.write_bytes(content)
    for link in draft.chain:
        if link["source"] == "waiting" and link["kind"] not in ("computed", "outlined"):
            choices = (
                "; ".join(key for key, _ in link["options"])
                if link["kind"] == "choice"
                else link["kind"]
            )
            notice(f"Open for {link['specimen']}: {link['node']} ({choices})")
    show(args.json, record(draft), plain_text(draft))
    return BAD_INPUT if left_out else 0


def _answered(
    write: Callable[[Decisions], Draft], answers: list[str], graphs: dict[str, Graph]
) -> Draft:
    """An answer that the walk never reaches is an error, not something to drop in silence."""
    draft = write({})
    if not answers:
        return draft
    decisions: Decisions = {}
    given = []
    for text in answers:
        place, _, answer = text.partition("=")
        label, _, name = place.strip().rpartition(":")
        chosen = [s for s in draft.specimens if s.label == label or not label]
        if len(chosen) != 1:
            labels = ", ".join(specimen.label for specimen in draft.specimens)
            raise SlicechatError(f"Write --answer SPECIMEN:{name}=…, with one of: {labels}.")
        graph = graphs[chosen[0].graph]
        if name not in graph.nodes:
            raise SlicechatError(
                f"The graph {graph.name} has no node {name!r}. Set --organ, or use one of: "
                f"{', '.join(graph.nodes)}."
            )
        decision = {"answer": graph.nodes[name].checked(answer)}
        decisions.setdefault(chosen[0].key, {})[head_name(graph.name, name)] = decision
        given.append((chosen[0].label, name))
    draft = write(decisions)
    asked = {(link["specimen"], link["node"]) for link in draft.chain if link["source"] == "user"}
    if unreached := [name for label, name in given if (label, name) not in asked]:
        raise SlicechatError(
            f"The other answers do not lead to {unreached[0]}. Answer those first."
        )
    return draft
