"""The network's input: a hierarchy as tensors, and the local shape around each of its points."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, product

import numpy as np
import torch
from torch import Tensor

from petiole.geometry.hierarchy import Hierarchy, build_hierarchy
from petiole.models.spec import ModelSpec

SHAPE_CHANNELS = 46
_ENTRIES = list(product(range(3), repeat=2))


@dataclass(frozen=True, eq=False)
class Pyramid:
    """A `Hierarchy` as tensors, with one entry for each level or step. `xyz` is in voxels."""

    xyz: list[Tensor]
    neighbours: list[Tensor]
    pooled: list[Tensor]
    parents: list[Tensor]
    weights: list[Tensor]

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> "Pyramid":
        return cls(
            [torch.from_numpy(level.xyz) for level in hierarchy.levels],
            [torch.from_numpy(level.neighbours) for level in hierarchy.levels],
            [torch.from_numpy(step.pooled) for step in hierarchy.steps],
            [torch.from_numpy(step.parents) for step in hierarchy.steps],
            [torch.from_numpy(step.weights) for step in hierarchy.steps],
        )

    def map(self, change: Callable[[Tensor], Tensor]) -> "Pyramid":
        """A copy with `change` applied to every tensor."""
        return Pyramid(*([change(tensor) for tensor in tensors] for tensors in vars(self).values()))


def crop_hierarchy(xyz: np.ndarray, spec: ModelSpec) -> Hierarchy:
    """What the network sees of a crop of (N, 3) points in voxels, in training and in inference alike."""
    depth, geometry = len(spec.architecture.widths), spec.geometry
    return build_hierarchy(xyz - xyz.mean(axis=0), depth, geometry.neighbours, geometry.radius)


def local_shapes(positions: list[Tensor], neighbours: list[Tensor]) -> tuple[Tensor, ...]:
    """(M, SHAPE_CHANNELS) for each level: moments of each point's neighbours, and of their nearer half."""
    sizes, xyz = [len(level) for level in positions], torch.cat(positions)
    starts = accumulate(sizes, initial=0)
    index = torch.cat([table.T + start for table, start in zip(neighbours, starts, strict=False)], dim=1)
    count, rows = index.shape
    offsets = [axis.index_select(0, index.flatten()).view_as(index) - axis for axis in xyz.T.contiguous()]
    ranks = torch.arange(count, device=xyz.device)
    shares = torch.stack([(ranks < nearest) / nearest for nearest in (count, count // 2)])
    mean = torch.stack([shares @ offset for offset in offsets])
    products = {(i, j): shares @ (offsets[i] * offsets[j]) for i, j in _ENTRIES if i <= j}
    second = torch.stack([products[min(i, j), max(i, j)] for i, j in _ENTRIES])
    covariance = second.view(3, 3, 2, rows) - mean[:, None] * mean
    halves = _moments(mean.flatten(1), covariance.flatten(2)).split(rows, dim=1)
    return torch.cat(halves).T.split(sizes)


def _moments(mean: Tensor, covariance: Tensor) -> Tensor:
    """(23, M) description of (3, M) mean offsets and (3, 3, M) covariances, without an eigendecomposition.

    The covariance's adjugate, scaled to unit trace, is the projector onto the normal of a flat patch.
    """
    trace = _trace(covariance) + 1e-3
    covariance, mean = covariance / trace, mean / trace.sqrt()
    c = covariance
    minors = [c[i - 2, j - 2] * c[i - 1, j - 1] - c[i - 2, j - 1] * c[i - 1, j - 2] for i, j in _ENTRIES]
    adjugate = torch.stack(minors).view_as(covariance)
    flatness = _trace(adjugate).clamp(min=0) + 1e-4
    volume = (adjugate[0] * covariance[0]).sum(dim=0).clamp(min=0)
    normal = adjugate / flatness
    bulge = (normal * mean).sum(dim=1)
    scalars = [
        0.5 * trace.log() - 0.7,
        6 * flatness.sqrt() - 2.5,
        6 * (volume / flatness).sqrt() - 1,
        2 * mean.square().sum(dim=0).sqrt() - 0.5,
        4 * (bulge * mean).sum(dim=0).abs().sqrt() - 0.5,
    ]
    return torch.cat([2 * mean, 4 * bulge, _upper(covariance), _upper(normal), torch.stack(scalars)])


def _trace(matrix: Tensor) -> Tensor:
    return matrix[0, 0] + matrix[1, 1] + matrix[2, 2]


def _upper(matrix: Tensor) -> Tensor:
    """(6, M) distinct entries of (3, 3, M) symmetric matrices of unit trace, centred and scaled."""
    return 3 * torch.cat([matrix.diagonal().T - 1 / 3, matrix[0, 1:], matrix[1, 2:]])
