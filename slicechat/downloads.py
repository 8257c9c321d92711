"""Fetch a large file so that an interrupted download goes on where it stopped."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from slicechat.errors import SlicechatError
from slicechat.progress import Progress, silent
from slicechat.storage import sha256_of

ATTEMPTS = 3  # in a row that bring no new bytes


@dataclass(frozen=True)
class Remote:
    url: str
    size: int
    sha256: str | None


def bytes_on_disk(target: Path) -> int:
    return next((path.stat().st_size for path in (target, _partial(target)) if path.exists()), 0)


def download(
    remote: Remote, target: Path, headers: Mapping[str, str], progress: Progress = silent
) -> None:
    import httpx2

    if target.exists():
        return
    partial, failures = _partial(target), 0
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    while (start := partial.stat().st_size) < remote.size:
        cause = "the server sent too little"
        try:
            _append(remote, partial, headers, progress)
        except httpx2.HTTPError as error:
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        failures = 0 if partial.stat().st_size > start else failures + 1
        if failures == ATTEMPTS:
            raise SlicechatError(
                f"Could not download {target.name} ({cause}). Check the network connection and "
                "try again; it resumes where it stopped."
            )
    digest = sha256_of(partial)
    if partial.stat().st_size != remote.size or remote.sha256 not in (None, digest):
        partial.unlink()
        raise SlicechatError(f"{target.name} arrived damaged, and was discarded. Try again.")
    partial.replace(target)


def _append(remote: Remote, partial: Path, headers: Mapping[str, str], progress: Progress) -> None:
    from huggingface_hub import get_session

    wanted = {**headers, "Range": f"bytes={partial.stat().st_size}-", "Accept-Encoding": "identity"}
    stream = get_session().stream(
        "GET", remote.url, headers=wanted, follow_redirects=True, timeout=30
    )
    with stream as response:
        response.raise_for_status()
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                progress("Downloading", file.tell(), remote.size)
                if file.tell() > remote.size:
                    return


def _partial(target: Path) -> Path:
    return target.with_name(f"{target.name}.partial")
