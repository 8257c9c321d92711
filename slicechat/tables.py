"""Tables about slides in CSV files, as people save them from a spreadsheet."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from slicechat.errors import SlicechatError

SLIDE_HEADINGS = ("slide", "path", "file", "filename", "wsi")


@dataclass(frozen=True)
class ListedSlide:
    path: Path
    mpp: float | None = None
    split: str = ""


def read_slide_list(table: Path, root: Path | None = None) -> list[ListedSlide]:
    """The columns `slide`, `mpp` and `split`. Paths start from `root`, or the table's folder."""
    slides = []
    for line, row in read_rows(table):
        name = next(row[heading] for heading in SLIDE_HEADINGS if heading in row)
        if not name:
            raise SlicechatError(f"{table.name}, line {line}: the slide's name is missing.")
        mpp = row.get("mpp", "")
        if mpp and not re.fullmatch(r"\d*[.,]?\d+([eE][-+]?\d+)?", mpp):
            raise SlicechatError(
                f"{table.name}, line {line}: {mpp!r} is not a number of microns per pixel. "
                "Write it like 0.25, or leave it empty to use the file's own scale."
            )
        path = (root or table.parent) / name.replace("\\", "/")
        number = float(mpp.replace(",", ".")) if mpp else None
        slides.append(ListedSlide(path, number, row.get("split", "").lower()))
    if not slides:
        raise SlicechatError(f"{table.name} lists no slides.")
    return slides


def read_rows(table: Path) -> list[tuple[int, dict[str, str]]]:
    """The filled rows below the header, by line number. Any title above the header is skipped."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SlicechatError(f"{table.name} is not UTF-8 text. Save it as CSV UTF-8.") from error
    for delimiter in ";\t|,":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for index, (_, cells) in enumerate(rows):
            header = [_heading(cell) for cell in cells]
            if set(header) & set(SLIDE_HEADINGS) and (len(header) > 1 or delimiter == ","):
                return [
                    (line, _by_heading(header, row, f"{table.name}, line {line}"))
                    for line, row in rows[index + 1 :]
                    if any(row) and row != cells
                ]
    raise SlicechatError(f"{table.name} needs a header row with a column named 'slide'.")


def _heading(cell: str) -> str:
    """'MPP (µm/px)' is 'mpp'."""
    return re.sub(r"\s*[(\[].*", "", cell).lower()


def _by_heading(header: list[str], cells: list[str], place: str) -> dict[str, str]:
    padded = cells + [""] * (len(header) - len(cells))
    if any(cells[len(header) :]):
        raise SlicechatError(
            f"{place} has more cells than the header. Put quotes around a value with a comma."
        )
    return dict(zip(header, padded, strict=False))
