"""Set slicechat up in .venv and open it. Needs only Python 3.11 or later.

python3 launch.py [SLIDE_OR_FOLDER…] [options of `slicechat serve`]
python3 launch.py --test [options of pytest]
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"slicechat needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    if "-h" in arguments or "--help" in arguments:
        print(__doc__)
        return 0
    testing = "--test" in arguments
    extra = "dev" if testing else "desktop" if "--desktop" in arguments else ""
    if not is_installed(extra):
        install(extra)
    if not testing:
        return hand_over(["-m", "slicechat", "serve", *arguments])
    os.chdir(ROOT)
    return hand_over(["-m", "pytest", *(word for word in arguments if word != "--test")])


def stamp(extra: str) -> Path:
    """Exists once an installation from today's list of dependencies has finished."""
    recipe = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "package-lock.json")
    )
    digest = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()[:16]
    return VENV / f"installed-{digest}-{extra}"


def is_installed(extra: str) -> bool:
    return all(path.exists() for path in (PYTHON, stamp(extra), ROOT / "assets" / "vendor"))


def install(extra: str) -> None:
    has_gpu = shutil.which("nvidia-smi") is not None
    say(
        f"Setting up in {VENV}. This downloads, once:\n"
        f"  PyTorch, {'about 3 GB with CUDA' if has_gpu else 'about 200 MB for the CPU'};\n"
        f"  the other packages in pyproject.toml, about {700 if extra == 'desktop' else 400} MB;\n"
        "  the language model SmolLM2-135M-Instruct from Hugging Face, 270 MB."
    )
    making = [sys.executable, "-m", "venv", "--clear", str(VENV)]
    if not (PYTHON.exists() and python("-m", "pip", "--version", quiet=True)) and subprocess.call(
        making
    ):
        sys.exit("Could not make .venv. On Debian or Ubuntu: sudo apt install python3-venv")
    if not python("-c", "import torch", quiet=True):
        install_torch(has_gpu)
    if not pip("--editable", f"{ROOT}[{extra}]" if extra else str(ROOT)):
        sys.exit("The installation failed; the lines above say why. Run this again to resume.")
    if not python("-m", "slicechat", "models", "pull", "lite"):
        say("Going on without the language model: viewing, maps and plain findings work.")
    stamp("").touch()
    stamp(extra).touch()


def install_torch(has_gpu: bool) -> None:
    """The default build has CUDA on Linux alone. Where that is the wrong one, try for another."""
    if sys.platform == "darwin" or has_gpu == sys.platform.startswith("linux"):
        return
    (version,) = re.findall(r'"torch>=([\d.]+)', (ROOT / "pyproject.toml").read_text("utf-8"))
    if not has_gpu and pip(f"torch=={version}+cpu", quiet=True):
        return
    backend = f"--torch-backend={'auto' if has_gpu else 'cpu'}"  # uv knows where these builds are
    with_uv = ("-m", "uv", "pip", "install", "--python", str(PYTHON), backend, f"torch>={version}")
    if not (pip("uv") and python(*with_uv)):
        say("That build of PyTorch is out of reach. Taking the default one (up to 3 GB).")


def pip(*arguments: str, quiet: bool = False) -> bool:
    return python("-m", "pip", "install", "--disable-pip-version-check", *arguments, quiet=quiet)


def python(*arguments: str, quiet: bool = False) -> bool:
    """Standard output is kept for the page's address."""
    output = subprocess.DEVNULL if quiet else sys.stderr
    return subprocess.call([str(PYTHON), *arguments], stdout=output, stderr=output) == 0


def hand_over(arguments: list[str]) -> int:
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    return subprocess.call(command)  # on Windows, execv would give the prompt back at once


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
