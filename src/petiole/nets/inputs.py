"""The network's input: a hierarchy as tensors, and the local shape around each of its points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from petiole.geometry.hierarchy import Hierarchy, build_hierarchy
from petiole.models.spec import ModelSpec

SHAPE_CHANNELS = 46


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
    offsets = torch.cat(
        [xyz[index] - xyz[:, None] for xyz, index in zip(positions, neighbours, strict=True)]
    ).permute(2, 1, 0)
    offsets = offsets.contiguous()
    shapes = torch.cat([_moments(offsets), _moments(offsets[:, : offsets.shape[1] // 2])])
    return shapes.T.split([len(xyz) for xyz in positions])


def _moments(offsets: Tensor) -> Tensor:
    """(23, M) description of (3, K, M) offsets, without an eigendecomposition.

    The covariance's adjugate, scaled to unit trace, is the projector onto the normal of a flat patch.
    """
    mean = offsets.mean(dim=1)
    spread = offsets - mean[:, None]
    covariance = (spread[:, None] * spread[None]).mean(dim=2)
    trace = covariance.diagonal().sum(dim=-1) + 1e-3
    covariance, mean = covariance / trace, mean / trace.sqrt()
    adjugate = torch.linalg.cross(covariance.roll(-1, 0), covariance.roll(-2, 0), dim=1)
    flatness = adjugate.diagonal().sum(dim=-1).clamp(min=0) + 1e-4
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


def _upper(matrix: Tensor) -> Tensor:
    """(6, M) distinct entries of (3, 3, M) symmetric matrices of unit trace, centred and scaled."""
    return 3 * torch.cat([matrix.diagonal().T - 1 / 3, matrix[0, 1:], matrix[1, 2:]])
