"""A slide is known by its content, whatever it is called."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from slicechat.errors import SlicechatError
from slicechat.progress import Progress, silent
from slicechat.storage import home_folder, write_text

CHUNK_BYTES = 2**23


def stamp_of(files: list[Path]) -> str:
    """Changes when one of the files is moved, replaced or written to."""
    stamps = ((os.fspath(path.absolute()), path.stat()) for path in files)
    return _digest(repr((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns)) for name, s in stamps)


def content_hash(files: list[Path], progress: Progress = silent) -> str:
    """SHA-256 of one file, or of the digests of several. Remembered until a file changes."""
    note = home_folder("hashes") / stamp_of(files)
    if note.exists():
        return note.read_text()
    digests, done, total = [], 0, sum(path.stat().st_size for path in files)
    for path in files:
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                progress("Identifying the file", done, total)
                digest.update(chunk)
                done += len(chunk)
        digests.append(digest.hexdigest())
    result = digests[0] if len(digests) == 1 else _digest(sorted(digests))
    write_text(note, result)
    return result


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def remember_mpp(digest: str, mpp: float) -> None:
    """Keep a scale that the user gave. It cannot be recomputed, so it is not in the cache."""
    write_text(home_folder("scales") / f"{digest}.json", json.dumps({"format": 1, "mpp": mpp}))


def forget_slide(digest: str) -> None:
    (home_folder("scales") / f"{digest}.json").unlink(missing_ok=True)
    for note in home_folder("hashes").glob("[!.]*"):
        if note.read_text() == digest:
            note.unlink(missing_ok=True)
    for note in home_folder("finished").glob("*.json"):  # a batch's results, drafts included
        if digest in note.read_text():
            note.unlink(missing_ok=True)


def remembered_mpp(digest: str) -> float | None:
    note = home_folder("scales") / f"{digest}.json"
    if not note.exists():
        return None
    stored = json.loads(note.read_text())
    if stored["format"] > 1:
        raise SlicechatError(f"{note} was written by a newer slicechat. Update slicechat.")
    return float(stored["mpp"])
