"""A pack's language model, shared by every conversation."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from slicechat.analysis.result import Analysis
from slicechat.packs.manifest import Pack
from slicechat.progress import Progress, silent

if TYPE_CHECKING:
    from slicechat.model.generation import LanguageModel, SlideContext

CACHED_TOKENS = 8192  # over all slides; the most recent one is always kept


class Speaker:
    """Loads the model when first needed, and keeps the KV caches of the latest slides."""

    def __init__(self, pack: Pack, device: str | None = None) -> None:
        self.pack, self.device = pack, device
        self.lock = threading.RLock()
        self._model: LanguageModel | None = None
        self._contexts: OrderedDict[int, SlideContext] = OrderedDict()

    def model(self, progress: Progress = silent) -> "LanguageModel":
        from slicechat.packs.loading import load_language_model

        with self.lock:
            if self._model is None:
                self._model = load_language_model(self.pack, self.device, progress)
            return self._model

    def context(self, analysis: Analysis, progress: Progress = silent) -> "SlideContext":
        import torch

        from slicechat.model.generation import SlideContext
        from slicechat.packs.hardware import announce_prefill

        tokens, grid = analysis.pruning.tokens, analysis.pruning.grid
        key = hash((tokens.tobytes(), grid.tobytes()))
        with self.lock:
            if key not in self._contexts:
                model, contexts = self.model(progress), self._contexts
                while contexts and self._cached_tokens() + len(tokens) > CACHED_TOKENS:
                    contexts.popitem(last=False)
                progress = announce_prefill(model.decoder, len(tokens), progress)
                contexts[key] = SlideContext(
                    model, torch.tensor(tokens), torch.tensor(grid), progress
                )
            self._contexts.move_to_end(key)
            return self._contexts[key]

    def token_ids(
        self, analysis: Analysis, turns: Sequence[str], limit: int, progress: Progress = silent
    ) -> Iterator[int]:
        generated = self.context(analysis, progress).generate(turns, limit)
        for done in range(limit):
            progress("Answering", done, limit)
            # Held for one token only: a reader who stops listening blocks no one.
            with self.lock:
                token = next(generated, None)
            if token is None:
                return
            yield token

    def texts(
        self, analysis: Analysis, turns: Sequence[str], limit: int, progress: Progress = silent
    ) -> Iterator[str]:
        """The reply so far, after each token."""
        ids = []
        for token in self.token_ids(analysis, turns, limit, progress):
            ids.append(token)
            yield self.model().prompt.decode(ids)

    def _cached_tokens(self) -> int:
        return sum(c.prefix_length + len(c.cached_ids) for c in self._contexts.values())
