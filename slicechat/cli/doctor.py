"""slicechat doctor: try each part of the installation, and say how to mend what fails."""

import platform
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Callable

from slicechat.cli.output import show
from slicechat.errors import SlicechatError
from slicechat.packs.base_model import language_files
from slicechat.packs.store import CONCH, find_pack, shared_tile_encoder
from slicechat.storage import ASSETS, home_folder


def doctor(args: Namespace) -> int:
    checks: dict[str, Callable[[], str]] = {
        "python": lambda: (
            f"{platform.python_version()} on {platform.system()} {platform.machine()}"
        ),
        "home": _home,
        "slides": _slides,
        "viewer": _viewer,
        "device": _device,
        "scan": _scan,
        "model": _model,
    }
    failed = False
    for name, check in checks.items():
        try:
            detail, ok = check(), True
        except Exception as error:  # whatever goes wrong is this command's result
            detail, ok, failed = str(error) or repr(error), False, True
        text = f"{'ok' if ok else 'FAILED':7}{name}: {detail}"
        show(args.json, {"check": name, "ok": ok, "detail": detail}, text)
    return int(failed)


def _home() -> str:
    home = home_folder("cache").parent
    with tempfile.TemporaryFile(dir=home):
        return f"{home}, {shutil.disk_usage(home).free / 1e9:.0f} GB free"


def _slides() -> str:
    import openslide

    return f"OpenSlide {openslide.__library_version__}"


def _viewer() -> str:
    import gradio

    if not (ASSETS / "vendor" / "openseadragon.min.js").exists():
        raise SlicechatError("OpenSeadragon is missing. Install slicechat again with pip.")
    return f"Gradio {gradio.__version__} and OpenSeadragon"


def _device() -> str:
    import torch

    from slicechat.packs.hardware import best_quantization, free_bytes, pick_device

    device = pick_device()
    return (
        f"torch {torch.__version__} on {device}, {free_bytes(device) / 1e9:.1f} GB free; "
        f"new packs are converted to {best_quantization(device)}"
    )


def _scan() -> str:
    import torch

    from slicechat.model.scan import fastest_scan, reference_scan, scan_for
    from slicechat.packs.hardware import pick_device

    shapes = ((32, 64), (32, 64), (64, 16), (32, 16), (32, 16))
    x, delta, A, B, C = (torch.rand(shape, device=pick_device()) for shape in shapes)
    fast, exact = (scan(x, delta, -A, B, C, False) for scan in (fastest_scan, reference_scan))
    torch.testing.assert_close(fast, exact, atol=1e-4, rtol=1e-4)
    names = {"numba_scan": "Numba", "cuda_scan": "mamba-ssm", "triton_scan": "Triton"}
    return f"{names[scan_for(x.device, *A.shape).__name__]} agrees with the reference"


def _model() -> str:
    from slicechat.packs.base_model import language_part
    from slicechat.packs.hardware import device_that_fits
    from slicechat.packs.tensors import tensor_names

    pack = find_pack()
    for path in [*pack.folder.glob("*.safetensors"), *language_files(pack)[1:]]:
        tensor_names(path)
    if pack.tile_encoder.name == CONCH.name and not shared_tile_encoder(CONCH.name).exists():
        raise SlicechatError(f"{pack.name} lacks CONCH. Get it with: slicechat models pull conch")
    return f"{pack.name} fits on {device_that_fits(pack.name, language_part(pack), None)}"
