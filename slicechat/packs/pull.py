"""Download a released pack from the Hugging Face Hub, and convert it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import httpx2
from filelock import FileLock, Timeout
from huggingface_hub import HfApi, hf_hub_url
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from slicechat.downloads import Remote, bytes_on_disk, download
from slicechat.errors import SlicechatError
from slicechat.model.config import Quantization
from slicechat.packs.base_model import hub_file
from slicechat.packs.checkpoints import choose_weights
from slicechat.packs.convert import (
    BYTES_PER_PARAMETER,
    CONCH_LICENCE,
    LICENCES,
    base_model_files,
    import_run,
    install_conch,
)
from slicechat.packs.hardware import best_quantization, check_disk, pick_device
from slicechat.packs.run_settings import ARGS, read_run_settings
from slicechat.packs.store import CONCH, RELEASED_RUNS, check_new_name, shared_tile_encoder
from slicechat.progress import Progress, silent
from slicechat.storage import home_folder

RELEASE, RELEASED_PARAMETERS = "alike01b/SLICEChat", 7.8e9
CONCH_REPOSITORY, CONCH_FILE = "MahmoodLab/conchv1_5", "pytorch_model_vision.bin"
NO_ACCESS = f"""CONCH v1.5 is gated, and this machine has no access to it. To get it:
1. Sign in at https://huggingface.co/{CONCH_REPOSITORY} and request access,
   giving your institution's e-mail address.
