"""Reading and writing a pack's tensor files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from slicechat.errors import SlicechatError
from slicechat.storage import writing


def tensor_names(path: Path) -> list[str]:
    try:
        with safe_open(path, "pt") as file:
            return list(file.keys())
    except (SafetensorError, FileNotFoundError) as error:
        raise SlicechatError(
            f"{path} is missing or damaged ({error}). Remove the pack and install it again."
        ) from error


def read_tensors(path: Path, names: Sequence[str] | None = None) -> dict[str, Tensor]:
    """Memory-mapped: the file's pages are released with the last tensor that uses them."""
    names = tensor_names(path) if names is None else names
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in names}


def write_tensors(
    path: Path, tensors: Mapping[str, Tensor], dtype: torch.dtype | None = None
) -> None:
    """`dtype` applies to floating-point tensors only."""
    stored = {
        name: (value.to(dtype) if dtype and value.is_floating_point() else value).cpu().contiguous()
        for name, value in tensors.items()
    }
    try:
        with writing(path) as scratch:
            save_file(stored, scratch)
    except SafetensorError as error:
        raise SlicechatError(f"Could not write {path.name} ({error}). Is the disk full?") from error


def shapes_of(module: nn.Module, prefix: str = "") -> dict[str, tuple[int, ...]]:
    return {prefix + name: tuple(value.shape) for name, value in module.state_dict().items()}


def check_shapes(
    found: Mapping[str, tuple[int, ...]], expected: Mapping[str, tuple[int, ...]], source: str
) -> None:
    problems = [f"{name} is missing" for name in expected if name not in found]
    problems += [f"{name} is not part of the model" for name in found if name not in expected]
    problems += [
        f"{name} has shape {list(found[name])}, not {list(shape)}"
        for name, shape in expected.items()
        if found.get(name, shape) != shape
    ]
    if problems:
        more = f"; and {len(problems) - 5} more" if len(problems) > 5 else ""
        raise SlicechatError(f"{source} does not match the model: {'; '.join(problems[:5])}{more}.")


def fill(module: nn.Module, tensors: Mapping[str, Tensor], source: str) -> None:
    """Give a module its float32 weights, strictly, and ready it for inference."""
    check_shapes({name: tuple(t.shape) for name, t in tensors.items()}, shapes_of(module), source)
    widened = {name: t.float() if t.is_floating_point() else t for name, t in tensors.items()}
    module.load_state_dict(widened, assign=True)
    module.eval().requires_grad_(False)
