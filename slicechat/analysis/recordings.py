"""Demo bundles: one slide's features, pruning trace and saved answers, to show elsewhere.

A bundle is a NumPy .npz without pickles. It holds no file name, label or case details.
"""

import json
import re
import shutil
import zipfile
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from slicechat.analysis.result import Analysis, Pruning, TileFeatures
from slicechat.analysis.survey import survey_arrays, survey_from
from slicechat.errors import SlicechatError
from slicechat.packs.manifest import Pack, parse_pack
from slicechat.packs.store import installed_packs
from slicechat.slides.geometry import Size
from slicechat.slides.scale import Scale
from slicechat.slides.tiles import Tiles
from slicechat.storage import home_folder, writing

FORMAT, SUFFIX = 1, ".slicechat-demo"
MAX_BYTES = 2_000_000_000
PER_TILE = ("features", "cellularity", "nuclei", "sharpness", "types")


@dataclass(frozen=True)
class Recording:
    analysis: Analysis
    answers: dict[str, dict[str, Any]]  # question → answer, evidence and source


def recording_path(digest: str) -> Path:
    return home_folder("recordings") / f"{digest}{SUFFIX}"


def save_recording(recording: Recording, path: Path) -> None:
    analysis, features = recording.analysis, recording.analysis.features
    facts = {
        "format": FORMAT,
        "sha256": analysis.content_hash,
        "pack": analysis.pack.manifest(),
        "size": analysis.size,
        "scale": asdict(analysis.scale),
        "step": features.tiles.step,
        "unreadable": features.unreadable,
        "warnings": analysis.warnings,
        "answers": recording.answers,
    }
    arrays = asdict(analysis.pruning) | (survey_arrays(analysis.survey) if analysis.survey else {})
    arrays |= {"corners": features.tiles.corners}
    arrays |= {name: values for name, values in features.arrays().items() if name in PER_TILE}
    with writing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, facts=json.dumps(facts), **arrays)


def read_recording(path: Path) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise SlicechatError(f"A demo bundle holds up to {MAX_BYTES / 1e9:.0f} GB.")
        with np.load(path) as file:
            return _recording(path, dict(file))
    except (zipfile.BadZipFile, LookupError, ValueError, TypeError) as error:
        raise SlicechatError(
            "This demo bundle is incomplete or damaged. Export it again."
        ) from error


def install_recording(path: Path) -> str:
    """Returns the hash of the slide that it belongs to."""
    digest = read_recording(path).analysis.content_hash
    with writing(recording_path(digest)) as scratch:
        shutil.copyfile(path, scratch)
    return digest


def _recording(path: Path, arrays: dict[str, Any]) -> Recording:
    facts = json.loads(str(arrays["facts"]))
    if facts["format"] > FORMAT:
        raise SlicechatError("This demo bundle was made by a newer slicechat. Update slicechat.")
    if not re.fullmatch("[0-9a-f]{64}", facts["sha256"]):
        raise ValueError("not a hash")
    scale, tiles = Scale(**facts["scale"]), Tiles(arrays["corners"], facts["step"])
    trace = {field.name: arrays[field.name] for field in fields(Pruning)}
    pruning = Pruning(float(trace.pop("keep")), **trace)
    per_tile = {name: arrays[name] for name in PER_TILE if name in arrays}
    analysis = Analysis(
        path,
        facts["sha256"],
        _pack_here(parse_pack(path.parent, facts["pack"])),
        Size(*facts["size"]),
        scale,
        survey_from(arrays, scale.mpp) if scale.mpp else None,
        TileFeatures(tiles, unreadable=facts["unreadable"], **per_tile),
        pruning,
        warnings=facts["warnings"],
    )
    return Recording(analysis, facts["answers"])


def _pack_here(recorded: Pack) -> Pack:
    """Without the same pack on this machine, new questions get the plain findings."""
    for pack in installed_packs():
        if (pack.name, pack.slide_encoder) == (recorded.name, recorded.slide_encoder):
            return pack
    return replace(recorded, competence="measurements", language_model=None, captioner=None)
