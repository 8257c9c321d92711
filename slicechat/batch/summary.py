"""A batch's table: one row a slide, in the order given."""

import time
from pathlib import Path
from typing import Any

from slicechat.analysis.result import Analysis
from slicechat.batch.jobs import Job, Outcome
from slicechat.errors import SlicechatError
from slicechat.tables import read_rows, write_rows

FIRST, LAST = ("slide", "case", "status", "error"), ("warnings", "sha256")
SAVE_SECONDS = 30


class Summary:
    def __init__(self, path: Path, jobs: list[Job]) -> None:
        _check_path(path)
        self.path = path
        self.rows = [
            [
                {"slide": slide.path.absolute(), "case": slide.named_case, "status": "waiting"}
                for slide in job.slides
            ]
            for job in jobs
        ]
        self.save()

    def add(self, index: int, outcome: Outcome) -> None:
        for row, found in zip(self.rows[index], outcome.rows, strict=True):
            row |= found | {"status": "failed" if "error" in found else "done"}
        if time.monotonic() - self.saved > SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        rows = [row for rows in self.rows for row in rows]
        names = dict.fromkeys(name for row in rows for name in row)
        middle = [name for name in names if name not in (*FIRST, *LAST)]
        columns = (*FIRST, *middle, *(name for name in LAST if name in names))
        cells = [{n: "" if row.get(n) is None else str(row[n]) for n in columns} for row in rows]
        write_rows(self.path, columns, cells)
        self.saved = time.monotonic()


def row_of(analysis: Analysis) -> dict[str, Any]:
    summary = analysis.summary()
    names = ("mpp", "stain", "tissue_mm2", "fragments", "tiles", "unreadable_tiles", "model")
    return {
        **{name: summary[name] for name in names},
        "kept_tiles": len(summary["kept"]),
        **{f"share_{name}": share for name, share in summary["composition"].items()},
        "warnings": " ".join(analysis.warnings),
        "sha256": analysis.content_hash,
    }


def _check_path(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise SlicechatError(f"The summary is saved as .csv; not as {path.name}.")
    if path.exists() and path.stat().st_size:
        try:
            is_summary = all(tuple(row)[: len(FIRST)] == FIRST for _, row in read_rows(path))
        except SlicechatError:
            is_summary = False
        if not is_summary:
            raise SlicechatError(f"{path} exists and is not a summary. Choose another name.")
