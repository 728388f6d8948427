"""The classifier that ``fit`` trains on a frozen encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from petiole.nets.gathers import interpolate
from petiole.nets.inputs import Pyramid
from petiole.nets.pointnext import Outputs

LEVELS = 3


def point_features(pyramid: Pyramid, outputs: Outputs) -> Tensor:
    """(M, C) input of the head: the `LEVELS` finer decoder levels of a network, then its logits.

    The coarser levels describe the whole plant, and a head that sees them learns its few plants by heart.
    """
    *finer, x = outputs.features[:LEVELS]
    for level in reversed(range(len(finer))):
        above = interpolate(x, pyramid.parents[level], pyramid.weights[level])
        x = torch.cat([finer[level], above], dim=1)
    return torch.cat([x, outputs.logits], dim=1)


class FewShotHead(nn.Module):
    """Two layers from (N, C) features to (N, K) logits, after standardising by the training features.

    They correct a fixed (C, K) linear `prior`: what the encoder knows of the classes already.
    """

    prior: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, features: int, classes: int, hidden: int = 256, dropout: float = 0.3) -> None:
        super().__init__()
        self.register_buffer("prior", torch.zeros(features, classes))
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.hidden = nn.Linear(features, hidden)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, classes)

    def standardise(self, features: Tensor) -> None:
        """Take the mean and spread from (N, C) features. One that hardly varies is not blown up."""
        spread, self.mean = torch.std_mean(features[:: len(features) // 10_000 + 1], dim=0, correction=0)
        self.spread = spread + 0.1 * spread.mean() + 1e-6

    def forward(self, features: Tensor) -> Tensor:
        weight = self.hidden.weight / self.spread  # Far cheaper than standardising every row.
        hidden = functional.linear(features, weight, self.hidden.bias - weight @ self.mean)
        return self.output(self.dropout(hidden.relu())) + features @ self.prior
