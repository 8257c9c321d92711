"""Before the paper's stages: a small tile encoder learns tissue labels and imitates DINOv2."""

from collections import Counter

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_linear_bn_eval

from slicechat.model.products import has_fast_bfloat16
from slicechat.model.resnet import ResNetTrunk, normalize
from slicechat.packs.base_model import hub_file
from slicechat.packs.tensors import read_tensors
from slicechat.progress import Progress
from slicechat.slides.geometry import Pixels
from slicechat.tissues import LABELS
from slicechat.training import augmentation
from slicechat.training.labelled_tiles import TILING, Example

TRUNK_REPOSITORY, TEACHER_REPOSITORY = "timm/resnet18.a1_in1k", "facebook/dinov2-small"
TEACHER_BLOCKS = 8  # of 12; its later blocks tell tissues apart less well
TEACHER_WIDTH = 64
BATCH = 64
# How often each label is drawn, whatever its count.
LABEL_SHARES = {
    **{"glandular": 21, "squamous": 7, "epithelium": 10, "stroma": 24, "fat": 7},
    **{"lymphoid": 12, "blood": 3, "mucin": 4, "necrosis": 4, "other": 11},
}


class TileTuning(nn.Module):
    def __init__(self, examples: list[Example], targets: Tensor, width: int) -> None:
        super().__init__()
        self.examples, self.targets, self.chances = examples, targets, _chances(examples)
        self.trunk = ResNetTrunk(width)
        pretrained = read_tensors(hub_file(TRUNK_REPOSITORY, "model.safetensors"))
        self.trunk.load_state_dict(pretrained, strict=False)
        self.trunk.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.norm = nn.BatchNorm1d(width, affine=False)
        self.head, self.imitation = nn.Linear(width, len(LABELS)), nn.Linear(width, TEACHER_WIDTH)

    def loss(self, random: np.random.Generator) -> Tensor:
        device = self.head.weight.device
        rows, tiles = self._draw(BATCH, random)
        with torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device)):
            features = self.trunk(tiles.to(device))
        features = self.norm(features.float())
        labels = torch.tensor([LABELS.index(self.examples[row].label) for row in rows])
        naming = F.cross_entropy(self.head(features), labels.to(device), label_smoothing=0.05)
        return naming + F.mse_loss(self.imitation(features), self.targets[rows].to(device))

    def finish(self) -> tuple[ResNetTrunk, nn.Linear]:
        """The tile encoder and the tissue head, on the CPU, in the precision that a pack stores."""
        self.cpu().eval().requires_grad_(False)
        self.norm.weight = nn.Parameter(torch.ones(self.norm.num_features))
        self.norm.bias = nn.Parameter(torch.zeros(self.norm.num_features))
        self.trunk.projection = fuse_linear_bn_eval(self.trunk.projection, self.norm)
        self.trunk.half().float()
        self.trunk.calibrate(self._draw(4 * BATCH, np.random.default_rng(0))[1])
        return self.trunk, self.head

    def _draw(self, count: int, random: np.random.Generator) -> tuple[list[int], Tensor]:
        rows = random.choice(len(self.examples), count, p=self.chances).tolist()
        return rows, torch.from_numpy(np.stack([_vary(self.examples[row], random) for row in rows]))


@torch.no_grad()
def teacher_targets(examples: list[Example], device: torch.device, progress: Progress) -> Tensor:
    """The teacher's principal components for the unchanged tiles, half whitened."""
    from transformers import AutoModel

    teacher = AutoModel.from_pretrained(TEACHER_REPOSITORY).eval().to(device)
    del teacher.encoder.layer[TEACHER_BLOCKS:]
    pooled = []
    for start in range(0, len(examples), 16):
        progress("Asking the teacher", start, len(examples))
        tiles = torch.tensor(np.stack([e.tile for e in examples[start : start + 16]])).to(device)
        with torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device)):
            tokens = teacher(normalize(tiles)).last_hidden_state.float()
        pooled.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1).cpu())
    features = F.batch_norm(torch.cat(pooled), None, None, training=True).double()
    variances, directions = (t[..., -TEACHER_WIDTH:] for t in torch.linalg.eigh(features.T.cov()))
    targets: Tensor = features @ directions / variances.clamp(min=1e-3) ** 0.25
    return (targets / targets.std()).float()


def _chances(examples: list[Example]) -> np.typing.NDArray[np.float64]:
    alike = Counter((example.label, example.source) for example in examples)
    weights = np.array([alike[e.label, e.source] ** -0.5 / (1 + e.is_public) for e in examples])
    labels = np.array([example.label for example in examples])
    for label in np.unique(labels):
        weights[labels == label] *= LABEL_SHARES[label] / weights[labels == label].sum()
    return np.asarray(weights / weights.sum())


def _vary(example: Example, random: np.random.Generator) -> Pixels:
    tile = augmentation.crop(example.context, TILING.pixels, random)
    if random.random() < 0.1 and tile.mean() < 200:
        tile = augmentation.cut_edge(tile, random)
    if random.random() < 0.9:
        tile = augmentation.recolour(tile, random)
    return augmentation.rescan(tile, random)
