"""Results go to standard output; progress and notices to standard error."""

import json
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from types import TracebackType
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from tqdm import tqdm

if TYPE_CHECKING:
    from slicechat.analysis.first_look import FirstLook

LOG_SECONDS, LOOK_SECONDS = 30, 5


def show(as_json: bool, record: dict[str, Any], text: str, file: TextIO | None = None) -> None:
    with _bars_lifted():
        print(json.dumps(record) if as_json else text, file=file, flush=True)


def notice(text: str) -> None:
    with _bars_lifted():
        print(text, file=sys.stderr, flush=True)


def _bars_lifted() -> AbstractContextManager[object]:
    """In a log file, putting them back would only add lines."""
    return tqdm.external_write_mode(sys.stderr) if sys.stderr.isatty() else nullcontext()


class FirstLooks:
    """Describes a large slide while it is read. The result takes the place of the last look."""

    def __init__(self) -> None:
        self.due = time.monotonic()

    def __call__(self, look: "FirstLook") -> None:
        if not look.is_final and time.monotonic() >= self.due:
            self.due = time.monotonic() + LOOK_SECONDS
            notice(look.text)


class BatchBar:
    """Slides finished, of all. In a log file it writes a line now and then."""

    def __init__(self, total: int) -> None:
        self.total, self.began = total, time.monotonic()
        self.written = self.began
        self.bar = tqdm(desc="Slides", total=total, leave=False, unit="", smoothing=0, disable=None)

    def __call__(self, done: int, failed: int) -> None:
        if not self.bar.disable:
            self.bar.n = done + failed
            self.bar.set_postfix(failed=failed)
        elif (now := time.monotonic()) - self.written > LOG_SECONDS:
            self.written, taken = now, tqdm.format_interval(now - self.began)
            notice(f"Slides: {done + failed:,} of {self.total:,} in {taken}, {failed:,} failed.")

    def close(self) -> None:
        self.bar.close()


class ProgressBars:
    """A Progress that draws one bar per step. In a log file it writes a line now and then."""

    def __init__(self) -> None:
        self.step = ""
        self.bar: tqdm[NoReturn] | None = None

    def __call__(self, step: str, done: int, total: int) -> None:
        if self.bar is None or step != self.step or done < self.bar.n:
            self.close()
            live = sys.stderr.isatty()
            if "about" in step and not live:
                notice(step)
            self.step = step
            self.bar = tqdm(
                desc=step,
                total=total,
                initial=done,
                leave=False,
                unit="",
                unit_scale=total > 1e6,
                mininterval=0.2 if live else LOG_SECONDS,
                maxinterval=60,
                delay=0 if live else 10,
            )
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None

    def __enter__(self) -> "ProgressBars":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()
