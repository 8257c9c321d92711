"""The error that quantizing adds, on real weights: quantization.py SLIDE"""

import copy
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from measuring import report
from tokenizers import Tokenizer

from slicechat import Analyzer, Settings, Slide, find_pack
from slicechat.model.config import Quantization
from slicechat.model.prompt import text_positions
from slicechat.model.quantized import dequantize, quantize
from slicechat.packs.base_model import language_files, language_part
from slicechat.packs.hardware import CPU
from slicechat.packs.hub_encoders import load_hub_encoder
from slicechat.packs.loading import load_decoder
from slicechat.slides.tiles import read_tile

FORMS: tuple[Quantization, ...] = ("int8", "int4", "nf4")
TEXT = Path(__file__).parents[1] / "LICENSE"  # English prose that every checkout has
TOKENS, TILES = 1536, 48


def language_model() -> None:
    """SmolLM2 without our adapter, through the product's own layers."""
    pack = find_pack("lite")
    tokenizer, *weights = language_files(pack, download=True)
    ids = (
        Tokenizer.from_file(str(tokenizer)).encode(" ".join(TEXT.read_text().split())).ids[:TOKENS]
    )

    def log_probabilities(form: Quantization) -> torch.Tensor:
        decoder = load_decoder(language_part(pack).config, weights, form, CPU)
        # Short passages take the same kernels as decoding does.
        passages = (ids[start : start + 48] for start in range(0, len(ids), 48))
        hidden = (decoder(decoder.embed(p), text_positions(0, len(p))) for p in passages)
        return torch.cat([decoder.lm_head(states).log_softmax(dim=1) for states in hidden])

    exact = log_probabilities("none")
    for form in FORMS:
        rough = log_probabilities(form)
        same = (rough.argmax(dim=1) == exact.argmax(dim=1)).float().mean()
        divergence = F.kl_div(rough, exact, reduction="batchmean", log_target=True)
        report("SmolLM2-135M", form=form, same_next_token=float(same), kl_nats=float(divergence))


def tile_encoder(path: Path) -> None:
    slide, tiles = Slide(path), Analyzer(find_pack("lite")).analyze(path, Settings()).tiles
    rows = np.linspace(0, len(tiles) - 1, TILES).astype(int)
    pixels = torch.tensor(np.stack([read_tile(slide, tiles.box(row), 224) for row in rows]))
    network = load_hub_encoder("facebook/dinov2-small", 224)
    exact, features = network(pixels), {}
    with torch.autocast("cpu", torch.bfloat16):
        features["bfloat16"] = network(pixels).float()
    for form in FORMS:
        rounded = copy.deepcopy(network)
        for layer in rounded.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.weight.copy_(dequantize(quantize(layer.weight, form)))
        features[form] = rounded(pixels)
    for name, rough in features.items():
        cosines = F.cosine_similarity(rough, exact)
        report(
            "DINOv2-small",
            form=name,
            mean_cosine=float(cosines.mean()),
            least_cosine=float(cosines.min()),
        )


if __name__ == "__main__":
    with torch.no_grad():
        language_model()
        tile_encoder(Path(sys.argv[1]))
