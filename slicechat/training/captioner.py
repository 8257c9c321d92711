"""From an archive's pairs to a pack that drafts reports. Only the training split is read."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from slicechat.analysis.captioning import look_at
from slicechat.analysis.feature_files import is_feature_file
from slicechat.analysis.pipeline import Analyzer
from slicechat.archive.attributes import read_attributes
from slicechat.archive.lexicon import TERMS, Terms
from slicechat.archive.pairs import Pair
from slicechat.errors import SlicechatError
from slicechat.model.captioner import OPENING, Captioner
from slicechat.model.captioner_config import CaptionerConfig
from slicechat.packs.captioner import Archive, ArchivedCase, save_archive, save_captioner, token_ids
from slicechat.packs.hardware import pick_device
from slicechat.packs.manifest import CaptionerPart, Pack
from slicechat.packs.store import copy_pack
from slicechat.progress import Progress
from slicechat.tables import write_rows
from slicechat.training.bags import Bag, Store, familiarity_of, tile_moments
from slicechat.training.captioner_loss import CaptionerLoss, chances_of
from slicechat.training.captioner_text import (
    TextSize,
    merge_adapters,
    new_text_side,
    pretrained_text_side,
)
from slicechat.training.loop import Schedule, claim, train
from slicechat.training.processes import on_main
from slicechat.training.stain_changes import learn_stains

FOLDER, MOST_TOKENS = "captioner", 1024
PRETRAINED_RATES = {"frozen": 1e-3, "lora": 5e-4, "full": 1e-4}  # at most


@dataclass(frozen=True)
class Size:
    config: CaptionerConfig
    text: TextSize  # from scratch
    rate: float
    decay: float
    caption_weight: float


SMALL_TEXT, LARGE_TEXT = TextSize(96, 4, 2), TextSize(768, 12, 24)
SIZES = {
    ("small", "distance"): Size(CaptionerConfig("distance"), SMALL_TEXT, 2e-3, 0.1, 2),
    ("small", "perceiver"): Size(CaptionerConfig("perceiver"), SMALL_TEXT, 2e-3, 0.1, 2),
    # Grashei et al. 2026
    ("paper", "distance"): Size(
        CaptionerConfig("distance", 768, 12, 6, 2048, 4800), LARGE_TEXT, 5e-5, 0.2, 1
    ),
    # Lucassen et al. 2025
    ("paper", "perceiver"): Size(
        CaptionerConfig("perceiver", 1280, 8, 6, 1280, 100_000, 512, 8), LARGE_TEXT, 1e-4, 1e-6, 2
    ),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    encoder: Literal["perceiver", "distance"] = "distance"
    size: Literal["small", "paper"] = "small"
    text: str | None = None  # a pretrained model; None is from scratch
    tune: Literal["frozen", "lora", "full"] = "lora"
    grade_token: bool = False
    balance: float = 0.5
    augment: Literal["none", "colour", "latent", "both"] = "both"
    steps: int = 1000
    batch: int = 32
    any_stain: bool = False
    keep_reports: bool = True
    terms: Terms = TERMS


def train_captioner(
    pairs: list[Pair],
    base: Pack,
    run: Path,
    name: str,
    recipe: Recipe,
    device_name: str | None,
    progress: Progress,
    notice: Callable[[str], None],
) -> Pack:
    """The pack in `run`/pack is a copy of `base` with a captioner."""
    pairs = [pair for pair in pairs if pair.split == "train"]
    if len({pair.text for pair in pairs}) < 2:
        raise SlicechatError("The split 'train' needs at least two different reports.")
    claim(run, (pairs, base.tile_encoder, recipe), "pairs, models or options")
    device, size = pick_device(device_name), SIZES[recipe.size, recipe.encoder]
    torch.manual_seed(0)
    language, tokenizer = (
        pretrained_text_side(recipe.text, recipe.tune)
        if recipe.text
        else new_text_side([pair.text for pair in pairs], size.text)
    )
    variants, latent = (recipe.augment in (kind, "both") for kind in ("colour", "latent"))
    store = Store(run / "features", Analyzer(base, device_name), variants, latent, recipe.any_stain)
    bags, left_out = on_main(store.fill, pairs, progress)
    on_main(_list_left_out, left_out, run, notice)
    if len({bag.pair.patient for bag in bags}) < 2:
        reason = next(iter(left_out.values()), "")
        raise SlicechatError(f"Training needs usable slides of two patients. {reason}".strip())
    positions = getattr(language.config, "max_position_embeddings", MOST_TOKENS)
    limit = min(MOST_TOKENS, positions - OPENING)
    texts = [torch.tensor(token_ids(tokenizer, bag.pair.text, limit)) for bag in bags]
    if cut := sum(int(ids[-1]) != tokenizer.eos_token_id for ids in texts):
        on_main(notice, f"{cut:,} reports are over {limit:,} tokens; their ends are not learned.")
    classes = [_class_of(bag.pair.text, recipe.terms) for bag in bags]
    if recipe.grade_token and len(set(classes)) < 2:
        raise SlicechatError(
            "No two reports are read as different diagnoses or grades. Give your language's words "
            "with --terms, or leave out --grade-token."
        )
    config = replace(
        size.config,
        max_tokens=min(limit, 2 * max(map(len, texts))),
        classes=tuple(sorted(set(classes))) if recipe.grade_token else (),
    )
    model = Captioner(config, base.tile_encoder.width, language)
    model.tile_mean, model.tile_spread = tile_moments(bags)
    model.to(device).train()
    if recipe.augment != "none" and all(is_feature_file(s) for p in pairs for s in p.slides):
        on_main(notice, "Feature files have no pixels, so their stain is not varied.")
    samples = [slide.changes() for bag in bags for slide in bag.slides if slide.has("after")]
    moments = (model.tile_mean, model.tile_spread)
    stains = learn_stains(samples, *moments, recipe.steps, run, progress) if samples else None
    chances = chances_of(classes, recipe.balance)
    loss = CaptionerLoss(
        model, bags, texts, classes, chances, stains, recipe.batch, size.caption_weight
    )
    rate = min(size.rate, PRETRAINED_RATES[recipe.tune]) if recipe.text else size.rate
    schedule = Schedule(
        "Captioner", recipe.steps, rate, 0.05, decay=size.decay, clip=1.0, checkpoint_every=100
    )
    train(model, loss, schedule, run, progress)
    merge_adapters(model.eval().language)
    pack: Pack = on_main(_write_pack, model, tokenizer, bags, base, run, name, recipe, progress)
    return pack


def _class_of(text: str, terms: Terms) -> str:
    found = read_attributes(text, terms)
    return ", ".join(filter(None, (found.diagnosis, found.grade)))


def _list_left_out(left_out: dict[Path, str], run: Path, notice: Callable[[str], None]) -> None:
    rows = [{"slide": str(path), "reason": reason} for path, reason in left_out.items()]
    write_rows(run / "left-out.csv", ("slide", "reason"), rows)
    if rows:
        notice(f"{len(rows):,} slides are left out; {run / 'left-out.csv'} says why.")


def _write_pack(
    model: Captioner,
    tokenizer: Any,
    bags: list[Bag],
    base: Pack,
    run: Path,
    name: str,
    recipe: Recipe,
    progress: Progress,
) -> Pack:
    pack, cases = copy_pack(base, run / "pack", name), []
    if base.captioner:
        shutil.rmtree(pack.folder / FOLDER)
    archived = bags if recipe.keep_reports else []
    embeddings = np.zeros((len(archived), model.slide_projection.out_features), np.float32)
    for row, bag in enumerate(archived):
        progress("Indexing the archive", row, len(archived))
        embeddings[row] = look_at(model, [slide.unchanged() for slide in bag.slides])[1]
        hashes = [slide.sha256 for slide in bag.slides]
        cases.append(ArchivedCase(bag.pair.case, bag.pair.specimen, bag.pair.text, hashes))
    trained_on = frozenset(slide.sha256 for bag in bags for slide in bag.slides)
    save_captioner(pack.folder / FOLDER, model, tokenizer)
    archive = Archive(trained_on, cases, torch.from_numpy(embeddings), familiarity_of(bags))
    save_archive(pack.folder / FOLDER, archive)
    pack = replace(
        pack,
        description=f"{base.name}, with a captioner trained on {len(bags):,} specimens' reports.",
        licences=pack.licences | ({recipe.text: "Its own"} if recipe.text else {}),
        captioner=CaptionerPart(FOLDER, model.config, len(cases)),
    )
    pack.save()
    return pack
