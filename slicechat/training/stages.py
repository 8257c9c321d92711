"""The paper's three stages, in epochs over a user's slides and texts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from slicechat.analysis.pruning import prune
from slicechat.analysis.result import Analysis
from slicechat.model.encoder import SlideEncoder
from slicechat.model.generation import LanguageModel
from slicechat.model.products import has_fast_bfloat16
from slicechat.packs.base_model import language_part
from slicechat.packs.manifest import Pack
from slicechat.progress import Progress
from slicechat.slides import geometry
from slicechat.slides.scale import Scale
from slicechat.training.autoencoding import MaskedAutoencoder, encoder_inputs
from slicechat.training.contrast import CaptionContrast
from slicechat.training.instruction import instruction_loss
from slicechat.training.loop import train_in_parts
from slicechat.training.manifests import Turns
from slicechat.training.regions import rows_around
from slicechat.training.sizes import Size
from slicechat.training.specimens import Epochs, Specimen


@dataclass(frozen=True)
class Stages:
    specimens: list[Specimen]
    pack: Pack  # the one in the making
    size: Size
    run: Path
    device: torch.device
    progress: Progress

    def autoencode(self, encoder: SlideEncoder) -> None:
        torch.manual_seed(0)
        model = MaskedAutoencoder(encoder.config).to(self.device)
        model.encoder.load_state_dict(encoder.state_dict(), strict=False)  # without the routers
        epochs = Epochs(self.specimens, self.size.epochs[0], self.size.batches[0])
        most = self.size.masked_tiles

        def parts(step: int) -> Iterator[Tensor]:
            for specimen, weight in epochs.weighted(step, lambda s: min(s.tiles, most)):
                features = specimen.read(self.pack)
                centre = int(torch.randint(specimen.tiles, ()))
                square = features[rows_around(features.tiles, centre, most)]
                errors = model(*encoder_inputs(square, self.device))
                yield weight * errors.sum() / max(1, len(errors))

        train_in_parts(model, parts, self.size.schedule(1, epochs.steps), self.run, self.progress)
        encoder.load_state_dict(model.encoder.state_dict(), strict=False)

    def contrast(self, encoder: SlideEncoder, embed_text: Callable[[str], Tensor]) -> None:
        torch.manual_seed(0)
        model = CaptionContrast(encoder, embed_text).to(self.device).train()
        captioned = [specimen for specimen in self.specimens if specimen.texts.captions]
        epochs = Epochs(captioned, self.size.epochs[1], self.size.batches[1])

        def vectors_of(features: Tensor, grid: Tensor) -> Tensor:
            return model.vectors(encoder(features, grid))

        def parts(step: int) -> list[Tensor]:
            own, random = epochs.own(step), np.random.default_rng(step)
            # Encoded again for the gradient: a batch of whole slides would not fit in memory.
            inputs = (encoder_inputs(specimen.read(self.pack), self.device) for specimen in own)
            vectors = [checkpoint(vectors_of, *pair, use_reentrant=False) for pair in inputs]
            captions = [s.texts.captions[random.integers(len(s.texts.captions))] for s in own]
            return [model.matching(vectors, captions)]

        train_in_parts(model, parts, self.size.schedule(2, epochs.steps), self.run, self.progress)

    def instruct(self, encoder: SlideEncoder, model: LanguageModel, request: str) -> None:
        """A specimen without conversations answers `request` with its captions."""
        examples: list[tuple[Specimen, Turns]] = [
            (specimen, turns)
            for specimen in self.specimens
            for turns in specimen.texts.conversations
            or [(request, caption) for caption in specimen.texts.captions]
        ]
        epochs = Epochs(examples, self.size.epochs[2], self.size.batches[2])

        def answer_tokens(example: tuple[Specimen, Turns]) -> int:
            return sum(len(model.prompt.encode(answer)) + 1 for answer in example[1][1::2])

        def parts(step: int) -> Iterator[Tensor]:
            for (specimen, turns), weight in epochs.weighted(step, answer_tokens):
                tokens, grid = self._slide_tokens(encoder, specimen)
                with torch.autocast(
                    self.device.type, torch.bfloat16, has_fast_bfloat16(self.device)
                ):
                    loss = instruction_loss(model, tokens, grid, [turns])
                yield weight * loss

        trained = nn.ModuleList([model.projector, model.decoder])
        train_in_parts(trained, parts, self.size.schedule(3, epochs.steps), self.run, self.progress)

    def _slide_tokens(self, encoder: SlideEncoder, specimen: Specimen) -> tuple[Tensor, Tensor]:
        """As the app will show them to the language model."""
        features, room = specimen.read(self.pack), language_part(self.pack).max_slide_tokens - 2
        keep = min(encoder.config.keep, room / specimen.tiles)
        pruning = prune(encoder, features, self.pack.slide_encoder.grid_rule, keep)
        size, scale = geometry.Size(1, 1), Scale(None, "training")
        analysis = Analysis(self.run, "", self.pack, size, scale, None, features, pruning)
        tokens, grid = map(torch.tensor, analysis.slide_tokens())
        return tokens, grid
