"""The pieces of work that speed.py times, each in a process of its own: contenders.py NAME ARG…"""

import copy
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openslide
import torch
import torch.nn.functional as F
from full_size import QWEN

from slicechat import Analysis, Analyzer, Chat, Settings, Slide, find_pack
from slicechat.analysis.cache import SlideCache
from slicechat.analysis.features import read_for
from slicechat.analysis.pipeline import open_scaled, survey_and_tile
from slicechat.analysis.pruning import prune
from slicechat.chat.speaker import Speaker
from slicechat.model.generation import SlideContext
from slicechat.model.products import FastProducts
from slicechat.model.quantized import bitsandbytes
from slicechat.packs.manifest import TileEncoderPart
from slicechat.packs.store import CONCH, tile_encoder_named
from slicechat.packs.tile_encoders import load_tile_encoder
from slicechat.progress import silent
from slicechat.slides.tiles import Tiles, even_order

Figures = dict[str, Any]
CONCH_TILES, QUESTION_TOKENS, NEW_TOKENS = 12, 20, 40
QUESTIONS = ("What does the slide show?", "Compare stroma and epithelium.", "Is any of it blurred?")


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def tiles_of(path: str, part: TileEncoderPart) -> Tiles:
    slide, digest = open_scaled(Path(path), Settings())
    return survey_and_tile(slide, SlideCache(digest), part, Settings(), silent)[1]


def reading(side: str, path: str) -> Figures:
    """One thread. Each side reads in the order that suits it."""
    tiles, slide = tiles_of(path, part := tile_encoder_named("any", 224, 20)), Slide(path)
    torch.set_num_threads(1)
    handle, began = openslide.OpenSlide(path), time.perf_counter()
    if side == "ours":
        for row in even_order(tiles):
            read_for(part, slide, tiles.box(row))
    else:
        level = handle.get_best_level_for_downsample(tiles.step / 224 + 0.1)
        size = round(tiles.step / handle.level_downsamples[level])
        for corner in tiles.corners.tolist():
            handle.read_region(corner, level, (size, size)).convert("RGB").resize((224, 224))
    return {"seconds": time.perf_counter() - began, "tiles": len(tiles)}


@torch.inference_mode()
def conch(side: str, path: str) -> Figures:
    tiles, slide = tiles_of(path, CONCH), Slide(path)
    rows = np.linspace(0, len(tiles) - 1, CONCH_TILES).astype(int)
    pixels = np.stack([read_for(CONCH, slide, tiles.box(row)) for row in rows])
    encoder = load_tile_encoder(CONCH, Path(), torch.device("cpu"))
    if side == "ours":
        encoder, began = encoder.tried_on(pixels), time.perf_counter()
        with encoder.lanes() as lanes:
            features = np.concatenate(list(lanes.map(encoder, pixels[:, None])))
    else:
        network, began = encoder.exact().network, time.perf_counter()
        features = torch.cat([network(batch) for batch in torch.tensor(pixels).split(4)]).numpy()
    return {"seconds": time.perf_counter() - began, "features": features.tolist()}


class ProductClock(FastProducts):
    seconds = 0.0

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        began, result = time.perf_counter(), super().__torch_function__(func, types, args, kwargs)
        if func in (F.linear, F.scaled_dot_product_attention):
            self.seconds += time.perf_counter() - began
        return result


