"""The tensors of a SLICEChat training run, read one at a time and without running pickled code."""

import math
import pickle
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Any, TypeVar

import torch
from torch import Tensor

from slicechat.errors import SlicechatError

SMALL_BYTES = 2**23
P = TypeVar("P", bound=PurePath)
CONSOLIDATED = re.compile(r"pytorch_model(-\d+-of-\d+)?\.bin")
ZERO_SHARD = re.compile(r"(?:bf16_)?zero_pp_rank_(\d+)_mp_rank_00_(model|optim)_states\.pt")


@dataclass(frozen=True)
class Stored:
    shape: tuple[int, ...]
    read: Callable[[], Tensor]


class Inert:
    """Stands in for every class or function that a pickle names. It only holds its arguments."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        pass


def load_inert(path: Path) -> Any:
    """Memory-mapped, so pages are released with the last tensor that uses them."""
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(type("Inert", (Inert,), {}), n) for n in names]):
            return torch.load(path, "cpu", weights_only=True, mmap=True)
    except (pickle.UnpicklingError, RuntimeError, ValueError, EOFError, TypeError) as error:
        raise SlicechatError(
            f"{path.name} is incomplete or damaged, or holds more than tensors and plain data "
            f"({type(error).__name__}). Copy or download it again."
        ) from error


def choose_weights(files: Iterable[P], run: object, latest: Callable[[P], str]) -> list[P]:
    """Of all a run's files, those of its checkpoint. `latest` reads a file of that name."""
    files = sorted(files)
    weights = [f for f in files if CONSOLIDATED.fullmatch(f.name)]
    weights = [f for f in weights if "encoder" not in f.parent.name]
    weights = weights or [f for f in files if ZERO_SHARD.fullmatch(f.name)]
    if not weights:
        raise SlicechatError(f"{run} holds neither pytorch_model*.bin nor DeepSpeed ZeRO-3 shards.")
    folders = {file.parent for file in weights}
    for name in ("consolidated_fp32_model", "checkpoint"):
        folders = {f for f in folders if f.parts[-2:] == ("checkpoint", name)} or folders
    if len(folders) > 1:
        tagged = {f.parent / latest(f).strip() for f in files if f.name == "latest"}
        folders = folders & tagged or folders
    if len(folders) > 1:
        names = ", ".join(sorted(map(str, folders)))
        raise SlicechatError(f"{run} holds several checkpoints: {names}. Keep only one.")
    return [file for file in weights if file.parent in folders]


def index_checkpoint(run: Path) -> dict[str, Stored]:
    files = choose_weights(run.rglob("*"), run, lambda path: path.read_text())
    try:
        index = _index_zero(files) if ZERO_SHARD.fullmatch(files[0].name) else _index_flat(files)
    except (KeyError, AttributeError, TypeError) as error:
        raise SlicechatError(
            f"{files[0].parent} is not a SLICEChat checkpoint ({error!r})."
        ) from error
    return {name.removeprefix("model."): stored for name, stored in index.items()}


def _index_flat(files: list[Path]) -> dict[str, Stored]:
    def read(path: Path, name: str) -> Tensor:
        """Maps the file anew, so that a large tensor's pages are let go after use."""
        tensor: Tensor = load_inert(path)[name]
        return tensor

    return {
        name: Stored(
            tuple(tensor.shape),
            tensor.detach if tensor.nbytes < SMALL_BYTES else partial(read, path, name),
        )
        for path in files
        for name, tensor in load_inert(path).items()
    }


def _index_zero(files: list[Path]) -> dict[str, Stored]:
    model_files, optimizer_files = _by_rank(files)
    states = [load_inert(path) for path in model_files]
    first, index = states[0], {}
    for name in first["buffer_names"]:
        index[name] = Stored(tuple(first["module"][name].shape), first["module"][name].clone)
    for name, shape in (first.get("frozen_param_shapes") or {}).items():
        pieces = [state["frozen_param_fragments"][name] for state in states]
        index[name] = Stored(tuple(shape), partial(_join, name, pieces, shape))

    def read(name: str, shape: torch.Size, start: int, length: int) -> Tensor:
        return _join(name, [_flat_slice(path, start, length) for path in optimizer_files], shape)

    start = 0
    for group in first["param_shapes"]:
        for name, shape in group.items():
            length = math.ceil(math.prod(shape) / len(states))
            index[name] = Stored(tuple(shape), partial(read, name, shape, start, length))
            start += length
    return index | {alias: index[name] for alias, name in first["shared_params"].items()}


def _by_rank(files: list[Path]) -> tuple[list[Path], list[Path]]:
    matches = ((ZERO_SHARD.fullmatch(path.name), path) for path in files)
    found = {(match[2], int(match[1])): path for match, path in matches if match}
    ranks = 1
    if ("optim", 0) in found:
        state = load_inert(found["optim", 0])["optimizer_state_dict"]
        stage, count = state["zero_stage"], state["partition_count"]
        if (stage.arguments[-1] if isinstance(stage, Inert) else stage) != 3:  # it may be an enum
            raise SlicechatError(f"{files[0].parent} is not of ZeRO stage 3, the only one read.")
        ranks = max(count) if isinstance(count, list) else count
    for kind, rank in ((kind, rank) for kind in ("model", "optim") for rank in range(ranks)):
        if (kind, rank) not in found:
            raise SlicechatError(f"{files[0].parent} lacks the {kind}_states file of rank {rank}.")
    return [found["model", r] for r in range(ranks)], [found["optim", r] for r in range(ranks)]


def _flat_slice(path: Path, start: int, length: int) -> Tensor:
    """Part of one rank's groups, taken as a single vector."""
    pieces = []
    for group in load_inert(path)["optimizer_state_dict"]["fp32_flat_groups"]:
        pieces.append(group[max(0, start) : max(0, start + length)])
        start -= len(group)
    return torch.cat(pieces)


def _join(name: str, pieces: list[Tensor], shape: torch.Size) -> Tensor:
    joined, count = torch.cat(pieces), math.prod(shape)
    if len(joined) < count:
        raise SlicechatError(f"The shards hold {len(joined)} of the {count} values of {name}.")
    return joined[:count].reshape(shape)