2. Once it is granted, make a read token at https://huggingface.co/settings/tokens.
3. Run `hf auth login` with that token, or set HF_TOKEN to it, and try again.
With --no-conch the pack is installed without it, and opens feature files only."""


@dataclass(frozen=True)
class Plan:
    name: str  # a released pack, or "conch"
    form: Quantization
    folder: Path  # of the downloads, freed after the conversion
    run: Path | None
    files: dict[Path, Remote]
    conch: Path | None

    @property
    def download_bytes(self) -> int:
        return sum(remote.size - bytes_on_disk(path) for path, remote in self.files.items())

    @property
    def kept_bytes(self) -> float:
        conch = self.files[self.conch].size if self.conch else 0
        weights = sum(remote.size for remote in self.files.values()) - conch
        return conch + min(weights, RELEASED_PARAMETERS * BYTES_PER_PARAMETER[self.form])

    def summary(self) -> str:
        sources = [RELEASE] * bool(self.run) + [CONCH_REPOSITORY] * bool(self.conch)
        licences = LICENCES if self.run else {"CONCH v1.5": CONCH_LICENCE}
        return "\n".join(
            [
                f"{self.name}: {self.download_bytes / 1e9:.1f} GB to download from "
                f"{' and '.join(sources)} on Hugging Face.",
                f"Disk: {(self.download_bytes + self.kept_bytes) / 1e9:.1f} GB while converting, "
                f"about {self.kept_bytes / 1e9:.1f} GB afterwards.",
                *(f"Licence of {part}: {licence}." for part, licence in licences.items()),
            ]
        )


def plan_pull(name: str, form: Quantization | None = None, with_conch: bool = True) -> Plan:
    """Checks access and lists the files. No weights are downloaded yet."""
    if name not in (*RELEASED_RUNS, "conch"):
        choices = ", ".join([*RELEASED_RUNS, "conch", "lite"])
        raise SlicechatError(f"There is no download named {name!r}. Choose from: {choices}.")
    has_conch = shared_tile_encoder(CONCH.name).exists()
    if name == "conch" and has_conch:
        raise SlicechatError("CONCH v1.5 is installed already.")
    folder = home_folder("downloads") / name
    plan = Plan(name, form or best_quantization(pick_device()), folder, None, {}, None)
    if name != "conch":
        check_new_name(name)
    if name == "conch" or (with_conch and not has_conch):
        with _asking_the_hub(CONCH_REPOSITORY):
            HfApi().auth_check(CONCH_REPOSITORY)
        revision, listed = _list(CONCH_REPOSITORY)
        remotes = [remote for path, remote in listed.items() if path.name == CONCH_FILE]
        if not remotes:
            raise SlicechatError(f"{CONCH_REPOSITORY} no longer holds {CONCH_FILE}.")
        conch = folder / revision / CONCH_FILE
        plan = replace(plan, files={conch: remotes[0]}, conch=conch)
    if name != "conch":
        run, files = _run_files(RELEASED_RUNS[name], folder)
        plan = replace(plan, run=run, files=plan.files | files)
    return plan


def carry_out(
    plan: Plan, progress: Progress = silent, warn: Callable[[str], None] = lambda text: None
) -> None:
    check_disk(home_folder("downloads"), plan.download_bytes + plan.kept_bytes)
    try:
        with FileLock(plan.folder.with_name(f".{plan.name}.lock"), timeout=0):
            if plan.run:  # refuse a run that cannot be converted before its weights are fetched
                _download({p: r for p, r in plan.files.items() if p.suffix == ".yaml"}, silent)
                base_model_files(plan.run, read_run_settings(plan.run, lambda _: None).base_model)
            _download(plan.files, progress)
            if plan.conch:
                progress("Converting CONCH", 0, 1)
                install_conch(plan.conch)
            if plan.run:
                import_run(plan.run, plan.name, plan.form, progress, warn)
            shutil.rmtree(plan.folder)
    except Timeout as error:
        raise SlicechatError(f"Another slicechat is downloading {plan.name}.") from error


def _run_files(run_name: str, folder: Path) -> tuple[Path, dict[Path, Remote]]:
    revision, listed = _list(RELEASE)
    runs = [path.parent for path in listed if path.name == ARGS and run_name in path.parts]
    if not runs:
        raise SlicechatError(
            f"{RELEASE} has no {ARGS} under a folder named {run_name}. Download the run yourself, "
            "and use: slicechat models import RUN_DIR"
        )
    run = min(runs, key=lambda path: len(path.parts))
    inside = [path for path in listed if path.is_relative_to(run)]
    weights = choose_weights(
        inside, RELEASE, lambda path: hub_file(RELEASE, str(path), revision).read_text()
    )
    needed = [*(path for path in inside if path.suffix == ".yaml"), *weights]
    root = folder / revision  # so that files of two versions never mix
    return root / run, {root / path: listed[path] for path in needed}


def _list(repository: str) -> tuple[str, dict[PurePosixPath, Remote]]:
    with _asking_the_hub(repository):
        info = HfApi().model_info(repository, files_metadata=True)
    files = {}
    for file in info.siblings or []:
        path = PurePosixPath(file.rfilename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or ":" in file.rfilename:
            continue  # it could not be stored inside the download's folder
        url = hf_hub_url(repository, file.rfilename, revision=info.sha)
        files[path] = Remote(url, file.size or 0, file.lfs.sha256 if file.lfs else None)
    return "".join(filter(str.isalnum, str(info.sha))), files


def _download(files: dict[Path, Remote], progress: Progress) -> None:
    total, before = sum(remote.size for remote in files.values()), 0

    def overall(step: str, done: int, _: int) -> None:
        progress(step, before + done, total)

    for path, remote in files.items():
        download(remote, path, build_hf_headers(), overall)
        before += remote.size


@contextmanager
def _asking_the_hub(repository: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        refused = isinstance(error, GatedRepoError) or status in (401, 403)
        if refused and repository == CONCH_REPOSITORY:
            raise SlicechatError(NO_ACCESS) from error
        advice = "Open its page there and ask for access." if refused else "Try again later."
        raise SlicechatError(
            f"Hugging Face did not give {repository} (status {status}). {advice}"
        ) from error
    except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
        raise SlicechatError(
            f"Could not reach Hugging Face ({type(error).__name__}). Check the network connection."
        ) from error
