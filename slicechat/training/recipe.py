"""The paper's three stages, at the size of the `lite` pack."""

import json
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from slicechat.analysis.pruning import prune
from slicechat.analysis.result import Analysis
from slicechat.errors import SlicechatError
from slicechat.model.config import EncoderConfig, PromptConfig
from slicechat.model.encoder import SlideEncoder, make_projector
from slicechat.model.generation import LanguageModel
from slicechat.model.lora import add_adapters
from slicechat.model.prompt import Prompt
from slicechat.packs.base_model import TOKENIZER, decoder_config, hub_file
from slicechat.packs.hardware import has_fast_bfloat16, pick_device
from slicechat.packs.loading import load_decoder
from slicechat.packs.manifest import LanguageModelPart, Pack, SlideEncoderPart, TileEncoderPart
from slicechat.packs.tensors import sha256_of, write_tensors
from slicechat.progress import Progress, silent
from slicechat.slides.scale import Scale
from slicechat.storage import write_text
from slicechat.tables import ListedSlide
from slicechat.training.autoencoding import MaskedAutoencoder
from slicechat.training.contrast import CaptionContrast, load_text_tower
from slicechat.training.instruction import instruction_loss
from slicechat.training.loop import Schedule, train
from slicechat.training.regions import Region, draw_region
from slicechat.training.texts import draw_exchange
from slicechat.training.tile_features import TILING, TRUNK_REPOSITORY, prepare_features

ENCODER = EncoderConfig(width=96, heads=3)
TEXT_TOWER = "sentence-transformers/all-MiniLM-L6-v2"
LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LANGUAGE_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
TRAINING, HELD_OUT = ("", "train", "training"), ("val", "valid", "validation", "test")
ADAPTER_RANK = 8
EXCHANGES = 6  # behind one slide
LONG_SLIDES = 0.12  # share of the instruction steps that take thousands of tiles


@dataclass(frozen=True)
class Steps:
    autoencoding: int
    contrast: int
    instruction: int


def train_pack(
    listed: list[ListedSlide],
    run: Path,
    name: str,
    steps: Steps,
    device_name: str | None = None,
    progress: Progress = silent,
) -> Pack:
    """Train into `run`, resuming from its checkpoints. The pack is written to `run`/pack."""
    for slide in listed:
        if slide.split not in (*TRAINING, *HELD_OUT):
            raise SlicechatError(
                f"{slide.path.name} has the split {slide.split!r}. Use train, validation or test."
            )
    listed = [slide for slide in listed if slide.split in TRAINING]
    if not listed:
        raise SlicechatError("No slide in the list has the split 'train'.")
    _claim(run, listed, steps)
    device, folder = pick_device(device_name), run / "pack"
    tile_encoder, slides = prepare_features(listed, ENCODER.width, device, progress)
    write_tensors(folder / "tile_encoder.safetensors", tile_encoder.state_dict(), torch.float16)
    encoder = _train_encoder(slides, steps, run, device, progress)
    write_tensors(folder / "slide_encoder.safetensors", encoder.state_dict(), torch.float16)
    pack = Pack(
        folder,
        name,
        description="Measures tissue and shows pruning. It does not diagnose.",
        licences={
            "This pack": "Apache-2.0",
            TRUNK_REPOSITORY: "Apache-2.0",
            LANGUAGE_MODEL: "Apache-2.0",
        },
        competence="measurements",
        tile_encoder=TileEncoderPart(
            f"resnet18-trunk-{sha256_of(folder / 'tile_encoder.safetensors')[:12]}",
            "resnet18-trunk",
            ENCODER.width,
            TILING,
            "tile_encoder.safetensors",
        ),
        slide_encoder=SlideEncoderPart(
            "slide_encoder.safetensors",
            sha256_of(folder / "slide_encoder.safetensors"),
            ENCODER,
            "tiles",
        ),
        language_model=None,
    )
    pack.save()  # usable for maps and plain findings while the last stage runs
    language = _train_language_model(pack, encoder, slides, steps.instruction, run, progress)
    pack = replace(pack, language_model=language)
    pack.save()
    return pack


def _claim(run: Path, listed: list[ListedSlide], steps: Steps) -> None:
    """Checkpoints of one recipe must never continue another."""
    recipe = {"slides": [[slide.path.name, slide.mpp] for slide in listed], "steps": asdict(steps)}
    record = run / "recipe.json"
    if record.exists() and json.loads(record.read_text(encoding="utf-8")) != recipe:
        raise SlicechatError(f"{run} holds a run with other slides or steps. Choose a new folder.")
    write_text(record, json.dumps(recipe))


def _train_encoder(
    slides: list[Region], steps: Steps, run: Path, device: torch.device, progress: Progress
) -> SlideEncoder:
    torch.manual_seed(0)
    autoencoder = MaskedAutoencoder(ENCODER).to(device)
    schedule = Schedule("Masked autoencoding", steps.autoencoding, 1.5e-3, 0.1, (0.9, 0.95), 0.05)
    train(autoencoder, partial(autoencoder.loss, slides), schedule, run, progress)

    text_tower = load_text_tower(TEXT_TOWER)
    torch.manual_seed(0)
    encoder = SlideEncoder(ENCODER)
    encoder.initialize()
    encoder.load_state_dict(autoencoder.encoder.state_dict(), strict=False)  # routers are new
    contrast = CaptionContrast(encoder, text_tower).to(device)
    schedule = Schedule("Contrast with captions", steps.contrast, 2e-3, 0.1, decay=0.1)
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
        max_slide_tokens=4096,
        projector="projector.safetensors",
        files=[weights.name],
        quantization="int8",
        adapter="adapter.safetensors",
        repository=LANGUAGE_MODEL,
        revision=LANGUAGE_REVISION,
    )
    device = next(encoder.parameters()).device
    decoder = load_decoder(part.config, [weights], "none", device).float()
    torch.manual_seed(0)
    add_adapters(decoder.layers, ADAPTER_RANK)
    projector = make_projector(ENCODER.width, part.config.width)
    trained = nn.ModuleDict({"projector": projector, "layers": decoder.layers}).to(device)
    model = LanguageModel(
        projector, decoder, Prompt(Tokenizer.from_file(str(tokenizer)), part.prompt)
    )

    def loss(random: np.random.Generator) -> Tensor:
        fewest, most = (1500, 12000) if random.random() < LONG_SLIDES else (20, 700)
        region = draw_region(slides, fewest, most, random)
        pruning = prune(encoder, region.features, "tiles", ENCODER.keep)
        scale = Scale(region.mpp, "training")
        analysis = Analysis(
            run, "", pack, region.size, scale, region.survey, region.features, pruning
        )
        exchanges = [draw_exchange(analysis, random) for _ in range(EXCHANGES)]
        tokens, grid = torch.tensor(pruning.tokens), torch.tensor(pruning.grid)
        with torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device)):
            return instruction_loss(model, tokens, grid, exchanges)

    train(trained, loss, Schedule("Instruction tuning", steps, 8e-4, 0.03, clip=1.0), run, progress)
    adapter = {name: p.detach() for name, p in decoder.named_parameters() if p.requires_grad}
    write_tensors(pack.folder / str(part.adapter), adapter, torch.float16)
    write_tensors(pack.folder / part.projector, projector.state_dict(), torch.float16)
    return part
