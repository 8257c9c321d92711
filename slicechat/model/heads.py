"""Multiple-instance heads with gated attention (Ilse et al. 2018), one for each question."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Floats = NDArray[np.float32]

HIDDEN, GATE = 128, 64


class QuestionHeads(nn.Module):
    def __init__(self, width: int, answers: dict[str, list[str]]) -> None:
        super().__init__()
        self.names = list(answers)
        self.embed = nn.Sequential(nn.Linear(width, HIDDEN), nn.ReLU(), nn.Dropout(0.25))
        self.content, self.gate = nn.Linear(HIDDEN, GATE), nn.Linear(HIDDEN, GATE)
        self.attention = nn.Linear(GATE, len(answers))
        self.classifiers = nn.ModuleList(nn.Linear(HIDDEN, len(a)) for a in answers.values())

    def forward(self, bag: Tensor, names: list[str]) -> tuple[list[Tensor], Tensor]:
        """Each named head's logits, and its attention [names, tiles]."""
        heads, tiles = [self.names.index(name) for name in names], self.embed(bag)
        scores = self.attention(self.content(tiles).tanh() * self.gate(tiles).sigmoid())
        attention = scores.T[heads].softmax(dim=1)
        pooled = attention @ tiles
        return [self.classifiers[head](pooled[row]) for row, head in enumerate(heads)], attention

    @torch.inference_mode()
    def judge(self, name: str, bag: Floats) -> tuple[Floats, Floats]:
        """The chance of each answer, and the attention on each tile."""
        (logits,), attention = self(torch.tensor(bag), [name])
        return logits.softmax(dim=0).numpy(), attention[0].numpy()
