"""Routes for a case's drafts: writing, answering, editing and exporting."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from slicechat.errors import SlicechatError
from slicechat.reports import captions
from slicechat.reports.exports import export
from slicechat.ui import drafting
from slicechat.ui.case_routes import Text
from slicechat.ui.drafting import Change
from slicechat.ui.slide_routes import Chosen
from slicechat.ui.state import Json
from slicechat.ui.station import Station
from slicechat.workspace import cases, drafts

SIMILAR_CASES = 5


def report_routes(station: Station) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post("/slides/{slide}/draft")
    def draft(view: Chosen, language: str = "en") -> None:
        drafting.begin_draft(station, view, language)

    @routes.delete("/slides/{slide}/draft")
    def stop_draft(slide: str) -> None:
        station.tasks.stop(f"draft {cases.case_of(station.library.digest(slide))[0].case_id}")

    @routes.put("/slides/{slide}/drafts/{draft}/answer")
    def answer(view: Chosen, draft: int, change: Change) -> None:
        drafting.change_answer(station, view, draft, change)

    @routes.get("/slides/{slide}/drafts/{draft}/export/{kind}")
    def export_draft(view: Chosen, draft: int, kind: str) -> Response:
        chosen = drafting.find_draft(station, view, draft).draft()
        analyses = drafting.ready_analyses(station, view, chosen) if kind == "pdf" else {}
        return Response(export(chosen, kind, analyses), media_type="application/octet-stream")

    @routes.get("/slides/{slide}/attention")
    def attention(view: Chosen, head: str) -> list[float]:
        analysis = station.analyses.standing(view).analysis
        part = analysis and analysis.pack.question_heads
        if not analysis or not part or head not in part.answers:
            raise SlicechatError("The model that answers now has no such head.")
        heads = station.speaker(analysis.pack).heads()
        return list(heads.judge(head, analysis.features.features)[1].tolist())

    @routes.get("/slides/{slide}/drafts/{draft}/attention")
    def caption_attention(view: Chosen, draft: int, specimen: str) -> list[float]:
        analyses = drafting.specimen_analyses(station, view, draft, specimen)
        read = {a.content_hash: a for a in analyses if captions.can_describe(a)}
        if (digest := station.library.digest(view.slide)) not in read:
            raise SlicechatError("No report was generated from this slide.")
        found = captions.describe(list(read.values()), station.analyses.defaults.device)
        return list(found.attention[list(read).index(digest)].tolist())

    @routes.get("/slides/{slide}/drafts/{draft}/similar")
    def similar(view: Chosen, draft: int, specimen: str) -> list[Json]:
        if view.present:
            raise SlicechatError("The archive's reports are hidden while you present.")
        analyses = drafting.specimen_analyses(station, view, draft, specimen)
        return captions.similar_cases(analyses, station.analyses.defaults.device, SIMILAR_CASES)

    @routes.put("/drafts/{draft}")
    def edit_draft(
        draft: int, text: Text, revision: Annotated[int, Body()], present: bool = False
    ) -> Json:
        saved = drafts.save_edit(draft, revision, text, present)
        return {"id": saved.id, "revision": saved.revision}

    return routes
