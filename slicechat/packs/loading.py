"""Build a pack's slide encoder, heads and language model."""

from functools import partial
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from slicechat.model.config import DecoderConfig, Quantization
from slicechat.model.decoder import Decoder
from slicechat.model.encoder import SlideEncoder, make_projector
from slicechat.model.generation import LanguageModel
from slicechat.model.heads import QuestionHeads
from slicechat.model.lora import merge_adapter
from slicechat.model.prompt import Prompt
from slicechat.model.quantized import Parts, make_linear, quantize
from slicechat.packs.base_model import language_files, language_part
from slicechat.packs.hardware import activation_dtype, device_that_fits
from slicechat.packs.manifest import Pack
from slicechat.packs.tensors import fill, read_tensors, tensor_names
from slicechat.progress import Progress, silent


def load_slide_encoder(pack: Pack, device: torch.device) -> SlideEncoder:
    encoder = SlideEncoder(pack.slide_encoder.config)
    fill(encoder, read_tensors(pack.folder / pack.slide_encoder.file), pack.name)
    return encoder.to(device)


def load_heads(pack: Pack) -> QuestionHeads:
    assert pack.question_heads is not None
    heads = QuestionHeads(pack.tile_encoder.width, pack.question_heads.answers)
    fill(heads, read_tensors(pack.folder / pack.question_heads.file), pack.name)
    return heads


def load_language_model(
    pack: Pack, device_name: str | None = None, progress: Progress = silent
) -> LanguageModel:
    part = language_part(pack)
    tokenizer, *weights = language_files(pack)
    device = device_that_fits(pack.name, part, device_name)
    adapter = read_tensors(pack.folder / part.adapter) if part.adapter else {}
    decoder = load_decoder(part.config, weights, part.quantization, device, adapter, progress)
    projector = make_projector(pack.slide_encoder.config.width, part.config.width)
    fill(projector, read_tensors(pack.folder / part.projector), pack.name)
    prompt = Prompt(Tokenizer.from_file(str(tokenizer)), part.prompt)
    return LanguageModel(projector.to(decoder.norm.weight), decoder, prompt)


def load_decoder(
    config: DecoderConfig,
    files: list[Path],
    form: Quantization,
    device: torch.device,
    adapter: dict[str, Tensor] | None = None,
    progress: Progress = silent,
) -> Decoder:
    """Load layer by layer. Weights stored as floats get the adapter, and are then quantized."""
    stored: dict[str, dict[str, tuple[Path, str]]] = {}  # module → part → where it is
    for path in files:
        for key in tensor_names(path):
            module_name, _, part_name = key.removeprefix("model.").rpartition(".")
            stored.setdefault(module_name, {})[part_name] = (path, key)
    if config.tied_head:
        stored["lm_head"] = stored["embed_tokens"]
    with torch.device("meta"):
        decoder = Decoder(config)
    dtype = activation_dtype(device)
    leaves = [(name, m) for name, m in decoder.named_modules() if hasattr(m, "weight")]
    for done, (name, module) in enumerate(leaves):
        progress("Loading the language model", done, len(leaves))
        parts = _read_parts(stored[name])
        if isinstance(module, nn.Linear):
            bias = parts.pop("bias", None)
            read_again = partial(_read_parts, {part: stored[name][part] for part in parts})
            if is_float := "weight" in parts:
                weight = merge_adapter(parts["weight"], name, adapter or {})
                parts = quantize(weight, form_of(name, form))
            layer = make_linear(parts, bias, device, dtype, None if is_float else read_again)
            decoder.set_submodule(name, layer)
        else:
            on_disk = isinstance(module, nn.Embedding)
            weight = parts["weight"] if on_disk else parts["weight"].to(device, dtype)
            module.weight = nn.Parameter(weight, requires_grad=False)
    return decoder.eval()


def _read_parts(places: dict[str, tuple[Path, str]]) -> Parts:
    return {part: read_tensors(path, [key])[key] for part, (path, key) in places.items()}


def form_of(layer: str, form: Quantization) -> Quantization:
    """The head picks each token directly, so it never gets fewer than eight bits."""
    return "int8" if layer == "lm_head" and form != "none" else form
