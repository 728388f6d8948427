"""A PointNeXt-style network (Qian et al. 2022) of gathers, matrix products and maxima."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from petiole.models.spec import Architecture
from petiole.nets.gathers import interpolate, neighbour_max
from petiole.nets.inputs import SHAPE_CHANNELS, Pyramid, local_shapes

_OFFSET_UNIT = 8.0
_EMBEDDING = 16


@dataclass(frozen=True, eq=False)
class Outputs:
    """What the network says about each of N voxels. Lengths are in voxels.

    Attributes:
        logits: (N, classes).
        offset: (N, 3) from the voxel to the centroid of its leaf or fruit.
        log_radius: (N,) of that organ's root mean square radius.
        log_size: (N,) of the geometric mean of its spreads along and across, which follows its area.
        up: (N, 3), of length near 1 where the network is sure.
        embedding: (N, 16), alike within an organ. It compares only within one crop.
        features: The decoder's (M, width) features at each level, from fine to coarse.
    """

    logits: Tensor
    offset: Tensor
    log_radius: Tensor
    log_size: Tensor
    up: Tensor
    embedding: Tensor
    features: list[Tensor]

    def link_table(self, xyz: Tensor) -> Tensor:
        """(N, 23): all that `PointNeXt.link` needs to know of the voxels at (N, 3) `xyz`."""
        votes, log_radius = (xyz + self.offset).detach(), self.log_radius.detach()
        return torch.cat([self.embedding, xyz, votes, log_radius[:, None]], dim=1)


class PointNeXt(nn.Module):
    """A stem, set-abstraction stages of InvResMLP blocks, a feature-propagation decoder, and heads."""

    def __init__(self, architecture: Architecture, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        widths = architecture.widths

        def stages(depths: tuple[int, ...]) -> nn.ModuleList:
            return nn.ModuleList(
                Stage(width, depth, dropout) for width, depth in zip(widths, depths, strict=False)
            )

        self.stems = nn.ModuleList(_mlp(SHAPE_CHANNELS, 64, width) for width in widths)
        self.abstractions = nn.ModuleList(Grouping(fine, coarse) for fine, coarse in pairwise(widths))
        self.encoder = stages(architecture.blocks)
        self.propagations = nn.ModuleList(nn.Linear(coarse, fine) for fine, coarse in pairwise(widths))
        self.decoder = stages(architecture.decoder_blocks)
        self.head_sizes = [classes, 3, 1, 1, 3, _EMBEDDING]
        self.head = _mlp(widths[0], 2 * widths[0], sum(self.head_sizes))
        self.linker = nn.Sequential(nn.Linear(_EMBEDDING + 5, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, pyramid: Pyramid) -> Outputs:
        positions = [xyz / 2**level for level, xyz in enumerate(pyramid.xyz)]
        with torch.autocast(positions[0].device.type, enabled=False):
            shapes = local_shapes(positions, pyramid.neighbours)
        features: list[Tensor] = []
        for level, (xyz, neighbours) in enumerate(zip(positions, pyramid.neighbours, strict=True)):
            x = self.stems[level](shapes[level]).float()
            if level:
                below = level - 1
                x = x + self.abstractions[below](
                    features[-1], positions[below] / 2, pyramid.pooled[below], xyz
                )
            features.append(self.encoder[level](x, xyz, neighbours))
        for level in reversed(range(len(self.decoder))):
            above = self.propagations[level](features[level + 1]).float()
            x = features[level] + interpolate(above, pyramid.parents[level], pyramid.weights[level])
            features[level] = self.decoder[level](x, positions[level], pyramid.neighbours[level])
        logits, offset, radius, size, up, embedding = self.head(features[0]).float().split(self.head_sizes, 1)
        log_radius, log_size = radius[:, 0].clamp(-4, 4) + 2, size[:, 0] + 2
        return Outputs(logits, offset * _OFFSET_UNIT, log_radius, log_size, up, embedding, features)

    def link(self, table: Tensor, pairs: Tensor) -> Tensor:
        """(P,) logits that the two voxels of each of (P, 2) pairs lie on the same organ."""
        first, second = table.index_select(0, pairs[:, 0]), table.index_select(0, pairs[:, 1])
        differences = (first - second).T.contiguous()  # Short rows are slow to compute with.
        embedding, apart, votes_apart, radii_apart = differences.split([_EMBEDDING, 3, 3, 1])
        scale = torch.minimum(first[:, -1], second[:, -1])[None]
        log_apart, log_votes_apart = (
            (((d * d).sum(dim=0, keepdim=True) + 1e-12).sqrt() + 0.3).log() for d in (apart, votes_apart)
        )
        cues = [
            embedding.abs(),
            log_apart,
            log_votes_apart,
            log_votes_apart - scale,
            radii_apart.abs(),
            scale,
        ]
        return self.linker(torch.cat(cues).T)[:, 0].float()


class Grouping(nn.Module):
    """The maximum over neighbours j of ``W f_j + U (p_j - p_i)``.

    That is PointNeXt's grouping layer. Being linear, it is applied to each point before the gather,
    not to each of the point's many copies after it.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.features = nn.Linear(inputs, outputs, bias=False)
        self.position = nn.Parameter(0.1 * torch.randn(3, outputs))

    def forward(self, x: Tensor, xyz: Tensor, neighbours: Tensor, centres: Tensor) -> Tensor:
        x = self.features(x)
        with torch.autocast(x.device.type, enabled=False):  # Differences of positions need float32.
            pooled = neighbour_max(torch.addmm(x.float(), xyz, self.position), neighbours)
            return torch.addmm(pooled, centres, self.position, alpha=-1)


class InvResMLP(nn.Module):
    """Residual grouping, then a residual inverted bottleneck."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.grouping_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.grouping = Grouping(width, width)
        self.gain = nn.Parameter(torch.full((width,), 0.5))
        self.mlp = _mlp(width, 2 * width, width)
        self.drop = nn.Dropout(dropout)

    def forward(self, x: Tensor, xyz: Tensor, neighbours: Tensor) -> Tensor:
        x = torch.addcmul(x, self.gain, self.grouping(self.grouping_norm(x), xyz, neighbours, xyz))
        return x + self.drop(self.mlp(self.mlp_norm(x)))


class Stage(nn.Module):
    """The blocks of one level."""

    def __init__(self, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(InvResMLP(width, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, xyz: Tensor, neighbours: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, xyz, neighbours)
        return self.norm(x)


class _GELU(nn.GELU):
    """Keeps float32 away from oneDNN, which takes only contiguous tensors.

    oneDNN keeps a kernel for each shape that it meets. Every crop has new shapes, and their kernels so
    scatter the heap that a process grows by gigabytes over a plot.
    """

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.T).T if input.dtype == torch.float32 else super().forward(input)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), _GELU(), nn.Linear(hidden, outputs))
