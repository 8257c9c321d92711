"""A language model in floats, for tuning: a published one, or a pack's own."""

import json
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from slicechat.errors import NotDownloadedError
from slicechat.model.config import DecoderConfig, PromptConfig
from slicechat.model.decoder import Decoder
from slicechat.model.encoder import make_projector
from slicechat.model.generation import LanguageModel
from slicechat.model.lora import add_adapters, merge_adapter
from slicechat.model.prompt import Prompt
from slicechat.model.quantized import Parts, dequantize
from slicechat.packs.base_model import (
    TOKENIZER,
    decoder_config,
    hub_file,
    language_files,
    language_part,
)
from slicechat.packs.hardware import activation_dtype
from slicechat.packs.manifest import LanguageModelPart, Pack
from slicechat.packs.tensors import check_shapes, fill, read_tensors, shapes_of, write_tensors

WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
PROJECTOR = "projector.safetensors"


@dataclass(frozen=True)
class Start:
    """What tuning starts from."""

    part: LanguageModelPart
    tokenizer: Path
    weights: list[Path]
    adapter: Path | None = None
    projector: Path | None = None

    def finished_part(self) -> LanguageModelPart:
        """A tuned model is stored whole, so that it needs no download."""
        return replace(
            self.part,
            config=replace(self.part.config, tied_head=False),
            projector=PROJECTOR,
            files=[WEIGHTS],
            adapter=None,
            repository=None,
            revision=None,
        )


def published(name: str, max_slide_tokens: int, merged_tokens: int | None) -> Start:
    """`name` is a Hub repository or a folder."""

    def file(file_name: str) -> Path:
        if not Path(name).is_dir():
            return hub_file(name, file_name)
        if not (path := Path(name) / file_name).exists():
            raise NotDownloadedError(f"{name} has no {file_name}. Is it a language model's folder?")
        return path

    config = decoder_config(json.loads(file("config.json").read_bytes()))
    try:
        weights = [file(WEIGHTS)]
    except NotDownloadedError:
        shards = set(json.loads(file(INDEX).read_bytes())["weight_map"].values())
        weights = list(map(file, sorted(shards)))
    has_markers = Tokenizer.from_file(str(file(TOKENIZER))).token_to_id("<|vision_start|>")
    prompt = PromptConfig() if has_markers else PromptConfig(system=None, vision_markers=False)
    part = LanguageModelPart(
        config, prompt, max_slide_tokens, PROJECTOR, [], "none", merged_tokens=merged_tokens
    )
    return Start(part, file(TOKENIZER), weights)


def of_pack(pack: Pack) -> Start:
    part, (tokenizer, *weights) = language_part(pack), language_files(pack, download=True)
    adapter = pack.folder / part.adapter if part.adapter else None
    return Start(part, tokenizer, weights, adapter, pack.folder / part.projector)


def load_for_tuning(
    start: Start, slide_width: int, rank: int | None, device: torch.device
) -> LanguageModel:
    """With an adapter of this rank, or else with every weight trainable."""
    dtype = activation_dtype(device) if rank else torch.float32
    decoder = _float_decoder(start, device, dtype)
    torch.manual_seed(0)
    projector = make_projector(slide_width, start.part.config.width)
    if start.projector:
        fill(projector, read_tensors(start.projector), start.projector.name)
    tunable(projector, decoder, rank).to(device)
    prompt = Prompt(Tokenizer.from_file(str(start.tokenizer)), start.part.prompt)
    return LanguageModel(projector, decoder, prompt)


def tunable(projector: nn.Module, decoder: Decoder, rank: int | None) -> nn.Module:
    decoder.requires_grad_(not rank)
    if rank:
        add_adapters(decoder.layers, rank)
    return nn.ModuleList([projector.requires_grad_(True), decoder])


@torch.no_grad()
def save_tuned(model: LanguageModel, start: Start, folder: Path) -> None:
    tensors, merged = model.decoder.state_dict(), {}
    for key, tensor in tensors.items():
        if key.endswith(".base.weight"):
            tensor = merge_adapter(tensor, key.removesuffix(".base.weight"), tensors)
        if not key.endswith((".up", ".down")):
            merged[key.replace(".base.", ".")] = tensor.to("cpu", torch.bfloat16)
    write_tensors(folder / WEIGHTS, merged)
    write_tensors(folder / PROJECTOR, model.projector.state_dict())
    shutil.copyfile(start.tokenizer, folder / TOKENIZER)


def _float_decoder(start: Start, device: torch.device, dtype: torch.dtype) -> Decoder:
    config: DecoderConfig = start.part.config
    with torch.device("meta"):
        decoder = Decoder(config)
    stored: dict[str, Parts] = defaultdict(dict)
    for path in start.weights:
        for key, tensor in read_tensors(path).items():
            name = key.removeprefix("model.").removeprefix("language_model.")
            if not name.startswith("visual."):  # Qwen's image tower
                module, _, part = name.rpartition(".")
                stored[module][part] = tensor
    if config.tied_head:
        stored["lm_head"] = stored["embed_tokens"]
    adapter = read_tensors(start.adapter) if start.adapter else {}
    tensors: dict[str, Tensor] = {}
    for module, parts in stored.items():
        floats = {"weight": merge_adapter(dequantize(parts), module, adapter)}
        floats |= {"bias": parts["bias"]} if "bias" in parts else {}
        tensors |= {f"{module}.{k}": v.to(device, dtype, copy=True) for k, v in floats.items()}
    found = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
    check_shapes(found, shapes_of(decoder), f"The language model in {start.weights[0].parent}")
    decoder.load_state_dict(tensors, assign=True)
    return decoder
