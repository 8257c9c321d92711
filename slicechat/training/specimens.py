"""The manifests' slides as feature files, which stay on disk, and the batches of each epoch."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from slicechat.analysis.cache import SlideCache
from slicechat.analysis.feature_files import is_feature_file, read_features, write_h5
from slicechat.analysis.pipeline import Analyzer, open_scaled
from slicechat.analysis.pruning import grid_of
from slicechat.analysis.result import Settings, TileFeatures
from slicechat.archive.features import read_slide
from slicechat.errors import NotDownloadedError, SlicechatError, describe
from slicechat.packs.manifest import Pack
from slicechat.progress import Progress
from slicechat.slides.tiles import Tiles
from slicechat.training.manifests import Specimens, Texts
from slicechat.training.processes import processes

GAP = 4  # tiles between the slides of a specimen
Item = TypeVar("Item")


@dataclass(frozen=True)
class Specimen:
    files: tuple[Path, ...]
    sha256: tuple[str, ...]
    tiles: int
    texts: Texts

    def read(self, pack: Pack) -> TileFeatures:
        """Its text may describe any of its slides, so they lie side by side on one grid."""
        slides = [read_features(file, pack.tile_encoder)[0] for file in self.files]
        grids = [grid_of(slide, pack.slide_encoder.grid_rule).numpy() for slide in slides]
        for index in range(1, len(grids)):
            left = grids[index - 1][:, 0].max() + 1 + GAP
            grids[index] = grids[index] - grids[index].min(axis=0) + np.array([left, 0], np.float32)
        grid = np.concatenate(grids)
        features = np.concatenate([slide.features for slide in slides])
        return TileFeatures(Tiles(np.rint(grid).astype(np.int64), 1), features, grid=grid)


def read_specimens(
    listed: Specimens,
    analyzer: Analyzer,
    folder: Path,
    progress: Progress,
    warn: Callable[[str], None],
) -> list[Specimen]:
    """A specimen is left out if one of its slides cannot be used."""
    specimens = []
    for done, (paths, texts) in enumerate(listed.items()):
        progress("Reading slides", done, len(listed))
        try:
            files = tuple(_feature_file(path, analyzer, folder) for path in paths)
            found = [read_slide(file, analyzer) for file in files]
        except NotDownloadedError:
            raise
        except SlicechatError as error:
            warn(f"Left out {', '.join(path.name for path in paths)}: {describe(error)}")
            continue
        # A stored file is named by its slide's content, and its own bytes need not repeat.
        names = (s.sha256 if f in paths else f.stem for f, s in zip(files, found, strict=True))
        tiles = sum(len(slide.features.tiles) for slide in found)
        specimens.append(Specimen(files, tuple(names), tiles, texts))
    return specimens


def _feature_file(path: Path, analyzer: Analyzer, folder: Path) -> Path:
    if is_feature_file(path):
        return path
    (slide, digest), part = open_scaled(path, Settings()), analyzer.pack.tile_encoder
    file = folder / f"{hashlib.sha256(repr((digest, slide.mpp, part)).encode()).hexdigest()}.h5"
    if not file.exists():
        if not (found := read_slide(path, analyzer)).is_he:
            raise SlicechatError("Its colours do not look like H&E.")
        write_h5(file, slide, found.features, part)
        SlideCache(digest).evict_others()
    return file


@dataclass(frozen=True)
class Epochs(Generic[Item]):
    """Each epoch takes every item once, in a new order, in batches of `batch` or a little more."""

    items: Sequence[Item]
    count: int
    batch: int  # of all processes together

    @property
    def steps(self) -> int:
        return self.count * max(1, len(self.items) // self.batch)

    def whole(self, step: int) -> list[Item]:
        epoch, index = divmod(step, batches := self.steps // self.count)
        order = np.random.default_rng(epoch).permutation(len(self.items))
        return [self.items[row] for row in np.array_split(order, batches)[index]]

    def own(self, step: int) -> list[Item]:
        """This process's part of the batch."""
        return self.whole(step)[processes().process_index :: processes().num_processes]

    def weighted(self, step: int, size_of: Callable[[Item], float]) -> list[tuple[Item, float]]:
        """`own`, with the weights that make the items' mean losses a mean over the whole batch."""
        share = max(1, sum(map(size_of, self.whole(step)))) / processes().num_processes
        return [(item, size_of(item) / share) for item in self.own(step)]
