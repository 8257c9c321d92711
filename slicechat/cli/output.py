"""Results go to standard output; progress and notices to standard error."""

import json
import sys
from types import TracebackType
from typing import Any, NoReturn

from tqdm import tqdm


def show(as_json: bool, record: dict[str, Any], text: str) -> None:
    with tqdm.external_write_mode():
        print(json.dumps(record) if as_json else text, flush=True)


def notice(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def batch_bar(slides: int) -> "tqdm[NoReturn]":
    live = sys.stderr.isatty()
    return tqdm(
        desc="Slides",
        total=slides,
        leave=False,
        unit="slide",
        miniters=1,
        smoothing=0.05,  # slides differ a hundredfold in size
        mininterval=0.2 if live else 30,
        delay=0 if live else 10,
    )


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
                mininterval=0.2 if live else 30,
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
