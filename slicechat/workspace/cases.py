"""Every slide that has been opened belongs to one case, at first an unnamed one of its own."""

import shutil
from dataclasses import dataclass

from slicechat.analysis.cache import cache_folder
from slicechat.analysis.recordings import recording_path
from slicechat.errors import SlicechatError
from slicechat.reports.draft import Case
from slicechat.slides.identity import forget_slide
from slicechat.workspace.database import transaction

_MEMBERS = "SELECT * FROM slides JOIN cases ON cases.id = slides.case_id"


@dataclass(frozen=True)
class Member:
    """A slide, and its place in its case."""

    hash: str
    specimen: str
    block: str
    case_id: int
    case: Case
    presented: bool


def enrol(stamp: str, digest: str) -> None:
    with transaction(writes=True) as db:
        if not db.execute("SELECT 1 FROM slides WHERE hash = ?", [digest]).fetchone():
            case_id = db.execute("INSERT INTO cases DEFAULT VALUES").lastrowid
            db.execute("INSERT INTO slides (hash, case_id) VALUES (?, ?)", [digest, case_id])
        db.execute(
            "INSERT INTO files (stamp, hash) VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET hash = excluded.hash",
            [stamp, digest],
        )


def mark_ready(digest: str, pack: str) -> None:
    with transaction(writes=True) as db:
        db.execute("UPDATE files SET ready_for = ? WHERE hash = ?", [pack, digest])


def known_files() -> dict[str, tuple[str, str]]:
    """For each file's stamp: its content hash, and the pack that last analysed it."""
    with transaction() as db:
        rows = db.execute("SELECT * FROM files")
        return {row["stamp"]: (row["hash"], row["ready_for"]) for row in rows}


def members() -> dict[str, Member]:
    with transaction() as db:
        rows = db.execute(f"{_MEMBERS} ORDER BY specimen, block, slides.rowid").fetchall()
    return {
        row["hash"]: Member(
            row["hash"],
            row["specimen"],
            row["block"],
            row["case_id"],
            Case(row["accession"], row["organ"], row["note"]),
            bool(row["presented"]),
        )
        for row in rows
    }


def case_of(digest: str) -> list[Member]:
    """The slides of this slide's case, itself included."""
    everyone = members()
    if digest not in everyone:
        raise SlicechatError("This case has been deleted.")
    return [member for member in everyone.values() if member.case_id == everyone[digest].case_id]


def set_field(digest: str, field: str, value: str) -> None:
    """One field at a time, so that two browsers never undo each other's other fields."""
    if field in ("specimen", "block"):
        statement = f"UPDATE slides SET {field} = ? WHERE hash = ?"
    elif field in ("accession", "organ", "note"):
        case = "(SELECT case_id FROM slides WHERE hash = ?)"
        statement = f"UPDATE cases SET {field} = ? WHERE id = {case}"
    else:
        raise SlicechatError(f"A case has no field {field!r}.")
    with transaction(writes=True) as db:
        db.execute(statement, [value.strip(), digest])


def move(digest: str, case_id: int | None) -> None:
    """Into another case, or a new one. A case's last slide takes its drafts and notes along."""
    fellows = case_of(digest)
    old = fellows[0]
    with transaction(writes=True) as db:
        case_id = case_id or db.execute("INSERT INTO cases DEFAULT VALUES").lastrowid
        db.execute("UPDATE slides SET case_id = ? WHERE hash = ?", [case_id, digest])
        if not db.execute("SELECT 1 FROM slides WHERE case_id = ?", [old.case_id]).fetchone():
            db.execute("UPDATE drafts SET case_id = ? WHERE case_id = ?", [case_id, old.case_id])
            db.execute(
                "UPDATE cases SET organ = iif(organ = '', :organ, organ), note = iif(note = :note, "
                "note, trim(note || char(10) || :note, char(10))) WHERE id = :id",
                {"organ": old.case.organ, "note": old.case.note, "id": case_id},
            )
            db.execute("DELETE FROM cases WHERE id = ?", [old.case_id])


def choose_presented(case_ids: list[int]) -> None:
    with transaction(writes=True) as db:
        db.execute("UPDATE cases SET presented = 0")
        db.executemany("UPDATE cases SET presented = 1 WHERE id = ?", [[i] for i in case_ids])


def delete_case(digest: str) -> None:
    """The case of this slide, and all that was derived from its slides. Never a slide file."""
    fellows = case_of(digest)
    for member in fellows:  # first, so that a kill leaves a case that can be deleted again
        if cache_folder(member.hash).exists():
            shutil.rmtree(cache_folder(member.hash))
        recording_path(member.hash).unlink(missing_ok=True)
        forget_slide(member.hash)
    with transaction(writes=True) as db:
        db.execute("DELETE FROM cases WHERE id = ?", [fellows[0].case_id])
