"""Voxel grids, and the point spacing that bounds how fine they can usefully be."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False)
class Voxels:
    """A grid's occupied cells: (M, 3) barycentres, the (N,) cell of each point, and (M,) point counts."""

    centres: np.ndarray
    inverse: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.centres)


def voxelise(xyz: np.ndarray, size: float, weights: np.ndarray | None = None) -> Voxels:
    """Group (N, 3) points by the cubic cell that holds them; a point may stand for `weights` others.

    The cells' order does not depend on the points' order.
    """
    _, inverse = np.unique(_cell_keys(xyz, size), return_inverse=True)
    counts = np.bincount(inverse, weights)
    return Voxels(group_sums(inverse, xyz, weights) / counts[:, None], inverse, counts)


def group_sums(groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(G, C) sums of the rows of (N, C) `values` within each of the (N,) `groups`."""
    columns = values.T if weights is None else values.T * weights
    return np.stack([np.bincount(groups, column) for column in columns], axis=1)


def size_for_count(xyz: np.ndarray, count: int, smallest: float) -> float:
    """The voxel size, `smallest` or more, at which the points fill about `count` voxels."""
    size = max(smallest, 2 * rms_radius(xyz) / np.sqrt(count))
    for _ in range(3):
        filled = len(np.unique(_cell_keys(xyz, size)))
        size = max(smallest, size * np.sqrt(filled / count))
    return float(size)


def point_spacing(xyz: np.ndarray) -> float:
    """The side of the square of surface that a typical point has to itself."""
    kept = xyz if len(xyz) <= 200_000 else xyz[np.random.default_rng(0).choice(len(xyz), 200_000, False)]
    probes = kept[:: max(1, len(kept) // 4000)]
    return float(np.median(local_spacing(KDTree(kept), probes)) * np.sqrt(len(kept) / len(xyz)))


def local_spacing(tree: KDTree, probes: np.ndarray) -> np.ndarray:
    """(P,) point spacing around each of the (P, 3) probes, which are points of the tree."""
    others = max(1, min(8, tree.n - 1))
    return np.asarray(tree.query(probes, [others + 1])[0][:, 0] * np.sqrt(np.pi / others))


def rms_radius(xyz: np.ndarray) -> float:
    """Root mean square distance of (N, 3) points from their centroid."""
    return float(np.sqrt(sum(column.var() for column in xyz.T)))


def _cell_keys(xyz: np.ndarray, size: float) -> np.ndarray:
    """(N,) integers that are equal for points in the same cell."""
    keys, span = np.zeros(len(xyz), np.int64), 1
    for column in xyz.T:
        cells = np.floor(column / size).astype(np.int64)
        cells -= cells.min()
        width = int(cells.max()) + 1
        if span * width >= 2**62:  # A grid too large to number: rank its occupied rows instead.
            keys, cells = (np.unique(part, return_inverse=True)[1] for part in (keys, cells))
            span, width = int(keys.max()) + 1, int(cells.max()) + 1
        keys, span = keys * width + cells, span * width
    return keys
