"""What this machine can hold, and how long it will take."""

import shutil
import time
from functools import cache
from pathlib import Path

import psutil
import torch

from slicechat.errors import SlicechatError
from slicechat.model.config import DecoderConfig, Quantization
from slicechat.model.decoder import Decoder
from slicechat.model.products import has_fast_bfloat16, is_x86, linear
from slicechat.packs.manifest import LanguageModelPart
from slicechat.progress import Progress

CPU = torch.device("cpu")
LONG_SECONDS = 30
WORKING_BYTES = 400_000_000  # activations and allocator slack


def pick_device(name: str | None = None) -> torch.device:
    if name in (None, "auto"):
        return torch.device("cuda") if torch.cuda.is_available() else CPU
    try:
        device = torch.device(str(name))
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SlicechatError(
            f"The device {name!r} is not available on this machine. Use --device cpu."
        ) from error
    return device


def best_quantization(device: torch.device) -> Quantization:
    """The smallest format that has a kernel on `device`."""
    return "nf4" if device.type == "cuda" else "int4" if is_x86(device) else "int8"


def activation_dtype(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if device.type == "cuda" and has_fast_bfloat16(device) else torch.float32


def layer_parameters(config: DecoderConfig) -> int:
    kv_width = config.width // config.heads * config.kv_heads
    return config.layers * config.width * (2 * config.width + 2 * kv_width + 3 * config.mlp_width)


def needed_bytes(part: LanguageModelPart, device: torch.device, tokens: int) -> int:
    """Memory for the language model with `tokens` in its cache. Embeddings stay on disk."""
    config, float_bytes = part.config, activation_dtype(device).itemsize
    head_bytes: float = float_bytes if part.quantization == "none" else 1
    four_bits = part.quantization != "int8" and part.quantization == best_quantization(device)
    weights = layer_parameters(config) * (0.625 if four_bits else head_bytes)
    head = config.vocabulary * config.width * head_bytes
    per_token = 2 * config.layers * config.width // config.heads * config.kv_heads * float_bytes
    return int(weights + head + (tokens + 2048) * per_token + WORKING_BYTES)


def free_bytes(device: torch.device) -> int:
    """After handing back what PyTorch holds and does not use."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return int(torch.cuda.mem_get_info(device)[0])
    return int(psutil.virtual_memory().available)


def check_disk(folder: Path, needed: float) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise SlicechatError(
            f"This needs {needed / 1e9:.1f} GB of disk in {folder}, where {free / 1e9:.1f} GB is "
            "free. Free some space, or set SLICECHAT_HOME to a folder on a larger disk."
        )


def device_that_fits(name: str, part: LanguageModelPart, wanted: str | None) -> torch.device:
    """The wanted device, or with no wish the first with room. Refuses with the figures."""
    first = pick_device(wanted)
    shortfalls = []
    for device in dict.fromkeys([first] if wanted not in (None, "auto") else [first, CPU]):
        needed, free = needed_bytes(part, device, tokens=2400), free_bytes(device)
        if needed <= free:
            return device
        shortfalls.append(f"{needed / 1e9:.1f} GB on {device}, where {free / 1e9:.1f} GB is free")
    raise SlicechatError(
        f"{name} does not fit: it needs {', or '.join(shortfalls)}. "
        "Close other programs, or use --model lite."
    )


def with_expected_time(step: str, flops: float, device: torch.device, dtype: torch.dtype) -> str:
    """A step's name, with a rough duration where a CPU will be slow."""
    if device.type != "cpu" or flops < 3e11:
        return step
    seconds = flops / _cpu_flops(dtype)
    if seconds < LONG_SECONDS:
        return step
    duration = f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{max(1, seconds / 60):.0f} min"
    return f"{step} (about {duration} on this CPU)"


def announce_prefill(decoder: Decoder, tokens: int, progress: Progress) -> Progress:
    """A Progress that names the expected time of reading a slide's tokens."""
    flops = 2.5 * tokens * layer_parameters(decoder.config)  # unpacking the weights costs too
    device = decoder.norm.weight.device
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    name = with_expected_time("Reading the slide tokens", flops, device, dtype)
    return lambda step, done, total: progress(name, done, total)


@cache
@torch.inference_mode()
def _cpu_flops(dtype: torch.dtype) -> float:
    if dtype == torch.int8:
        return 3 * _cpu_flops(torch.float32)
    matrix, durations = torch.ones(1024, 1024, dtype=dtype), []
    for _ in range(4):
        start = time.perf_counter()
        linear(matrix, matrix)
        durations.append(time.perf_counter() - start)
    return 0.7 * 2 * 1024**3 / min(durations)  # whole networks fall short of one product's rate
