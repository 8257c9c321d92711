"""Turn the authors' checkpoints, and CONCH's, into safetensors that a pack can use."""

import json
import math
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from slicechat.errors import SlicechatError
from slicechat.model.conch import Conch, fit_position_table
from slicechat.model.config import DecoderConfig, EncoderConfig, Quantization
from slicechat.model.decoder import Decoder
from slicechat.model.encoder import SlideEncoder, make_projector
from slicechat.model.quantized import quantize
from slicechat.packs.base_model import TOKENIZER, decoder_config, hub_file
from slicechat.packs.checkpoints import Stored, index_checkpoint, load_inert
from slicechat.packs.hardware import best_quantization, check_disk, pick_device
from slicechat.packs.loading import form_of
from slicechat.packs.manifest import LanguageModelPart, Pack, SlideEncoderPart
from slicechat.packs.run_settings import read_run_settings
from slicechat.packs.store import CONCH, find_pack, installing, shared_tile_encoder
from slicechat.packs.tensors import check_shapes, shapes_of, write_tensors
from slicechat.packs.tile_encoders import conch_config
from slicechat.progress import Progress, silent
from slicechat.storage import home_folder, sha256_of

ENCODER, PROJECTOR = "modality_encoder.model.", "modality_projector.projector."
DECODER, HEAD = "llm.model.language_model.", "llm.lm_head."
MAX_SLIDE_TOKENS = 16384  # half of Qwen's context; its keys and values take 1.9 GB in float32
# Of a whole pack, whose embeddings, head and encoder have more bits than its layers.
BYTES_PER_PARAMETER = {"nf4": 0.75, "int4": 0.8, "int8": 1.12, "none": 4}
CONCH_LICENCE = "CC BY-NC-ND 4.0: non-commercial research only, no redistribution"
LICENCES = {
    "SLICEChat": "none is stated; ask its authors before any use beyond research",
    "Qwen2.5-VL-7B-Instruct": "Apache-2.0",
    "CONCH v1.5": CONCH_LICENCE,
}


def import_run(
    run: Path,
    name: str,
    form: Quantization | None = None,
    progress: Progress = silent,
    warn: Callable[[str], None] = lambda text: None,
) -> Pack:
    """Nothing is written until every tensor's name and shape has been checked."""
    settings, form = read_run_settings(run, warn), form or best_quantization(pick_device())
    index = index_checkpoint(run)
    # The run's rms_norm flag had no effect in training; the weights tell which norm ran.
    has_bias = f"{ENCODER}layers.0.norm.bias" in index
    encoder = replace(settings.encoder, norm="layer" if has_bias else "rms")
    config_file, tokenizer = base_model_files(run, settings.base_model)
    decoder = decoder_config(json.loads(config_file.read_bytes()))
    found = {key: stored.shape for key, stored in index.items()}
    check_shapes(found, expected_shapes(encoder, decoder), f"The checkpoint in {run}")
    parameters = sum(math.prod(shape) for shape in found.values())
    check_disk(home_folder("packs"), parameters * BYTES_PER_PARAMETER[form])

    with installing(name) as folder:
        shutil.copy(tokenizer, folder / TOKENIZER)
        encoder_file, projector_file = "slide_encoder.safetensors", "projector.safetensors"
        progress("Converting", 0, decoder.layers + 3)
        write_tensors(folder / encoder_file, _under(ENCODER, index))
        write_tensors(folder / projector_file, _under(PROJECTOR, index))
        files = _write_decoder(index, decoder, form, folder, progress)
        language = LanguageModelPart(
            replace(decoder, tied_head=False),
            settings.prompt,
            MAX_SLIDE_TOKENS,
            projector_file,
            files,
            form,
        )
        Pack(
            folder,
            name,
            description="Suggests descriptions and diagnoses. Trained on whole H&E cancer slides.",
            licences=LICENCES,
            competence="diagnosis",
            tile_encoder=replace(CONCH, width=encoder.width),
            slide_encoder=SlideEncoderPart(
                encoder_file, sha256_of(folder / encoder_file), encoder, "released"
            ),
            language_model=language,
        ).save()
    return find_pack(name)


def install_conch(weights: Path) -> None:
    stored = load_inert(weights)
    if not isinstance(stored, dict) or not all(isinstance(t, Tensor) for t in stored.values()):
        raise SlicechatError(f"{weights.name} is not CONCH v1.5's pytorch_model_vision.bin.")
    tensors = {name: _finite(name, tensor) for name, tensor in stored.items()}
    if "trunk.pos_embed" in tensors:
        tensors["trunk.pos_embed"] = fit_position_table(tensors["trunk.pos_embed"])
    with torch.device("meta"):
        expected = shapes_of(Conch(conch_config(tensors)))
    check_shapes({name: tuple(t.shape) for name, t in tensors.items()}, expected, weights.name)
    write_tensors(shared_tile_encoder(CONCH.name), tensors)


def base_model_files(run: Path, base_model: str) -> tuple[Path, Path]:
    """The base language model's settings and tokenizer. Its weights are in the checkpoint."""
    if (run / base_model / TOKENIZER).is_file():
        return run / base_model / "config.json", run / base_model / TOKENIZER
    return hub_file(base_model, "config.json"), hub_file(base_model, TOKENIZER)


def expected_shapes(encoder: EncoderConfig, decoder: DecoderConfig) -> dict[str, tuple[int, ...]]:
    with torch.device("meta"):
        shapes = shapes_of(SlideEncoder(encoder), ENCODER)
        shapes |= shapes_of(make_projector(encoder.width, decoder.width), PROJECTOR)
        shapes |= shapes_of(Decoder(decoder), DECODER)
    return {key.replace(f"{DECODER}lm_head.", HEAD): shape for key, shape in shapes.items()}


def _write_decoder(
    index: dict[str, Stored],
    config: DecoderConfig,
    form: Quantization,
    folder: Path,
    progress: Progress,
) -> list[str]:
    """One file for each layer, so that no more than a layer is ever in memory."""
    groups: dict[str, dict[str, Stored]] = {}
    for key, stored in index.items():
        if key.startswith((DECODER, HEAD)):
            name = key.removeprefix(DECODER).removeprefix("llm.")
            group = "-".join(name.split(".")[: 2 if name.startswith("layers.") else 1])
            groups.setdefault(f"decoder-{group}.safetensors", {})[name] = stored
    for done, (file, members) in enumerate(groups.items()):
        progress("Converting", done, config.layers + 3)
        tensors: dict[str, Tensor] = {}
        for name, stored in members.items():
            tensors |= _converted(name, _finite(name, stored.read()), form)
        write_tensors(folder / file, tensors)
    return list(groups)


def _converted(name: str, tensor: Tensor, form: Quantization) -> dict[str, Tensor]:
    module = name.removesuffix(".weight")
    if tensor.dim() == 1 or form == "none":
        return {name: tensor.clone()}
    if module == "embed_tokens":
        return {name: tensor.bfloat16()}
    parts = quantize(tensor, form_of(module, form))
    return {f"{module}.{part}": value for part, value in parts.items()}


def _under(prefix: str, index: dict[str, Stored]) -> dict[str, Tensor]:
    return {
        key.removeprefix(prefix): _finite(key, stored.read()).clone()
        for key, stored in index.items()
        if key.startswith(prefix)
    }


def _finite(name: str, tensor: Tensor) -> Tensor:
    if not all(bound.isfinite() for bound in tensor.aminmax()):
        raise SlicechatError(f"The tensor {name} holds NaN or infinite values.")
    return tensor
