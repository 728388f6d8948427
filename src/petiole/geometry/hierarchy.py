"""The neighbour hierarchy that stands in for PointNeXt's sampling and ball-query kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.neighbours import CellSearch
from petiole.geometry.voxels import Voxels, voxelise
from petiole.runtime.threads import thread_count

_POOLED = 8  # Twice the points of a usual cell. Every package was trained with it,
_INTERPOLATED = 3  # and with PointNet++'s three parents.


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Levels of points from fine to coarse, as NumPy's arrays or torch's tensors.

    Attributes:
        xyz: For each level, its (M, 3) points in voxels.
        neighbours: Their (M, K) neighbours, nearest first and starting with the point itself.
        pooled: For each step from F fine points to C coarse ones, the (C, 8) that each of those summarises.
        parents: (F, 3) coarse points that each fine point is interpolated from.
        weights: (F, 3) their shares.
    """

    xyz: list[Any]
    neighbours: list[Any]
    pooled: list[Any]
    parents: list[Any]
    weights: list[Any]

    def map(self, change: Callable[[Any], Any]) -> "Hierarchy":
        """A copy with `change` applied to every array."""
        return Hierarchy(*([change(array) for array in arrays] for arrays in vars(self).values()))


def build_hierarchy(
    xyz: np.ndarray, depth: int, neighbours: int, radius: float, cell: float = 1.0
) -> Hierarchy:
    """The hierarchy over (N, 3) points in voxels. Neighbours lie within `radius` cells of their level."""
    points, reach = np.ascontiguousarray(xyz, np.float32), radius * cell
    if depth == 1:
        distance, index = quick_tree(xyz).query(xyz, neighbours, distance_upper_bound=reach)
        return Hierarchy([points], [_within(distance, index, reach)], [], [], [])
    grid, coarse_cell = _coarsen(xyz, cell)
    above = build_hierarchy(grid.centres, depth - 1, neighbours, radius, coarse_cell)
    coarse, around, cells = above.xyz[0], above.neighbours[0], grid.inverse

    fine = CellSearch.among_points(points, cells, coarse, around)
    nearest = _within(*fine.query(points, cells, neighbours, reach), reach)
    pooling_reach = 2 * coarse_cell
    pooled = _within(*fine.query(coarse, np.arange(len(grid)), _POOLED, pooling_reach), pooling_reach)
    parents = CellSearch.among_centres(coarse, around).query(points, cells, _INTERPOLATED)
    finest = points, nearest, pooled, *_interpolation(*parents, len(grid))
    return Hierarchy(*([own, *rest] for own, rest in zip(finest, vars(above).values(), strict=True)))


def blend(tree: KDTree, values: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(Q, C) values at the queries, from the (M, C) `values` of the nearest points. Lengths are in voxels."""
    distance, nearest = tree.query(queries, _INTERPOLATED, workers=thread_count())
    index, weights = _interpolation(distance, nearest, tree.n)
    return np.asarray(np.einsum("nkc,nk->nc", values[index], weights))


def concatenate(hierarchies: list[Hierarchy]) -> Hierarchy:
    """Several hierarchies as one, with no neighbours between them."""
    sizes = np.array([[len(xyz) for xyz in hierarchy.xyz] for hierarchy in hierarchies], np.int32)
    starts = np.cumsum(sizes, axis=0, dtype=np.int32) - sizes

    def joined(name: str, shifts: np.ndarray | None = None) -> list[np.ndarray]:
        """Each level's arrays as one, with those of a hierarchy raised by its (H, levels) shifts."""
        levels = enumerate(zip(*(getattr(hierarchy, name) for hierarchy in hierarchies), strict=True))
        return [
            np.concatenate(own if shifts is None else list(map(np.add, own, shifts[:, level])))
            for level, own in levels
        ]

    rows = joined("neighbours", starts), joined("pooled", starts), joined("parents", starts[:, 1:])
    return Hierarchy(joined("xyz"), *rows, joined("weights"))


def quick_tree(xyz: np.ndarray) -> KDTree:
    """A tree that is built in half the usual time, and searched as quickly."""
    return KDTree(xyz, leafsize=16, balanced_tree=False)


def _within(distance: np.ndarray, rows: np.ndarray, radius: float) -> np.ndarray:
    """(Q, K) rows of neighbours. The nearest, which must lie within `radius`, stands in for those beyond."""
    return np.where(distance < radius, rows, rows[:, :1]).astype(np.int32, copy=False)


def _interpolation(distance: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The (Q, 3) nearest of `count` points, and their inverse-square weights. Missing ones weigh 0."""
    weights = 1 / (distance**2 + 1e-3)
    weights /= np.einsum("nk->n", weights)[:, None]
    return np.minimum(rows, count - 1).astype(np.int32), weights.astype(np.float32)


def _coarsen(xyz: np.ndarray, cell: float) -> tuple[Voxels, float]:
    """A grid grown until at most a quarter of the points remain, and its cell."""
    target = max(len(xyz) / 4, 8)  # Eight cells meet at the origin, however large they are.
    cell *= 2
    while len(voxels := voxelise(xyz, cell)) > target:
        cell *= 1.04 * np.sqrt(len(voxels) / target)
    return voxels, cell
