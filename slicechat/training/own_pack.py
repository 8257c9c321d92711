"""From a user's manifests to a pack that suggests descriptions, starting anew or from a pack."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from slicechat.analysis.pipeline import Analyzer
from slicechat.errors import SlicechatError
from slicechat.model.config import Quantization
from slicechat.model.encoder import SlideEncoder
from slicechat.packs.convert import CONCH_LICENCE
from slicechat.packs.hardware import pick_device
from slicechat.packs.loading import load_slide_encoder
from slicechat.packs.manifest import Pack, SlideEncoderPart
from slicechat.packs.store import CONCH
from slicechat.packs.tensors import write_tensors
from slicechat.packs.text_tower import load_text_tower
from slicechat.progress import Progress
from slicechat.storage import sha256_of
from slicechat.training import language
from slicechat.training.loop import claim
from slicechat.training.manifests import Specimens, Texts
from slicechat.training.processes import on_main, processes
from slicechat.training.sizes import Size
from slicechat.training.specimens import read_specimens
from slicechat.training.stages import Stages
from slicechat.training.tile_features import copy_tile_parts

ENCODER_FILE = "slide_encoder.safetensors"


@dataclass(frozen=True)
class Plan:
    base: Pack  # gives the tile encoder, the tissue head and the slide encoder's shape
    continues: bool  # from its slide encoder's weights and its language model
    first_stage: int
    size: Size
    request: str  # the question that captions answer


def conch_base(size: Size) -> Pack:
    """The paper's starting point, which is no installed pack."""
    part = SlideEncoderPart("", "", size.encoder, "released")
    return Pack(Path(), CONCH.name, "", {"CONCH v1.5": CONCH_LICENCE}, "diagnosis", CONCH, part)


def train_own_pack(
    listed: Specimens,
    plan: Plan,
    run: Path,
    name: str,
    quantization: Quantization,
    device_name: str | None,
    progress: Progress,
    warn: Callable[[str], None],
) -> Pack:
    """Train into `run`, resuming from its checkpoints. The pack is written to `run`/pack."""
    base, size, folder = plan.base, plan.size, run / "pack"
    if folder.resolve() == base.folder.resolve():
        raise SlicechatError(f"The new pack would overwrite {base.name}. Choose another folder.")
    _check(list(listed.values()), plan)
    device = pick_device(device_name)
    # Whatever cannot be downloaded fails now, not after the first stages.
    if plan.continues and base.language_model:
        start, licences = language.of_pack(base), base.licences
    else:
        start = language.published(size.language_model, size.max_slide_tokens, size.merged_tokens)
        licences = {size.language_model: "Its own"} | base.licences
    text_tower = load_text_tower(size.text_model) if plan.first_stage <= 2 else None
    specimens = on_main(
        lambda: read_specimens(
            listed, Analyzer(base, device_name), run / "features", progress, warn
        )
    )
    _check([specimen.texts for specimen in specimens], plan)
    recipe = (
        replace(plan, base=replace(base, folder=Path())),
        [(s.sha256, s.texts) for s in specimens],
    )
    claim(run, recipe, "slides, texts or settings")

    pack = Pack(
        folder,
        name,
        description=f"Suggests descriptions, learnt from {len(specimens):,} specimens.",
        licences=licences | {"This pack": "Its trainer's choice, within those of its parts"},
        competence="diagnosis",
        tile_encoder=base.tile_encoder,
        slide_encoder=replace(base.slide_encoder, file=ENCODER_FILE),
        language_model=replace(start.finished_part(), quantization=quantization),
        tissue_head=base.tissue_head,
    )
    stages, encoder = Stages(specimens, pack, size, run, device, progress), _encoder(plan, device)
    if plan.first_stage == 1:
        stages.autoencode(encoder)
    if text_tower:
        stages.contrast(encoder, text_tower)
    rank = None if size.tunes_all else size.rank
    model = language.load_for_tuning(start, encoder.config.width, rank, device)
    stages.instruct(encoder.eval().requires_grad_(False), model, plan.request)

    def save() -> Pack:
        copy_tile_parts(base, folder)
        write_tensors(folder / ENCODER_FILE, encoder.state_dict())
        language.save_tuned(model, start, folder)
        part = replace(pack.slide_encoder, sha256=sha256_of(folder / ENCODER_FILE))
        (finished := replace(pack, slide_encoder=part)).save()
        return finished

    return on_main(save)


def _encoder(plan: Plan, device: torch.device) -> SlideEncoder:
    if plan.continues:
        return load_slide_encoder(plan.base, device)
    torch.manual_seed(0)
    encoder = SlideEncoder(plan.base.slide_encoder.config)
    encoder.initialize()
    return encoder.to(device)


def _check(texts: list[Texts], plan: Plan) -> None:
    if not any(text.captions or text.conversations for text in texts):
        raise SlicechatError("No usable training slide has a caption or a conversation.")
    fewest, captioned = max(2, processes().num_processes), sum(bool(t.captions) for t in texts)
    if plan.first_stage <= 2 and min(captioned, plan.size.batches[1]) < fewest:
        raise SlicechatError(
            f"Stage 2 needs {fewest} slides with captions in a batch; there are {captioned}, and "
            f"the batch is {plan.size.batches[1]}. Add captions, or keep an encoder with --from."
        )
