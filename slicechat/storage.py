"""Where slicechat keeps things, and how it writes them."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them beside it.
_BUNDLE = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent
ASSETS = _BUNDLE / "assets"
WEIGHTS = _BUNDLE / "weights"
SCRATCH, ABANDONED_SECONDS = ".slicechat-writing-", 3600


def home_folder(name: str) -> Path:
    """A folder under SLICECHAT_HOME that only this user can read."""
    home = Path(os.environ.get("SLICECHAT_HOME") or platformdirs.user_data_dir("slicechat", False))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / name).mkdir(mode=0o700, exist_ok=True)
    return home / name


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    sweep(parent)
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=parent) as folder:
        yield Path(folder)


def sweep(parent: Path) -> None:
    """Remove the scratch folders that a killed process left behind."""
    for folder in parent.glob(f"{SCRATCH}*"):
        with suppress(OSError):
            touched = max(path.stat().st_mtime for path in [folder, *folder.rglob("*")])
            if time.time() - touched > ABANDONED_SECONDS:
                shutil.rmtree(folder)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it is completely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
