"""Write a case's draft, one statement a line, so that edits can be kept when answers change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from slicechat.analysis.warnings import doubts
from slicechat.chat.checker import split_sentences
from slicechat.chat.conversation import Chat
from slicechat.progress import Progress, silent
from slicechat.reports.asking import Inquiry
from slicechat.reports.captions import caption_link
from slicechat.reports.chain import Link
from slicechat.reports.draft import Case, Decisions, Draft, SlideSource, Specimen
from slicechat.reports.graph_files import GENERAL, known_graphs
from slicechat.reports.phrases import Phrases, phrases_in
from slicechat.reports.sentences import Sentence, stated_links, worded, wording_request

CONCLUDING = ("diagnosis", "conclusion", "finding")
SECTIONS = ("specimen", "description", "conclusion", "not_assessable")
REPORT_TOKENS = 160


@dataclass(frozen=True)
class Line:
    text: str
    mark: str = ""  # the key of its phrase

    def written(self, phrases: Phrases) -> str:
        return f"{self.text} {phrases(self.mark)}" if self.mark else self.text


def write_draft(
    slides: Sequence[tuple[str, Chat]],
    case: Case,
    progress: Progress = silent,
    *,
    specimens: Mapping[str, str] | None = None,
    decisions: Decisions | None = None,
    language: str = "en",
    graph_files: Sequence[Path] = (),
    left_out: Sequence[tuple[str, str]] = (),
) -> Draft:
    """`slides` pairs each slide's label with a chat about it; `left_out`, with the reason why it
    could not be analysed. A slide that `specimens` gives no label is a specimen of its own."""
    phrases, decisions = phrases_in(language), decisions or {}
    sections: dict[str, list[Line]] = {name: [] for name in SECTIONS}
    sections["specimen"] += map(Line, case.lines(phrases))
    gaps = [phrases("left_out", slide=label, reason=reason) for label, reason in left_out]
    groups, written = group_specimens(slides, specimens or {}), []
    for label, members in groups.items():
        graphs, key = known_graphs(members[0][1].analysis.pack, graph_files), specimen_key(members)
        inquiry = Inquiry(members, graphs, phrases, decisions.get(key, {}), progress)
        graph, links = inquiry.chain(case.organ)
        sentences = _sentences(links, members[0][1], phrases, progress)
        conclusion = [s for s in sentences if any(link.role in CONCLUDING for link in s.links)]
        title = [Line(f"{label}:")] * (len(groups) > 1)
        sections["specimen"].append(_specimen_line(label, members, links, phrases))
        sections["specimen"] += [
            Line(f"{name}: {doubt}", "measured")
            for name, chat in members
            for doubt in doubts(chat.analysis)
        ]
        description = _description(members, [s for s in sentences if s not in conclusion])
        caption, undescribed = caption_link(members, inquiry.decided, phrases, progress)
        if caption:
            links.insert(1, caption)
            description = [*_caption_lines(caption, phrases), *description]
        sections["description"] += [*title, *(description or [Line(phrases("waiting"))])]
        sections["conclusion"] += [*title, *_conclusion(conclusion, links, phrases)]
        gaps += [*undescribed, *inquiry.gaps]
        gaps += map(phrases.pick, (*graph.not_assessable, *graphs[GENERAL].not_assessable))
        sources = [SlideSource(n, c.analysis.content_hash, c.analysis.origin) for n, c in members]
        written.append(
            Specimen(label, key, graph.name, sources, links, [s.text for s in conclusion])
        )
    gaps = list(dict.fromkeys(gaps))
    sections["not_assessable"] = [Line(f"- {gap}") for gap in gaps]
    blocks = (
        "\n".join([phrases(name).upper(), *(line.written(phrases) for line in lines)])
        for name, lines in sections.items()
    )
    text = "\n\n".join([phrases("heading"), *blocks]) + "\n"
    doubtful = [
        x.written(phrases) for ls in sections.values() for x in ls if x.mark == "unconfirmed"
    ]
    return Draft(text, text, language, case, written, gaps, doubtful, decisions)


def group_specimens(
    slides: Sequence[tuple[str, Chat]], specimens: Mapping[str, str]
) -> dict[str, list[tuple[str, Chat]]]:
    groups: dict[str, list[tuple[str, Chat]]] = {}
    for label, chat in slides:
        groups.setdefault(specimens.get(label) or label, []).append((label, chat))
    return groups


def specimen_key(members: Sequence[tuple[str, Chat]]) -> str:
    return "+".join(sorted(chat.analysis.content_hash[:16] for _, chat in members))


def _sentences(
    links: list[Link], chat: Chat, phrases: Phrases, progress: Progress
) -> list[Sentence]:
    """Of all but the specimen line. The checker reads English only."""
    stated = [link for link in stated_links(links[1:]) if link.role != "specimen"]
    drafts: list[str] = []
    if phrases.language == "en" and any(link.kind == "choice" for link in stated):
        asked = [(link.question, link.said) for link in links if link.said and not link.slide]
        reply = chat.speaker.report(chat.analysis, wording_request(asked), REPORT_TOKENS, progress)
        drafts = list(split_sentences([reply]))
    return worded(stated, drafts)


def _specimen_line(
    label: str, members: Sequence[tuple[str, Chat]], links: list[Link], phrases: Phrases
) -> Line:
    organ = links[:1] if links[0].answer not in (None, GENERAL) else []
    stated = [*organ, *(link for link in links if link.role == "specimen" and link.answer)]
    parts = [f"{link.said} ({link.note})" if link.note else link.said for link in stated]
    names = [name for name, _ in members]
    slides = [] if names == [label] else [f"{phrases('slides')}: {'; '.join(names)}"]
    text = ". ".join(filter(None, [", ".join(parts), *slides]))
    return Line(f"{label}: {text}." if text else label, _mark(stated))


def _caption_lines(caption: Link, phrases: Phrases) -> list[Line]:
    if not caption.confirmed:
        return [Line(phrases("caption_line", text=caption.said), "unconfirmed")]
    return [Line(caption.said)] if caption.answer else []


def _description(members: Sequence[tuple[str, Chat]], sentences: list[Sentence]) -> list[Line]:
    def of_slide(sentence: Sentence) -> str:
        return (
            f"{sentence.links[0].slide}. " if sentence.links[0].slide and len(members) > 1 else ""
        )

    return [Line(f"{of_slide(s)}{s.text}", _mark(s.links)) for s in sentences]


def _conclusion(sentences: list[Sentence], links: list[Link], phrases: Phrases) -> list[Line]:
    """A diagnosis is only as confirmed as those that it refines."""
    lineage = [link for link in links if link.role == "diagnosis"]
    lines = [
        Line(s.text, _mark([*s.links, *lineage * (s.links[0].role == "diagnosis")]))
        for s in sentences
    ]
    if not any(link.answer for link in links if link.role in ("diagnosis", "finding")):
        lines.insert(0, Line(phrases("waiting")))
    return lines


def _mark(links: Sequence[Link]) -> str:
    if not all(link.confirmed for link in links):
        return "unconfirmed"
    return "measured" if any(link.source == "measurement" for link in links) else ""
