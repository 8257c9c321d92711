"""A slide is known by its content, whatever it is called."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from slicechat.errors import SlicechatError
from slicechat.storage import home_folder, write_text


def content_hash(files: list[Path]) -> str:
    """SHA-256 of one file, or of the digests of several. Remembered until a file changes."""
    stamps = ((os.fspath(path.absolute()), path.stat()) for path in files)
    stamp = _digest(repr((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns)) for name, s in stamps)
    note = home_folder("hashes") / stamp
    if note.exists():
        return note.read_text()
    digests = [_file_digest(path) for path in files]
    result = digests[0] if len(digests) == 1 else _digest(sorted(digests))
    write_text(note, result)
    return result


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def remember_mpp(digest: str, mpp: float) -> None:
    """Keep a scale that the user gave. It cannot be recomputed, so it is not in the cache."""
    write_text(home_folder("scales") / f"{digest}.json", json.dumps({"format": 1, "mpp": mpp}))


def remembered_mpp(digest: str) -> float | None:
    note = home_folder("scales") / f"{digest}.json"
    if not note.exists():
        return None
    stored = json.loads(note.read_text())
    if stored["format"] > 1:
        raise SlicechatError(f"{note} was written by a newer slicechat. Update slicechat.")
    return float(stored["mpp"])
