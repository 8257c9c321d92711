"""Draft a case's report on the page, and write it again when the user changes an answer."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from slicechat.analysis.result import Analysis
from slicechat.chat.conversation import Chat
from slicechat.errors import SlicechatError
from slicechat.progress import Progress, silent
from slicechat.reports.answerers import head_name
from slicechat.reports.captions import CAPTION, caption_node
from slicechat.reports.chain import ORGAN
from slicechat.reports.draft import Case, Decisions, Draft
from slicechat.reports.graph import MAX_TEXT
from slicechat.reports.graph_files import known_graphs
from slicechat.reports.phrases import phrases_in
from slicechat.reports.writing import write_draft
from slicechat.ui.analyses import View
from slicechat.ui.station import Station
from slicechat.workspace import cases, conversations, drafts
from slicechat.workspace.drafts import SavedDraft


@dataclass(frozen=True)
class Change:
    """The user's answer to one node. With no answer and no regions, it takes theirs back."""

    specimen: str  # its key
    node: str
    answer: str = ""
    note: str = ""
    regions: list[int] = field(default_factory=list)  # of the open slide, confirmed as tumour


def visible_drafts(case_id: int, present: bool) -> list[SavedDraft]:
    return [draft for draft in drafts.drafts_of(case_id) if draft.anonymous or not present]


def find_draft(station: Station, view: View, draft_id: int) -> SavedDraft:
    case_id = cases.case_of(station.library.digest(view.slide))[0].case_id
    for draft in visible_drafts(case_id, view.present):
        if draft.id == draft_id:
            return draft
    raise SlicechatError("That draft is not this case's.")


def begin_draft(station: Station, view: View, language: str) -> None:
    """A new version, with the answers that the user gave in the latest one."""
    digest = station.library.digest(view.slide)
    case_id, basis = cases.case_of(digest)[0].case_id, station.basis(digest)

    def work(progress: Progress) -> None:
        earlier = visible_drafts(case_id, view.present)
        decisions = earlier[-1].draft().decisions if earlier else {}
        draft = _write(station, view, decisions, language, progress)
        drafts.add_draft(case_id, draft, basis, view.present)

    phrases_in(language)
    station.tasks.start(f"draft {case_id}", lambda: work)


def change_answer(station: Station, view: View, draft_id: int, change: Change) -> None:
    digest = station.library.digest(view.slide)
    saved, basis = find_draft(station, view, draft_id), station.basis(digest)
    draft = saved.draft()
    name, decision = _decision(station, view, draft, change)

    def work(progress: Progress) -> None:
        decisions = deepcopy(find_draft(station, view, draft_id).draft().decisions)
        decisions.setdefault(change.specimen, {})[name] = decision
        fresh = _write(station, view, decisions, draft.language, progress)
        drafts.rewrite(draft_id, fresh, basis, view.present)

    station.tasks.start(f"draft {saved.case_id}", lambda: work)


def ready_analyses(station: Station, view: View, draft: Draft) -> dict[str, Analysis]:
    """Those that the draft was written from, for its figures."""
    settings = {s.sha256: s.settings for specimen in draft.specimens for s in specimen.slides}
    analyses, _ = _analyses(station, view, silent)
    return {a.content_hash: a for _, a in analyses if settings.get(a.content_hash) == a.origin}


def specimen_analyses(station: Station, view: View, draft_id: int, key: str) -> list[Analysis]:
    draft = find_draft(station, view, draft_id).draft()
    ready = ready_analyses(station, view, draft)
    hashes = [s.sha256 for one in draft.specimens if one.key == key for s in one.slides]
    if not hashes or not set(hashes) <= set(ready):
        raise SlicechatError("This draft is of another model or other settings. Draft it again.")
    return [ready[digest] for digest in hashes]


def _decision(
    station: Station, view: View, draft: Draft, change: Change
) -> tuple[str, dict[str, Any]]:
    digest = station.library.digest(view.slide)
    specimen = next((s for s in draft.specimens if s.key == change.specimen), None)
    analysis = station.analyses.standing(view).analysis
    if specimen is None or analysis is None:
        raise SlicechatError(
            "This draft is out of date, or its slide is not ready. Draft it again."
        )
    graphs = known_graphs(analysis.pack)
    if change.node == ORGAN:
        return ORGAN, {"answer": change.answer}
    if change.node == CAPTION:
        answer = caption_node().checked(change.answer) if change.answer.strip() else None
        return CAPTION, {"answer": answer}
    graph = graphs.get(specimen.graph)
    if graph is None or change.node not in graph.nodes:
        raise SlicechatError("The question graph has changed. Draft the report again.")
    name, node = head_name(graph.name, change.node), graph.nodes[change.node]
    if change.regions:
        if digest not in (slide.sha256 for slide in specimen.slides):
            raise SlicechatError("Open a slide of that specimen, and outline the tumour there.")
        outlines = [r.outline for r in conversations.regions_of(digest) if r.id in change.regions]
        if not outlines:
            raise SlicechatError("Those regions have been removed.")
        return name, {"sha256": digest, "outlines": outlines}
    if len(change.note) > MAX_TEXT:
        raise SlicechatError(f"A note holds up to {MAX_TEXT:,} characters.")
    answer = node.checked(change.answer) if change.answer.strip() else None
    return name, {"answer": answer, "note": " ".join(change.note.split())}


def _write(
    station: Station, view: View, decisions: Decisions, language: str, progress: Progress
) -> Draft:
    slides = station.labels(station.library.digest(view.slide), view.present)
    analyses, left_out = _analyses(station, view, progress)
    given = list(dict.fromkeys(member.specimen for _, member, _ in slides if member.specimen))
    specimens = {
        label: f"Specimen {given.index(member.specimen) + 1}" if view.present else member.specimen
        for label, member, _ in slides
        if member.specimen
    }
    case = Case(organ=slides[0][1].case.organ) if view.present else slides[0][1].case
    with station.turn(progress):
        chats = [(label, Chat(a, station.speaker(a.pack))) for label, a in analyses]
        options: dict[str, Any] = {"specimens": specimens, "left_out": left_out}
        return write_draft(chats, case, progress, decisions=decisions, language=language, **options)


def _analyses(
    station: Station, view: View, progress: Progress
) -> tuple[list[tuple[str, Analysis]], list[tuple[str, str]]]:
    """The case's slides by their labels, and why any could not be analysed."""
    slides = station.labels(station.library.digest(view.slide), view.present)
    analyses = []
    left_out: list[tuple[str, str]] = []
    for label, _, entry in slides:
        try:
            analyses.append((label, station.analysis(station.view_of(entry, view), progress)))
        except SlicechatError as error:
            if len(left_out) == len(slides) - 1:
                raise
            left_out.append(
                (label, station.library.redact(str(error)) if view.present else str(error))
            )
    return analyses, left_out
