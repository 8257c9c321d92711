"""A case's report drafts. A new draft never replaces an earlier one."""

import json
from dataclasses import asdict, dataclass, replace

from slicechat.errors import SlicechatError
from slicechat.reports.draft import Case, Draft, draft_from
from slicechat.reports.edits import with_edits
from slicechat.workspace.database import transaction

MAX_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class SavedDraft:
    id: int
    case_id: int
    text: str
    basis: str  # the case as it stood, to tell when the draft is out of date
    anonymous: int  # made during a presentation, without identifiers
    revision: int
    created: str
    record: str  # the Draft as JSON; empty in one from format 1

    def draft(self) -> Draft:
        """With the user's edits."""
        if not self.record:
            return Draft(self.text, self.text, "en", Case(), [], [], [])
        return replace(draft_from(json.loads(self.record)), text=self.text)


def add_draft(case_id: int, draft: Draft, basis: str, anonymous: bool) -> None:
    with transaction(writes=True) as db:
        db.execute(
            "INSERT INTO drafts (case_id, text, basis, anonymous, record) VALUES (?, ?, ?, ?, ?)",
            [case_id, draft.text, basis, anonymous, json.dumps(asdict(draft))],
        )


def rewrite(draft_id: int, fresh: Draft, basis: str, anonymous: bool) -> None:
    """Put a newly written draft in an earlier one's place, keeping the edits saved until now."""
    with transaction(writes=True) as db:
        if row := db.execute("SELECT * FROM drafts WHERE id = ?", [draft_id]).fetchone():
            text = with_edits(fresh, SavedDraft(**row).draft()).text
            db.execute(
                "UPDATE drafts SET text = ?, basis = ?, anonymous = anonymous AND ?, record = ?, "
                "revision = revision + 1 WHERE id = ?",
                [text, basis, anonymous, json.dumps(asdict(fresh)), draft_id],
            )


def drafts_of(case_id: int) -> list[SavedDraft]:
    with transaction() as db:
        rows = db.execute("SELECT * FROM drafts WHERE case_id = ? ORDER BY id", [case_id])
        return [SavedDraft(**row) for row in rows]


def save_edit(draft_id: int, revision: int, text: str, anonymous: bool) -> SavedDraft:
    """If another browser has changed the draft since `revision`, this becomes a new version.

    That one counts as out of date, since the change may have been to an answer.
    """
    if len(text) > MAX_CHARACTERS:
        raise SlicechatError(f"A draft holds up to {MAX_CHARACTERS:,} characters.")
    values = {"id": draft_id, "revision": revision, "text": text, "anonymous": anonymous}
    with transaction(writes=True) as db:
        row = (
            db.execute(
                "UPDATE drafts SET text = :text, anonymous = anonymous AND :anonymous, "
                "revision = revision + 1 WHERE id = :id AND revision = :revision RETURNING *",
                values,
            ).fetchone()
            or db.execute(
                "INSERT INTO drafts (case_id, text, basis, anonymous, record) "
                "SELECT case_id, :text, '', anonymous AND :anonymous, record "
                "FROM drafts WHERE id = :id RETURNING *",
                values,
            ).fetchone()
        )
    if row is None:
        raise SlicechatError("This case has been deleted.")
    return SavedDraft(**row)
