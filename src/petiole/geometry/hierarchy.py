"""The neighbour hierarchy that stands in for PointNeXt's sampling and ball-query kernels."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.voxels import voxelise
from petiole.runtime.threads import thread_count

_POOLED = 8
_INTERPOLATED = 3


@dataclass(frozen=True, eq=False)
class Level:
    """M points with their (M, K) neighbours, nearest first and starting with the point itself."""

    xyz: np.ndarray
    neighbours: np.ndarray


@dataclass(frozen=True, eq=False)
class Step:
    """How F fine points and the C coarse points above them exchange features.

    Attributes:
        pooled: (C, 8) fine points that each coarse point summarises.
        parents: (F, 3) coarse points that each fine point is interpolated from.
        weights: (F, 3) their shares.
    """

    pooled: np.ndarray
    parents: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Levels from fine to coarse, in voxels, and the steps between them."""

    levels: list[Level]
    steps: list[Step]


def build_hierarchy(xyz: np.ndarray, depth: int, neighbours: int, radius: float) -> Hierarchy:
    """The hierarchy over (N, 3) points in voxels. Neighbours lie within `radius` cells of their level."""
    trees, cells = [quick_tree(xyz)], [1.0]
    for _ in range(depth - 1):
        coarse, cell = _coarsen(trees[-1].data, cells[-1])
        trees.append(quick_tree(coarse))
        cells.append(cell)
    levels = [
        Level(tree.data.astype(np.float32), nearest(tree, tree.data, neighbours, radius * cell))
        for tree, cell in zip(trees, cells, strict=True)
    ]
    steps = [
        Step(nearest(fine, coarse.data, _POOLED, 2 * cell), *interpolation(coarse, fine.data))
        for fine, coarse, cell in zip(trees, trees[1:], cells[1:], strict=False)
    ]
    return Hierarchy(levels, steps)


def nearest(tree: KDTree, queries: np.ndarray, k: int, radius: float) -> np.ndarray:
    """(Q, k) nearest points. The nearest, which must lie within `radius`, stands in for those beyond it."""
    index = tree.query(queries, np.arange(1, k + 1), distance_upper_bound=radius, workers=thread_count())[1]
    return np.where(index < tree.n, index, index[:, :1]).astype(np.int32)


def interpolation(tree: KDTree, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(Q, 3) nearest points and their (Q, 3) inverse-square weights. Coordinates are in voxels."""
    distance, index = tree.query(queries, _INTERPOLATED, workers=thread_count())
    weights = 1 / (distance**2 + 1e-3)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.minimum(index, tree.n - 1).astype(np.int32), weights.astype(np.float32)


def blend(tree: KDTree, values: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(Q, C) values at the queries, by `interpolation` from the (M, C) `values` of the tree's points."""
    index, weights = interpolation(tree, queries)
    return np.asarray(np.einsum("nkc,nk->nc", values[index], weights))


def concatenate(hierarchies: list[Hierarchy]) -> Hierarchy:
    """Several hierarchies as one, with no neighbours between them."""
    sizes = np.array([[len(level.xyz) for level in h.levels] for h in hierarchies], np.int32)
    starts = (np.cumsum(sizes, axis=0, dtype=np.int32) - sizes).T

    def shifted(tables: list[np.ndarray], level: int) -> np.ndarray:
        return np.concatenate([table + start for table, start in zip(tables, starts[level], strict=True)])

    levels = [
        Level(np.concatenate([part.xyz for part in parts]), shifted([part.neighbours for part in parts], i))
        for i, parts in enumerate(zip(*(h.levels for h in hierarchies), strict=True))
    ]
    steps = [
        Step(
            shifted([part.pooled for part in parts], i),
            shifted([part.parents for part in parts], i + 1),
            np.concatenate([part.weights for part in parts]),
        )
        for i, parts in enumerate(zip(*(h.steps for h in hierarchies), strict=True))
    ]
    return Hierarchy(levels, steps)


def quick_tree(xyz: np.ndarray) -> KDTree:
    """A tree that is built in half the usual time, and searched as quickly."""
    return KDTree(xyz, leafsize=16, balanced_tree=False)


def _coarsen(xyz: np.ndarray, cell: float) -> tuple[np.ndarray, float]:
    """Barycentres on a grid grown until at most a quarter of the points remain, and that grid's cell."""
    target = max(len(xyz) / 4, 8)  # Eight cells meet at the origin, however large they are.
    cell *= 2
    while len(voxels := voxelise(xyz, cell)) > target:
        cell *= 1.04 * np.sqrt(len(voxels) / target)
    return voxels.centres, cell
