"""Manifests name slides by their files' stems."""

from pathlib import Path, PurePosixPath

from slicechat.analysis.feature_files import FEATURE_SUFFIXES, is_feature_file
from slicechat.slides.formats import SLIDE_SUFFIXES, find_slides


def stem_of(name: str) -> str:
    """Slide names hold dots, so only a known suffix is cut."""
    path = PurePosixPath(name)
    return path.stem if path.suffix.lower() in SLIDE_SUFFIXES | FEATURE_SUFFIXES else path.name


def slides_by_stem(folder: Path) -> dict[str, list[Path]]:
    """Where a slide lies beside its features, the features are taken."""
    found: dict[str, list[Path]] = {}
    for path in find_slides(folder, FEATURE_SUFFIXES):
        found.setdefault(path.stem, []).append(path)
    return {stem: list(filter(is_feature_file, paths)) or paths for stem, paths in found.items()}
