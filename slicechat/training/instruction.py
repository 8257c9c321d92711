"""Stage 3: the projector and a low-rank adapter learn to answer."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from slicechat.model.generation import LanguageModel
from slicechat.model.prompt import text_positions


def instruction_loss(
    model: LanguageModel, tokens: Tensor, grid: Tensor, conversations: Sequence[Sequence[str]]
) -> Tensor:
    """Mean cross-entropy of the assistant's turns.

    The conversations share one pass over the slide: each attends to it and to itself only.
    """
    prefix, prefix_positions = model.embed_prefix(tokens, grid)
    ids: list[int] = []
    targets: list[int] = []  # places in `ids` that the assistant wrote
    positions, owners = [prefix_positions], [0] * len(prefix)
    for owner, turns in enumerate(conversations, start=1):
        sequence: list[int] = []
        for end in range(1, len(turns), 2):
            request = model.prompt.after_slide(turns[:end])
            sequence = [*request, *model.prompt.encode(turns[end]), model.prompt.stop]
            targets += range(len(ids) + len(request), len(ids) + len(sequence))
        ids += sequence
        owners += [owner] * len(sequence)
        positions.append(text_positions(int(prefix_positions.max()) + 1, len(sequence)))
    owner_of = torch.tensor(owners, device=prefix.device)
    mask = ((owner_of[:, None] == owner_of) | (owner_of == 0)).tril()
    embeddings = torch.cat([prefix, model.decoder.embed(ids)])
    hidden = model.decoder(embeddings, torch.cat(positions), mask=mask)
    logits = model.decoder.lm_head(hidden[len(prefix) - 1 :][targets])
    return F.cross_entropy(logits.float(), torch.tensor(ids, device=prefix.device)[targets])
