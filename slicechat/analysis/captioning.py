"""What a pack's captioner makes of a specimen. Its text is unchecked here."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F

from slicechat.analysis.result import TileFeatures
from slicechat.model.captioner import Captioner, Encoded, padded
from slicechat.packs.captioner import (
    ArchivedCase,
    load_archive,
    load_captioner,
    opening_ids,
    token_ids,
)
from slicechat.packs.hardware import pick_device
from slicechat.packs.manifest import Pack
from slicechat.slides.geometry import Floats
from slicechat.slides.tiles import Tiles

TEXTS_AT_ONCE = 8


@dataclass(frozen=True)
class Description:
    text: str
    embedding: Floats  # of unit length, in the space of `embed_texts`
    attention: list[Floats]  # for each slide, on its tiles; all together sum to 1
    is_complete: bool = True  # False if the text was cut at the limit
    is_familiar: bool = True  # False if the tiles are unlike those of training


class Captioning:
    def __init__(self, pack: Pack, device: str | torch.device | None = None) -> None:
        self.archive = load_archive(pack)
        self.device = pick_device(str(device) if device else None)
        self.model, self.tokenizer = load_captioner(pack, self.device)
        self._lock = threading.Lock()  # the model's layers are hooked to one specimen at a time

    @property
    def trained_on(self) -> frozenset[str]:
        """The content hashes of the training slides."""
        return self.archive.trained_on

    @torch.inference_mode()
    def describe(self, slides: list[TileFeatures]) -> Description:
        encoded, embedding, attention = look_at(self.model, slides)
        end = self.tokenizer.eos_token_id
        with self._lock:
            ids = self.model.write(encoded, opening_ids(self.tokenizer), end)
        text = self.tokenizer.decode(ids, skip_special_tokens=True).strip()
        knows = self.archive.familiarity.knows
        is_familiar = knows(torch.from_numpy(np.concatenate([s.features for s in slides])))
        return Description(text, embedding, attention, ids[-1] == end, is_familiar)

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        limit = self.model.config.max_tokens
        rows = [torch.tensor(token_ids(self.tokenizer, t, limit)).to(self.device) for t in texts]
        batches = (rows[i : i + TEXTS_AT_ONCE] for i in range(0, len(rows), TEXTS_AT_ONCE))
        with self._lock:
            embeddings = [self.model.read(*padded(batch), None)[0] for batch in batches]
        return F.normalize(torch.cat(embeddings)).cpu().numpy()

    def similar(self, embedding: Floats, count: int) -> list[tuple[ArchivedCase, float]]:
        """The archive's specimens whose slides are nearest, each with the cosine."""
        cosines = self.archive.embeddings.numpy() @ embedding
        return [(self.archive.cases[i], float(cosines[i])) for i in np.argsort(-cosines)[:count]]


@torch.inference_mode()
def look_at(
    model: Captioner, slides: Sequence[TileFeatures]
) -> tuple[Encoded, Floats, list[Floats]]:
    """The encoded specimen, its embedding and the attention."""
    features = np.concatenate([slide.features for slide in slides])
    places = places_of([slide.tiles for slide in slides])
    inputs = (torch.from_numpy(array).to(model.tile_mean) for array in (features, places))
    encoded, attention = model.encode_all(*inputs)
    embedding = F.normalize(model.slide_projection(encoded.whole))[0]
    by_slide = attention.cpu().split([len(slide.tiles) for slide in slides])
    return encoded, embedding.cpu().numpy(), [part.numpy() for part in by_slide]


def places_of(slides: Sequence[Tiles]) -> Floats:
    """[tiles, 3]: x and y as shares of the tissue's longer side, and the slide's number."""
    places = []
    for number, tiles in enumerate(slides):
        corners = tiles.corners - tiles.corners.min(axis=0)
        places.append(np.c_[corners / max(1, corners.max()), np.full(len(tiles), number)])
    return np.concatenate(places).astype(np.float32)
