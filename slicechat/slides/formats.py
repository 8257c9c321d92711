"""Choose a reader from a file's content. Readers are imported only when needed."""

import struct
from pathlib import Path

from slicechat.errors import SlicechatError
from slicechat.slides.readers.base import Reader, damaged

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# What the format libraries raise when a header holds nonsense.
MALFORMED = (ValueError, LookupError, TypeError, ArithmeticError, SyntaxError, struct.error)
CONVERT_WITH_BIOFORMATS = "Export it as OME-TIFF from QuPath, or with Bio-Formats' bfconvert."
UNREADABLE = {
    ".czi": f"a Zeiss CZI file. {CONVERT_WITH_BIOFORMATS}",
    ".vsi": f"an Olympus VSI file. {CONVERT_WITH_BIOFORMATS}",
    ".isyntax": "a Philips iSyntax file. Export it as TIFF or DICOM from Philips' software.",
}
SLIDE_SUFFIXES = {
    *(".svs", ".tif", ".tiff", ".btf", ".ndpi", ".vms", ".vmu", ".scn", ".mrxs", ".svslide"),
    *(".bif", ".dcm", ".dzi", ".jpg", ".jpeg", ".png", *UNREADABLE),
}


def open_reader(path: Path) -> Reader:
    try:
        return _choose_reader(path)
    except MALFORMED as error:
        raise damaged(path, f"its header cannot be read: {error!r}") from error


def _choose_reader(path: Path) -> Reader:
    if not path.exists():
        raise SlicechatError(f"{path} does not exist.")
    if path.is_dir():
        slides = find_slides(path)
        if len(slides) != 1:
            raise SlicechatError(f"The folder {path} holds {len(slides)} slides. Name one slide.")
        path = slides[0]
    with path.open("rb") as file:
        head = file.read(512)
    suffix = _real_suffix(path, head)
    if suffix in UNREADABLE:
        raise SlicechatError(f"slicechat cannot read {path.name}: it is {UNREADABLE[suffix]}")
    if not head:
        raise damaged(path, "the file is empty")
    if head[128:132] == b"DICM":
        from slicechat.slides.readers.dicom import DicomReader

        return DicomReader(path)
    if b"deepzoom" in head.lower() and head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        from slicechat.slides.readers.deepzoom import DeepZoomReader

        return DeepZoomReader(path)
    if head.startswith(TIFF_MAGIC) and suffix != ".ndpi" and _needs_tifffile(path):
        return _open_tiff(path)
    # An .mrxs file is itself a JPEG: a small preview of the slide in the folder beside it.
    if suffix == ".mrxs" and not (path.with_suffix("") / "Slidedat.ini").exists():
        raise SlicechatError(
            f"{path.name} is only an index: the folder {path.stem} with Slidedat.ini and the "
            "image data is missing. Copy it next to the .mrxs file."
        )
    if suffix != ".mrxs" and head.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        from slicechat.slides.readers.picture import PictureReader

        return PictureReader(path, is_png=head.startswith(b"\x89PNG"))
    return _open_vendor(path)


def find_slides(folder: Path, also: frozenset[str] = frozenset()) -> list[Path]:
    """Slides under a folder, one path each; `also` lists more suffixes to take."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    slides = [e for e in entries if e.is_file() and e.suffix.lower() in SLIDE_SUFFIXES | also]
    if folder.name == "coords":  # the authors' tensor folders: each file's twin is in features/
        slides = [s for s in slides if not (folder.parent / "features" / s.name).exists()]
    if dicom := [slide for slide in slides if slide.suffix.lower() == ".dcm"]:
        from slicechat.slides.readers.dicom import series_of

        one_per_series = set({series_of(path): path for path in reversed(dicom)}.values())
        slides = [slide for slide in slides if slide not in dicom or slide in one_per_series]
    data_folders = {slide.stem for slide in slides if slide.suffix.lower() == ".mrxs"}
    data_folders |= {f"{slide.stem}_files" for slide in slides if slide.suffix.lower() == ".dzi"}
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink() and entry.name not in data_folders:
            slides += find_slides(entry, also)
    return slides


def _real_suffix(path: Path, head: bytes) -> str:
    if head.startswith(b"ZISRAWFILE"):
        return ".czi"
    if head.startswith(b'<DataObject ObjectType="DPUfsImport"'):
        return ".isyntax"
    return path.suffix.lower()


def _needs_tifffile(path: Path) -> bool:
    """Whether OpenSlide would misread this TIFF. Also refuses one that was cut short."""
    import tifffile

    tifffile.logger().disabled = True  # our own message says what is wrong
    try:
        with tifffile.TiffFile(path) as tiff:
            pages = list(tiff.pages)
            first = tiff.pages.first
            last_byte = max(
                offset + count
                for page in pages
                for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True)
            )
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            more_pages = any(tiff.filehandle.read(tiff.tiff.offsetsize))
            plain_rgb = first.bitspersample == 8 and first.samplesperpixel == 3
            unusual = tiff.is_ome or bool(first.subifds) or not plain_rgb
    except (ValueError, IndexError, struct.error) as error:
        raise damaged(path, "its list of images is missing") from error
    if last_byte > path.stat().st_size or more_pages:
        raise damaged(path, "it ends before its image data does")
    return bool(unusual)


def _open_tiff(path: Path) -> Reader:
    from slicechat.slides.readers.tiff import TiffReader

    return TiffReader(path)


def _open_vendor(path: Path) -> Reader:
    import openslide

    from slicechat.slides.readers.jpeg import JpegReader

    try:
        return JpegReader(path)
    except openslide.OpenSlideError as error:
        with path.open("rb") as file:
            is_tiff = file.read(4) in TIFF_MAGIC
        if is_tiff and path.suffix.lower() != ".ndpi":
            return _open_tiff(path)
        if is_tiff or not isinstance(error, openslide.OpenSlideUnsupportedFormatError):
            raise damaged(path, error) from error
        raise SlicechatError(
            f"{path.name} is not a slide or picture in a format that slicechat knows. "
            + CONVERT_WITH_BIOFORMATS
        ) from error
