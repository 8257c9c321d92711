"""A tile encoder and the paper's three stages, at the size of the `lite` pack."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from slicechat.analysis.pipeline import Analyzer
from slicechat.analysis.pruning import prune
from slicechat.analysis.result import Analysis
from slicechat.errors import SlicechatError
from slicechat.model.config import PromptConfig
from slicechat.model.encoder import SlideEncoder, make_projector
from slicechat.model.generation import LanguageModel
from slicechat.model.lora import add_adapters
from slicechat.model.products import has_fast_bfloat16
from slicechat.model.prompt import Prompt
from slicechat.packs.base_model import TOKENIZER, decoder_config, hub_file
from slicechat.packs.hardware import pick_device
from slicechat.packs.loading import load_decoder
from slicechat.packs.manifest import LanguageModelPart, Pack, SlideEncoderPart
from slicechat.packs.store import BUNDLED, find_pack
from slicechat.packs.tensors import write_tensors
from slicechat.packs.text_tower import load_text_tower
from slicechat.progress import Progress, silent
from slicechat.slides.scale import Scale
from slicechat.storage import sha256_of
from slicechat.tables import ListedSlide, split_slides
from slicechat.training.autoencoding import MaskedAutoencoder
from slicechat.training.contrast import CaptionContrast
from slicechat.training.instruction import instruction_loss
from slicechat.training.loop import claim, train
from slicechat.training.processes import on_main
from slicechat.training.regions import Region, draw_region
from slicechat.training.sizes import SMALL
from slicechat.training.stain_judge import public_stains, read_stains, train_stain_judge
from slicechat.training.texts import draw_exchange, exchange_from_tokens
from slicechat.training.tile_features import (
    Labels,
    copy_tile_parts,
    read_regions,
    tuned_tile_parts,
    without_unreliable_names,
)
from slicechat.training.tile_tuning import TEACHER_REPOSITORY, TRUNK_REPOSITORY

ENCODER, LANGUAGE_MODEL = SMALL.encoder, SMALL.language_model
LANGUAGE_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
EXCHANGES = 7  # behind one slide
PRUNED_SHARE = 0.3  # of the instruction steps; the others take a small region whole


@dataclass(frozen=True)
class Steps:
    tile_tuning: int
    autoencoding: int
    contrast: int
    instruction: int


def train_pack(
    listed: list[ListedSlide],
    labels: Labels | None,
    run: Path,
    name: str,
    steps: Steps,
    device_name: str | None = None,
    progress: Progress = silent,
) -> Pack:
    """Train into `run`, resuming from its checkpoints. The pack is written to `run`/pack.

    Without `labels`, it takes the bundled tile encoder and tissue head.
    """
    training, held_out = split_slides([slide for slide in listed if slide.is_he])
    if not training:
        raise SlicechatError("No H&E slide in the list has the split 'train'.")
    taught = labels and (
        [labels.tiles[s.path] for s in training],
        not labels.kather,
        not labels.ebhi,
    )
    claim(run, ([(s.path.name, s.mpp) for s in training], taught, steps), "slides, labels or steps")
    device, folder = pick_device(device_name), run / "pack"
    stained = split_slides(listed)[0]
    if not all(slide.is_he for slide in stained):
        public = public_stains(labels.kather, labels.ebhi) if labels else []
        train_stain_judge(read_stains(stained, progress) + public, run, progress)
    if labels:
        if not (examples := labels.of_slides(training, progress) + labels.public()):
            raise SlicechatError("No labelled tile lies on a training slide.")
        tile_encoder, tissue_head = tuned_tile_parts(
            examples, ENCODER.width, steps.tile_tuning, folder, device, progress
        )
    else:
        tile_encoder, tissue_head = on_main(copy_tile_parts, find_pack(BUNDLED), folder)
    pack = Pack(
        folder,
        name,
        description="Maps and measures tissue, and shows pruning. It does not diagnose.",
        licences=dict.fromkeys(
            ("This pack", TRUNK_REPOSITORY, TEACHER_REPOSITORY, LANGUAGE_MODEL), "Apache-2.0"
        ),
        competence="measurements",
        tile_encoder=tile_encoder,
        slide_encoder=SlideEncoderPart("slide_encoder.safetensors", "", ENCODER, "tiles"),
        tissue_head=tissue_head,
    )
    analyzer = Analyzer(pack, device_name)
    slides = read_regions(training, analyzer, progress)
    encoder = _train_encoder(slides, steps, run, device, progress)
    path = folder / pack.slide_encoder.file
    on_main(write_tensors, path, encoder.state_dict(), torch.float16)
    checks = labels.of_slides(held_out, progress) if labels else []
    finished = replace(
        without_unreliable_names(analyzer, checks),
        slide_encoder=replace(pack.slide_encoder, sha256=sha256_of(path)),
    )
    on_main(finished.save)  # usable for maps and plain findings while the last stage runs
    language = _train_language_model(pack, encoder, slides, steps.instruction, run, progress)
    finished = replace(finished, language_model=language)
    on_main(finished.save)
    return finished


def _train_encoder(
    slides: list[Region], steps: Steps, run: Path, device: torch.device, progress: Progress
) -> SlideEncoder:
    torch.manual_seed(0)
    autoencoder = MaskedAutoencoder(ENCODER).to(device)
    schedule = SMALL.schedule(1, steps.autoencoding)
    train(autoencoder, partial(autoencoder.loss, slides), schedule, run, progress)

    text_tower = load_text_tower()
    torch.manual_seed(0)
    encoder = SlideEncoder(ENCODER)
    encoder.initialize()
    encoder.load_state_dict(autoencoder.encoder.state_dict(), strict=False)  # routers are new
    contrast = CaptionContrast(encoder, text_tower).to(device)
    schedule = SMALL.schedule(2, steps.contrast)
    train(contrast, partial(contrast.loss, slides), schedule, run, progress)
    return encoder.half().float().eval().requires_grad_(False)


def _train_language_model(
    pack: Pack,
    encoder: SlideEncoder,
    slides: list[Region],
    steps: int,
    run: Path,
    progress: Progress,
) -> LanguageModelPart:
    settings, tokenizer, weights = (
        hub_file(LANGUAGE_MODEL, name, LANGUAGE_REVISION)
        for name in ("config.json", TOKENIZER, "model.safetensors")
    )
    part = LanguageModelPart(
        decoder_config(json.loads(settings.read_text())),
        PromptConfig(system=None, vision_markers=False),
        max_slide_tokens=SMALL.max_slide_tokens,
        projector="projector.safetensors",
        files=[weights.name],
        quantization="int8",
        adapter="adapter.safetensors",
        repository=LANGUAGE_MODEL,
        revision=LANGUAGE_REVISION,
        merged_tokens=SMALL.merged_tokens,
    )
    pack = replace(pack, language_model=part)
    device = next(encoder.parameters()).device
    decoder = load_decoder(part.config, [weights], "none", device).float()
    torch.manual_seed(0)
    add_adapters(decoder.layers, SMALL.rank)
    projector = make_projector(ENCODER.width, part.config.width)
    trained = nn.ModuleDict({"projector": projector, "layers": decoder.layers}).to(device)
    model = LanguageModel(
        projector, decoder, Prompt(Tokenizer.from_file(str(tokenizer)), part.prompt)
    )

    def loss(random: np.random.Generator) -> Tensor:
        is_pruned = random.random() < PRUNED_SHARE
        fewest, most, keep = (200, 2000, ENCODER.keep) if is_pruned else (6, 150, 1.0)
        region = draw_region(slides, fewest, most, random)
        pruning = prune(encoder, region.features, "tiles", keep)
        scale = Scale(region.mpp, "training")
        analysis = Analysis(
            run, "", pack, region.size, scale, region.survey, region.features, pruning
        )
        exchanges = [draw_exchange(analysis, random) for _ in range(EXCHANGES)]
        exchanges += [] if is_pruned else [exchange_from_tokens(analysis)]
        tokens, grid = map(torch.tensor, analysis.slide_tokens())
        grid *= random.choice([1, 1, 1, 2, 4])  # fragments can lie far apart
        with torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device)):
            return instruction_loss(model, tokens, grid, exchanges)

    train(trained, loss, SMALL.schedule(3, steps), run, progress)
    adapter = {name: p.detach() for name, p in decoder.named_parameters() if p.requires_grad}
    on_main(write_tensors, pack.folder / str(part.adapter), adapter, torch.float16)
    on_main(write_tensors, pack.folder / part.projector, projector.state_dict(), torch.float16)
    return part
