"""The slides that the browser may open. It knows them only by opaque ids."""

import re
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from slicechat.analysis.feature_files import FEATURE_SUFFIXES, files_of, is_feature_file
from slicechat.errors import SlicechatError
from slicechat.slides.display import Display
from slicechat.slides.formats import find_slides
from slicechat.slides.identity import content_hash, stamp_of
from slicechat.slides.practice import practice_slide
from slicechat.slides.slide import Slide
from slicechat.storage import home_folder
from slicechat.workspace import cases

OPEN_SLIDES = 6


@dataclass(frozen=True)
class Entry:
    id: str  # changes when the file does, so a replaced slide is another slide
    path: Path
    name: str  # from the served folder down


class Library:
    def __init__(self, paths: Iterable[Path], warn: Callable[[str], None]) -> None:
        self.roots, self.warn = [path.absolute() for path in paths], warn
        for root in self.roots:
            if not root.exists():
                raise SlicechatError(f"{root} does not exist.")
        self.is_practice = not self.roots
        if self.is_practice:
            self.roots = [practice_slide().parent]
        self.entries: dict[str, Entry] = {}
        self.lock, self.hashing = threading.Lock(), ThreadPoolExecutor(2)
        self.digests: dict[str, Future[str]] = {}
        self.display = lru_cache(OPEN_SLIDES)(self._open)
        self.scan()

    def scan(self) -> None:
        entries, allowed = {}, [root.resolve() for root in self.roots]
        uploads = home_folder("uploads")
        for root in [*self.roots, *sorted(uploads.glob("[!.]*/*"))]:
            if root.is_dir():
                found = find_slides(root, FEATURE_SUFFIXES)
            else:
                found, allowed = [root], [*allowed, root.resolve()]
            for path in found:
                if not any(path.resolve().is_relative_to(folder) for folder in allowed):
                    self.warn(f"{path} is a link out of the served folders. Serve its target too.")
                    continue
                name = path.name if path == root else path.relative_to(root).as_posix()
                with suppress(FileNotFoundError):
                    entry = Entry(stamp_of([path])[:24], path, printable(name))
                    entries[entry.id] = entry
        self.entries = entries
        with self.lock:  # another slicechat may have deleted their cases
            self.digests = {key: job for key, job in self.digests.items() if not job.done()}

    def add(self, path: Path) -> Entry | None:
        """Serve one more file or folder; returns its first slide."""
        if not path.is_relative_to(home_folder("uploads")):
            self.roots.append(path)
        self.scan()
        return next((e for e in self.entries.values() if e.path.is_relative_to(path)), None)

    def entry(self, slide_id: str) -> Entry:
        entry = self.entries.get(slide_id)
        if entry and not entry.path.exists():
            raise SlicechatError(f"{entry.name} has vanished. Put it back, and refresh the list.")
        if entry is None or not stamp_of([entry.path]).startswith(slide_id):
            raise SlicechatError("This slide's file has changed or moved. Refresh the list.")
        return entry

    def identify(self, entry: Entry) -> Future[str]:
        """The content hash, which takes a while for a large file that is new."""
        with self.lock:
            known = self.digests.get(entry.id)
            if known is None or (known.done() and known.exception()):
                self.digests[entry.id] = self.hashing.submit(self._hash, entry)
            return self.digests[entry.id]

    def digest(self, slide_id: str) -> str:
        return self.identify(self.entry(slide_id)).result()

    def by_digest(self) -> dict[str, Entry]:
        """The served slides that have been opened at some time."""
        known = cases.known_files()
        return {known[key][0]: e for key, e in reversed(self.entries.items()) if key in known}

    def redact(self, text: str) -> str:
        """`text` without the paths, file names and accession numbers that it quotes."""
        secrets = {member.case.accession for member in cases.members().values()}
        for entry in self.entries.values():
            secrets |= {str(entry.path), entry.name, entry.path.name, entry.path.stem}
        quoted = [
            secret for secret in secrets if len(secret) > 3 and secret.lower() in text.lower()
        ]
        for secret in sorted(quoted, key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[hidden]", text, flags=re.I)
        return text

    def _open(self, entry: Entry) -> Display | None:
        return None if is_feature_file(entry.path) else Display(Slide(entry.path))

    def _hash(self, entry: Entry) -> str:
        display = self.display(entry)
        digest = content_hash(display.slide.reader.files() if display else files_of(entry.path))
        cases.enrol(entry.id, digest)
        return digest


def printable(text: str) -> str:
    """A file name need not be valid Unicode."""
    return text.encode(errors="replace").decode()
