"""A PointNeXt-style network (Qian et al. 2022) of gathers, matrix products and maxima."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from petiole.models.spec import ModelSpec
from petiole.nets.gathers import interpolate, neighbour_max
from petiole.nets.inputs import SHAPE_CHANNELS, Pyramid, local_shapes

_ORGAN_UNIT = 8.0  # Voxels in one unit of a head's offset: about a typical organ's radius,
_PLANT_UNIT = 16.0  # and a plant's.
_EMBEDDING = 16
_PLANT_WIDTH = 64


@dataclass(frozen=True, eq=False)
class Votes:
    """What each of N voxels says about the instance that it lies on. Lengths are in voxels.

    Attributes:
        offset: (N, 3) from the voxel to the centroid of its organ, or to the foot of its plant.
        log_radius: (N,) of the instance's root mean square radius.
        embedding: (N, 16), alike within an instance. It compares only within one crop.
    """

    offset: Tensor
    log_radius: Tensor
    embedding: Tensor

    @classmethod
    def of(cls, offset: Tensor, radius: Tensor, embedding: Tensor, unit: float) -> "Votes":
        return cls(offset * unit, radius[:, 0].clamp(-4, 4) + 2, embedding)

    def link_table(self, xyz: Tensor) -> Tensor:
        """(N, 23): all that a `Linker` needs to know of the voxels at (N, 3) `xyz`."""
        votes, log_radius = (xyz + self.offset).detach(), self.log_radius.detach()
        return torch.cat([self.embedding, xyz, votes, log_radius[:, None]], dim=1)


@dataclass(frozen=True, eq=False)
class Outputs:
    """What the network says about each of N voxels.

    Attributes:
        logits: (N, classes).
        organ: Its votes for its leaf or fruit.
        log_size: (N,) of the geometric mean of that organ's spreads along and across, which follows its area.
        up: (N, 3), of length near 1 where the network is sure.
        features: The decoder's (M, width) features at each level, from fine to coarse.
        plant: Its votes for its plant, if the network was taught plants.
        tree: (N,) logits that it lies on a tree, likewise.
    """

    logits: Tensor
    organ: Votes
    log_size: Tensor
    up: Tensor
    features: list[Tensor]
    plant: Votes | None = None
    tree: Tensor | None = None


class PointNeXt(nn.Module):
    """A stem, set-abstraction stages of InvResMLP blocks, a feature-propagation decoder, and heads."""

    def __init__(self, spec: ModelSpec, dropout: float = 0.0) -> None:
        super().__init__()
        architecture, widths = spec.architecture, spec.architecture.widths

        def stages(depths: tuple[int, ...]) -> nn.ModuleList:
            return nn.ModuleList(
                Stage(width, depth, dropout) for width, depth in zip(widths, depths, strict=False)
            )

        self.stems = nn.ModuleList(_mlp(SHAPE_CHANNELS, 64, width) for width in widths)
        self.abstractions = nn.ModuleList(Grouping(fine, coarse) for fine, coarse in pairwise(widths))
        self.encoder = stages(architecture.blocks)
        self.propagations = nn.ModuleList(nn.Linear(coarse, fine) for fine, coarse in pairwise(widths))
        self.decoder = stages(architecture.decoder_blocks)
        self.head_sizes = [len(spec.network_classes), 3, 1, 1, 3, _EMBEDDING]
        self.head = _mlp(widths[0], 2 * widths[0], sum(self.head_sizes))
        self.linker = Linker()
        self.colour = ColourStem(widths[0]) if "rgb" in spec.channels else None
        self.plants = PlantHead(widths[0], widths[1]) if "plants" in spec.taught else None

    def forward(self, pyramid: Pyramid, colours: Tensor | None = None) -> Outputs:
        """`colours` are (N, 3) red, green and blue from 0 to 1. Black stands for no colour."""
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
            elif self.colour is not None and colours is not None:
                x = x + self.colour(colours)
            features.append(self.encoder[level](x, xyz, neighbours))
        for level in reversed(range(len(self.decoder))):
            above = self.propagations[level](features[level + 1]).float()
            x = features[level] + interpolate(above, pyramid.parents[level], pyramid.weights[level])
            features[level] = self.decoder[level](x, positions[level], pyramid.neighbours[level])
        logits, offset, radius, size, up, embedding = self.head(features[0]).float().split(self.head_sizes, 1)
        organ = Votes.of(offset, radius, embedding, _ORGAN_UNIT)
        plant, tree = (None, None) if self.plants is None else self.plants(features, pyramid)
        return Outputs(logits, organ, size[:, 0] + 2, up, features, plant, tree)


class ColourStem(nn.Module):
    """Features of brightness and hue. They are zero for black, so no colour is the same as no input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = _mlp(4, 16, width)

    def forward(self, colours: Tensor) -> Tensor:
        brightness = colours.sum(dim=1, keepdim=True)
        # The hue of a dark point is mostly noise, so it is drawn towards grey.
        hue = 8 * (colours - brightness / 3) / (brightness + 0.1)
        return self.mlp(torch.cat([brightness - 1.2, hue], dim=1)).float() * (brightness > 0)


class PlantHead(nn.Module):
    """Votes for each voxel's plant. The two finest levels feed it, as the finest is busy with organs."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.fine, self.coarse = nn.Linear(fine, _PLANT_WIDTH), nn.Linear(coarse, _PLANT_WIDTH)
        self.sizes = [3, 1, _EMBEDDING, 1]
        self.output = nn.Sequential(_GELU(), nn.Linear(_PLANT_WIDTH, sum(self.sizes)))
        self.linker = Linker()

    def forward(self, features: list[Tensor], pyramid: Pyramid) -> tuple[Votes, Tensor]:
        above = interpolate(self.coarse(features[1]).float(), pyramid.parents[0], pyramid.weights[0])
        output = self.output(self.fine(features[0]) + above).float()
        offset, radius, embedding, tree = output.split(self.sizes, 1)
        return Votes.of(offset, radius, embedding, _PLANT_UNIT), tree[:, 0]


class Linker(nn.Sequential):
    """(P,) logits that the two voxels of each of (P, 2) pairs of a link table lie on the same instance."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(_EMBEDDING + 5, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, table: Tensor, pairs: Tensor) -> Tensor:  # type: ignore[override]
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
        return super().forward(torch.cat(cues).T)[:, 0].float()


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
