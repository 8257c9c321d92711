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
    from slicechat.model.heads import QuestionHeads
    from slicechat.packs.writer import Writer

CACHED_TOKENS = 8192  # over all slides; the most recent one is always kept


class Speaker:
    """Loads the model when first needed, and keeps the KV caches of the latest slides."""

    def __init__(self, pack: Pack, device: str | None = None) -> None:
        self.pack, self.device = pack, device
        self.lock = threading.RLock()
        self._model: LanguageModel | None = None
        self._heads: QuestionHeads | None = None
        self._writer: Writer | None = None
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

        tokens, grid = analysis.slide_tokens()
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
        self,
        analysis: Analysis,
        turns: Sequence[str],
        limit: int,
        progress: Progress = silent,
        likely: Sequence[str] = (),
    ) -> Iterator[int]:
        generated = self.context(analysis, progress).generate(turns, limit, likely)
        for done in range(limit):
            progress("Answering", done, limit)
            # Held for one token only: a reader who stops listening blocks no one.
            with self.lock:
                token = next(generated, None)
            if token is None:
                return
            yield token

    def texts(
        self,
        analysis: Analysis,
        turns: Sequence[str],
        limit: int,
        progress: Progress = silent,
        likely: Sequence[str] = (),
    ) -> Iterator[str]:
        """The reply so far, after each token."""
        ids = []
        for token in self.token_ids(analysis, turns, limit, progress, likely):
            ids.append(token)
            yield self.model().prompt.decode(ids)

    def chances(
        self, analysis: Analysis, question: str, letters: str, progress: Progress = silent
    ) -> list[float]:
        """Of each letter as the reply's first token, among these letters."""
        with self.lock:
            context = self.context(analysis, progress)
            if (question, letters) not in context.chances:
                progress("Answering", 0, 1)
                prompt = context.model.prompt
                logits = context.next_logits(prompt.after_slide([question]))
                chosen = logits[[prompt.encode(letter)[0] for letter in letters]]
                context.chances[question, letters] = chosen.float().softmax(dim=0).tolist()
            return context.chances[question, letters]

    def heads(self) -> "QuestionHeads":
        from slicechat.packs.loading import load_heads

        with self.lock:
            self._heads = self._heads or load_heads(self.pack)
            return self._heads

    def report(self, analysis: Analysis, request: str, limit: int, progress: Progress) -> str:
        """A chain in the words of the pack's writer, or else of a diagnostic model. Unchecked."""
        if self.pack.report_writer:
            from slicechat.packs.hardware import pick_device
            from slicechat.packs.writer import load_writer

            with self.lock:
                progress("Wording the report", 0, 1)
                self._writer = self._writer or load_writer(self.pack, pick_device(self.device))
                return self._writer.write(request, limit)
        if self.pack.competence != "diagnosis":
            return ""
        *_, text = "", *self.texts(analysis, [request], limit, progress)
        return text

    def _cached_tokens(self) -> int:
        return sum(c.prefix_length + len(c.cached_ids) for c in self._contexts.values())
