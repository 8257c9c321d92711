"""A case's report drafts. A new draft never replaces an earlier one."""

from dataclasses import dataclass

from slicechat.errors import SlicechatError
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


def add_draft(case_id: int, text: str, basis: str, anonymous: bool) -> None:
    with transaction(writes=True) as db:
        db.execute(
            "INSERT INTO drafts (case_id, text, basis, anonymous) VALUES (?, ?, ?, ?)",
            [case_id, text, basis, anonymous],
        )


def drafts_of(case_id: int) -> list[SavedDraft]:
    with transaction() as db:
        rows = db.execute("SELECT * FROM drafts WHERE case_id = ? ORDER BY id", [case_id])
        return [SavedDraft(**row) for row in rows]


def save_edit(draft_id: int, revision: int, text: str, anonymous: bool) -> SavedDraft:
    """If another browser has changed the draft since `revision`, this becomes a new version."""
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
                "INSERT INTO drafts (case_id, text, basis, anonymous) SELECT case_id, :text, "
                "basis, anonymous AND :anonymous FROM drafts WHERE id = :id RETURNING *",
                values,
            ).fetchone()
        )
    if row is None:
        raise SlicechatError("This case has been deleted.")
    return SavedDraft(**row)
