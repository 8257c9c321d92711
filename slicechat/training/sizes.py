"""The networks and hyperparameters of the three stages: small, and as in the paper."""

from dataclasses import dataclass

from slicechat.model.config import EncoderConfig
from slicechat.packs.convert import MAX_SLIDE_TOKENS
from slicechat.packs.text_tower import TEXT_TOWER
from slicechat.slides.tiles import MAX_TILES
from slicechat.training.loop import Schedule

FULL_RATE = 2e-5  # when every weight of the language model is tuned


@dataclass(frozen=True)
class Size:
    encoder: EncoderConfig
    text_model: str
    language_model: str
    epochs: tuple[int, ...]
    batches: tuple[int, ...]
    rates: tuple[float, ...]
    rank: int  # of an adapter, whose rate is the last of `rates`
    tunes_all: bool
    masked_tiles: int  # stage 1 takes a square of at most this many tiles
    max_slide_tokens: int
    merged_tokens: int | None

    def schedule(self, stage: int, steps: int) -> Schedule:
        rate = self.rates[stage - 1]
        if stage == 1:
            return Schedule("Masked autoencoding", steps, rate, 0.1, (0.9, 0.95), 0.05)
        if stage == 2:
            return Schedule("Contrast with captions", steps, rate, 0.1, decay=0.1)
        every = 250 if self.tunes_all else 25  # a whole model's checkpoint can take 90 GB
        return Schedule("Instruction tuning", steps, rate, 0.03, clip=1.0, checkpoint_every=every)


SMALL = Size(
    EncoderConfig(width=96, heads=3),
    TEXT_TOWER,
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    epochs=(10, 10, 3),
    batches=(4, 16, 4),
    rates=(1.5e-3, 2e-3, 8e-4),
    rank=8,
    tunes_all=False,
    masked_tiles=1000,
    max_slide_tokens=MAX_TILES + 2,
    merged_tokens=256,
)
PAPER = Size(
    EncoderConfig(),
    "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext",
    "Qwen/Qwen2.5-VL-7B-Instruct",
    epochs=(30, 20, 3),
    batches=(16, 128, 64),
    rates=(6.25e-5, 7e-4, 2e-4),
    rank=16,
    tunes_all=True,
    masked_tiles=MAX_TILES,
    max_slide_tokens=MAX_SLIDE_TOKENS,
    merged_tokens=None,
)