@torch.inference_mode()
def slide_encoder(tokens: str) -> Figures:
    """The products are timed inside the same run, so they use the same kernels."""
    encoder, count = Analyzer(find_pack("random"), "cpu").slide_encoder(), int(tokens)
    features = torch.randn(count, encoder.config.width)
    grid = torch.stack([torch.arange(count) % 100, torch.arange(count) // 100], dim=1).float()
    encoder(features[:64], grid[:64])  # loads the scan's kernel
    with ProductClock() as clock:
        seconds = timed(lambda: encoder(features, grid))
    return {"seconds": seconds, "products": clock.seconds}


def analysis_of(pack: str, path: str) -> Analysis:
    return Analyzer(find_pack(pack)).analyze(Path(path), Settings())


def decode(context: SlideContext) -> float:
    """Seconds a token, with nothing guessed."""
    ids = list(range(100, 100 + QUESTION_TOKENS))
    ids.append(int(context.next_logits(ids).argmax()))
    began = time.perf_counter()
    for _ in range(NEW_TOKENS):
        ids.append(int(context.next_logits(ids).argmax()))
    return (time.perf_counter() - began) / NEW_TOKENS


def full_size(path: str) -> Figures:
    analysis = analysis_of("random", path)
    encoder, model = Analyzer(analysis.pack).slide_encoder(), Speaker(analysis.pack).model()
    part, began = analysis.pack.slide_encoder, time.perf_counter()
    pruning = prune(encoder, analysis.features, part.grid_rule, part.config.keep)
    context = SlideContext(model, torch.tensor(pruning.tokens), torch.tensor(pruning.grid))
    context.next_logits(list(range(QUESTION_TOKENS)))
    again = time.perf_counter() - began
    follow_up = timed(lambda: context.next_logits(list(range(50, 50 + QUESTION_TOKENS))))
    figures = {"again": again, "follow_up": follow_up, "token": decode(context)}
    return figures | {"slide_tokens": len(pruning.tokens), "gpu_gb": gpu_gb()}


def lite(path: str) -> Figures:
    chat = Chat(analysis_of("lite", path))
    context, tokens, seconds = chat.speaker.context(chat.analysis), 0, 0.0
    for question in QUESTIONS:
        began, answer = time.perf_counter(), chat.ask(question)
        seconds += time.perf_counter() - began
        tokens += len(context.model.prompt.encode(answer.text.partition("\n")[0]))  # no remarks
    return {"token": decode(context), "answer_token": seconds / tokens}


def generate(form: str, context_tokens: str) -> Figures:
    """transformers' own decoding: SmolLM2 in float32, or the full size in nf4 or bfloat16."""
    from transformers import AutoModelForCausalLM

    part = find_pack("lite").language_model
    assert part and part.repository
    model: Any = (
        AutoModelForCausalLM.from_pretrained(part.repository, dtype=torch.float32)
        if form == "float32"
        else random_qwen(form)
    )
    times = []

    def clock(ids: torch.Tensor, _: object) -> torch.Tensor:
        ids.cpu()  # waits for a GPU
        times.append(time.perf_counter())
        return torch.tensor([len(times) > NEW_TOKENS], device=ids.device)

    ids = torch.arange(100, 100 + int(context_tokens), device=model.device)[None]
    began, lengths = time.perf_counter(), dict.fromkeys(("min_new_tokens", "max_new_tokens"), 99)
    model.generate(ids, do_sample=False, stopping_criteria=[clock], **lengths)
    token = (times[-1] - times[0]) / (len(times) - 1)
    return {"prefill": times[0] - began, "token": token, "gpu_gb": gpu_gb()}


def random_qwen(form: str) -> Any:
    """One layer is drawn, and copied."""
    bnb, device = bitsandbytes(), "cuda" if torch.cuda.is_available() else "cpu"
    from transformers import AutoModelForCausalLM, Qwen2Config

    sizes: dict[str, Any] = {key: value for key, value in QWEN.items() if "rope" not in key}
    depth, sizes["num_hidden_layers"] = sizes["num_hidden_layers"], 1
    model: Any = AutoModelForCausalLM.from_config(Qwen2Config(**sizes), dtype=torch.bfloat16)
    (layer,) = model.model.layers
    for name, module in list(layer.named_modules()):
        if form == "nf4" and isinstance(module, torch.nn.Linear):
            shape = (module.in_features, module.out_features, module.bias is not None)
            packed = bnb.nn.Linear4bit(*shape, compute_dtype=torch.bfloat16, quant_type="nf4")
            packed.load_state_dict(module.state_dict())
            layer.set_submodule(name, packed)
    model.to(device)
    model.model.layers.extend(copy.deepcopy(layer) for _ in range(depth - 1))
    for index, each in enumerate(model.model.layers):
        each.self_attn.layer_idx = index
    model.config.num_hidden_layers = depth
    model.config.layer_types *= depth
    return model.eval()


def gpu_gb() -> float:
    return torch.cuda.max_memory_reserved() / 1e9


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
