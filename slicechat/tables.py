"""Tables about slides in CSV or XLSX files, as people save them from a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize
from zipfile import BadZipFile

from slicechat.errors import SlicechatError
from slicechat.storage import writing
from slicechat.tissues import LABELS

TRAINING, HELD_OUT = ("", "train", "training"), ("val", "valid", "validation", "test")
SLIDE_HEADINGS = ("slide", "path", "file", "filename", "wsi")

Grid = list[tuple[int, list[str]]]  # each row's line number and cells


@dataclass(frozen=True)
class ListedSlide:
    path: Path
    mpp: float | None = None
    split: str = ""
    case: str = ""  # slides of one patient share it; by default each slide is its own
    is_he: bool = True
    specimen: str = ""
    organ: str = ""

    @property
    def named_case(self) -> str:
        return "" if self.case == str(self.path) else self.case


@dataclass(frozen=True)
class TileLabel:
    x: int  # the tile's corner, in slide pixels
    y: int
    label: str


def read_slide_list(table: Path, root: Path | None = None) -> list[ListedSlide]:
    """The column `slide`, and any of `mpp`, `split`, `case`, `stain`, `specimen` and `organ`."""
    slides = []
    for line, row in read_rows(table):
        path, mpp = _slide_path(table, root, line, row), row.get("mpp", "")
        if mpp and not re.fullmatch(r"\d*[.,]?\d+([eE][-+]?\d+)?", mpp):
            raise SlicechatError(
                f"{table.name}, line {line}: {mpp!r} is not a number of microns per pixel. "
                "Write it like 0.25, or leave it empty to use the file's own scale."
            )
        number = float(mpp.replace(",", ".")) if mpp else None
        is_he = re.sub(r"\W|and", "", row.get("stain", "").lower()) in ("", "he")
        case, specimen, organ = (
            normalize("NFC", row.get(name, "")) for name in ("case", "specimen", "organ")
        )
        split = row.get("split", "").lower()
        slides.append(ListedSlide(path, number, split, case or str(path), is_he, specimen, organ))
    if not slides:
        raise SlicechatError(f"{table.name} lists no slides.")
    return slides


def split_slides(listed: list[ListedSlide]) -> tuple[list[ListedSlide], list[ListedSlide]]:
    """Those for training, and those held out."""
    for slide in listed:
        if slide.split not in (*TRAINING, *HELD_OUT):
            raise SlicechatError(
                f"{slide.path.name} has the split {slide.split!r}. Use train, validation or test."
            )
    training = [slide for slide in listed if slide.split in TRAINING]
    held_out = [slide for slide in listed if slide.split in HELD_OUT]
    if both := {slide.case for slide in training} & {slide.case for slide in held_out}:
        raise SlicechatError(f"{min(both)} is listed both for training and as held out.")
    return training, held_out


def read_tile_labels(
    table: Path, listed: list[ListedSlide], root: Path | None = None
) -> dict[Path, list[TileLabel]]:
    """The columns `slide`, `x`, `y` and `label`, for each listed slide."""
    labels: dict[Path, list[TileLabel]] = {slide.path: [] for slide in listed}
    for line, row in read_rows(table):
        path, label = _slide_path(table, root, line, row), row.get("label", "").lower()
        corner = [re.fullmatch(r"(\d+)(?:[.,]0{1,2})?", row.get(axis, "")) for axis in "xy"]
        if path not in labels:
            raise SlicechatError(f"{table.name}, line {line}: {path} is not in the list of slides.")
        if label not in LABELS:
            raise SlicechatError(
                f"{table.name}, line {line}: the label {label!r} is not one of {', '.join(LABELS)}."
            )
        if not (corner[0] and corner[1]):
            raise SlicechatError(f"{table.name}, line {line}: x and y must be whole pixels.")
        labels[path].append(TileLabel(int(corner[0][1]), int(corner[1][1]), label))
    return labels


def _slide_path(table: Path, root: Path | None, line: int, row: dict[str, str]) -> Path:
    """Paths start from `root`, or the table's folder."""
    name = next(row[heading] for heading in SLIDE_HEADINGS if heading in row)
    if not name:
        raise SlicechatError(f"{table.name}, line {line}: the slide's name is missing.")
    name, folder = name.replace("\\", "/"), root or table.parent
    # A Mac spells "ü" as two characters, in the list or on the disk.
    for spelling in (name, normalize("NFC", name), normalize("NFD", name)):
        with suppress(OSError):
            if (folder / spelling).exists():
                return folder / spelling
    return folder / name


def read_rows(
    table: Path, headings: tuple[str, ...] = SLIDE_HEADINGS
) -> list[tuple[int, dict[str, str]]]:
    """The filled rows below the header, by line number. The header has one of `headings`."""
    is_workbook = table.suffix.lower() == ".xlsx"
    for fewest_columns, grid in _sheets(table) if is_workbook else _readings(table):
        rows = [(line, [cell.strip() for cell in cells]) for line, cells in grid]
        for index, (_, cells) in enumerate(rows):
            header = [_heading(cell) for cell in cells]
            if set(header) & set(headings) and len(header) >= fewest_columns:
                return [
                    (line, _by_heading(header, row, f"{table.name}, line {line}"))
                    for line, row in rows[index + 1 :]
                    if any(row) and row != cells
                ]
    raise SlicechatError(f"{table.name} needs a header row with a column named {headings[0]!r}.")


def write_rows(table: Path, columns: tuple[str, ...], rows: list[dict[str, str]]) -> None:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    with (
        writing(table) as scratch,  # a file's name need not be Unicode
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        cells = ([re.sub(r"^(?=\s*[-+=@])", "'", row[name]) for name in columns] for row in rows)
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([columns, *cells])


def read_text(path: Path, save_as: str = "UTF-8") -> str:
    """With or without the byte-order mark that Windows programs add."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SlicechatError(f"{path.name} is not UTF-8 text. Save it as {save_as}.") from error


def _readings(table: Path) -> Iterator[tuple[int, Grid]]:
    """With each delimiter. A header of one column shows that the delimiter is another."""
    text = read_text(table, "CSV UTF-8")
    csv.field_size_limit(max(len(text), csv.field_size_limit()))  # a cell may hold a whole report
    for delimiter in ";\t|,":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        yield 1 if delimiter == "," else 2, [(reader.line_num, row) for row in reader]


def _sheets(table: Path) -> Iterator[tuple[int, Grid]]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    try:
        workbook = load_workbook(table, data_only=True)
    except (BadZipFile, KeyError) as error:
        raise SlicechatError(f"{table.name} is no XLSX workbook, or has a password.") from error
    for sheet in workbook.worksheets:
        rows = (["" if v is None else unescape(str(v)) for v in row] for row in sheet.values)
        yield 1, list(enumerate(rows, start=1))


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
