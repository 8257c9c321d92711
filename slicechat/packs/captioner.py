"""A captioner's files in a pack. They hold its text side too, so it never needs a download."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from slicechat.errors import SlicechatError
from slicechat.model.captioner import Captioner
from slicechat.model.familiarity import Familiarity
from slicechat.packs.manifest import Pack
from slicechat.packs.tensors import fill, read_tensors, write_tensors
from slicechat.storage import write_text

WEIGHTS, ARCHIVE, EMBEDDINGS = "model.safetensors", "archive.json", "archive.safetensors"


@dataclass(frozen=True)
class ArchivedCase:
    case: str
    specimen: str
    text: str
    slides: list[str]  # content hashes


@dataclass(frozen=True)
class Archive:
    trained_on: frozenset[str]  # content hashes
    cases: list[ArchivedCase]  # of the training split, or none
    embeddings: torch.Tensor  # [cases, width], of their slides
    familiarity: Familiarity


def opening_ids(tokenizer: Any) -> list[int]:
    """A pretrained model's first position has such large activations that the slide cannot sway
    it, so a second token stands before the text."""
    return [tokenizer.eos_token_id, tokenizer("Report", add_special_tokens=False).input_ids[0]]


def token_ids(tokenizer: Any, text: str, limit: int) -> list[int]:
    """A text that is cut at the limit gets no end marker."""
    ids = tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids
    return [*opening_ids(tokenizer), *[*ids, tokenizer.eos_token_id][:limit]]


def save_captioner(folder: Path, model: Captioner, tokenizer: Any) -> None:
    # Copies, since safetensors refuses tied weights.
    write_tensors(folder / WEIGHTS, {k: v.clone() for k, v in model.state_dict().items()})
    model.language.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def load_captioner(pack: Pack, device: torch.device) -> tuple[Captioner, Any]:
    """With its tokenizer."""
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    folder = _folder(pack)
    assert pack.captioner is not None
    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        config = AutoConfig.from_pretrained(folder, **options)
        tokenizer = AutoTokenizer.from_pretrained(folder, **options)
    except (OSError, ValueError) as error:
        raise _damaged(folder) from error
    language = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    model = Captioner(pack.captioner.config, pack.tile_encoder.width, language)
    fill(model, read_tensors(folder / WEIGHTS), pack.name)
    return model.to(device), tokenizer


def save_archive(folder: Path, archive: Archive) -> None:
    fields = {"trained_on": sorted(archive.trained_on), "cases": list(map(asdict, archive.cases))}
    write_text(folder / ARCHIVE, json.dumps(fields, ensure_ascii=False))
    write_tensors(
        folder / EMBEDDINGS, {"embeddings": archive.embeddings, **vars(archive.familiarity)}
    )


def load_archive(pack: Pack) -> Archive:
    folder = _folder(pack)
    try:
        fields = json.loads((folder / ARCHIVE).read_bytes())
        cases = [ArchivedCase(**case) for case in fields["cases"]]
        tensors = read_tensors(folder / EMBEDDINGS)
        embeddings = tensors.pop("embeddings")
        return Archive(frozenset(fields["trained_on"]), cases, embeddings, Familiarity(**tensors))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder) from error


def _folder(pack: Pack) -> Path:
    if pack.captioner is None:
        raise SlicechatError(
            f"The pack {pack.name} has no captioner. Make one with: slicechat train captioner"
        )
    return pack.folder / pack.captioner.folder


def _damaged(folder: Path) -> SlicechatError:
    return SlicechatError(f"{folder} is incomplete or damaged. Copy the pack again.")
