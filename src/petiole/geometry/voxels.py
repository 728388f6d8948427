"""Voxel grids, and the point spacing that bounds how fine they can usefully be."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.runtime.threads import BLOCK, filled, in_blocks, in_threads, taken

FINEST = 0.7
"""The finest useful voxel, in point spacings. At this size nearly every point has a voxel of its own."""

SPACING_SAMPLE = 200_000  # A sparser sample would take thin stems for lines.
SPACING_PROBES = 1500  # Their median is good to a hundredth.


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
    inverse = cells_of(xyz, size)
    counts = np.bincount(inverse, weights)
    return Voxels(group_sums(inverse, xyz, weights) / counts[:, None], inverse, counts)


def cells_of(xyz: np.ndarray, size: float) -> np.ndarray:
    """(N,) the cubic cell that holds each of (N, 3) points, counting the occupied ones from 0."""
    return ranks(_cell_keys(xyz, size))


def group_sums(groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(G, C) sums of the rows of (N, C) `values` within each of the (N,) `groups`."""

    def total(column: np.ndarray) -> np.ndarray:
        return np.bincount(groups, column if weights is None else column * weights)

    return np.stack(list((in_threads if len(groups) > BLOCK else map)(total, values.T)), axis=1)


def ranks(keys: np.ndarray) -> np.ndarray:
    """(N,) place of each key, an int64 from 0 up, among the distinct keys: a quick `np.unique`."""
    span, row_bits = int(keys.max(initial=0)) + 1, len(keys).bit_length()
    if span <= 4 * len(keys) + 1:
        used = np.zeros(span, bool)
        used[keys] = True
        distinct, places = np.flatnonzero(used), np.empty(span, np.int64)
        places[distinct] = np.arange(len(distinct))
        return taken(places, keys)
    if span.bit_length() + row_bits > 63:
        return np.unique(keys, return_inverse=True)[1]
    # Sorting keys that carry their rows is several times quicker than argsort.
    packed = filled(
        lambda block: keys[block] << row_bits | np.arange(block.start, block.stop), len(keys), int
    )
    packed.sort()
    is_new = filled(
        lambda block: np.diff(packed[block.start : block.stop + 1] >> row_bits), len(keys) - 1, bool
    )
    in_order, found = np.cumsum(np.append(False, is_new), dtype=np.int32), np.empty(len(keys), np.int64)
    in_blocks(lambda block: found.put(packed[block] & (1 << row_bits) - 1, in_order[block]), len(keys))
    return found


def bounds(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (D,) least and greatest coordinates of (N, D) points. NumPy is slow to reduce across rows."""

    def of_block(block: slice) -> tuple[np.ndarray, np.ndarray]:
        columns = np.ascontiguousarray(xyz[block].T)
        return columns.min(axis=1), columns.max(axis=1)

    lows, highs = zip(*in_blocks(of_block, len(xyz)), strict=True)
    return np.min(lows, axis=0), np.max(highs, axis=0)


def transformed(xyz: np.ndarray, origin: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``(xyz - origin) @ matrix`` for (N, 3) points, stored column by column, as grids read it quickest."""
    columns = np.empty((3, len(xyz)))

    def fill(block: slice) -> None:
        columns[:, block] = matrix.T @ np.subtract(xyz[block].T, origin[:, None], order="C")

    in_blocks(fill, len(xyz))
    return columns.T


def size_for_count(xyz: np.ndarray, count: int, smallest: float) -> float:
    """The voxel size, `smallest` or more, at which the points fill about `count` voxels."""
    size = max(smallest, 2 * rms_radius(xyz) / np.sqrt(count))
    for _ in range(3):
        occupied = 1 + np.count_nonzero(np.diff(np.sort(_cell_keys(xyz, size))))
        size = max(smallest, size * np.sqrt(occupied / count))
    return float(size)


class Spacing:
    """The side of the square of surface that a point has to itself, anywhere among (N, 3) points."""

    def __init__(self, xyz: np.ndarray) -> None:
        kept = xyz
        if len(xyz) > SPACING_SAMPLE:
            kept = xyz[np.random.default_rng(0).choice(len(xyz), SPACING_SAMPLE, replace=False)]
        self._tree = KDTree(kept, leafsize=32, balanced_tree=False, compact_nodes=False)
        self._probes = kept[:: max(1, len(kept) // SPACING_PROBES)]
        self._thinning = np.sqrt(len(kept) / len(xyz))

    def typical(self) -> float:
        """The median over all the points."""
        return self._quantile(self._probes, 0.5)

    def densest(self) -> float:
        """That of the densest fiftieth, such as a small plant on a wide floor."""
        return self._quantile(self._probes, 0.01)

    def at(self, places: np.ndarray) -> float:
        """The median over the points that are nearest to (P, 3) places."""
        nearest = self._tree.query(places[:: 1 + len(places) // SPACING_PROBES])[1]
        return self._quantile(self._tree.data[nearest], 0.5)

    def _quantile(self, probes: np.ndarray, share: float) -> float:
        return float(np.quantile(local_spacing(self._tree, probes), share) * self._thinning)


def point_spacing(xyz: np.ndarray) -> float:
    """The side of the square of surface that a typical point has to itself."""
    return Spacing(xyz).typical()


def local_spacing(tree: KDTree, probes: np.ndarray) -> np.ndarray:
    """(P,) point spacing around each of the (P, 3) probes, which are points of the tree."""
    others = max(1, min(8, tree.n - 1))
    return np.asarray(tree.query(probes, [others + 1])[0][:, 0] * np.sqrt(np.pi / others))


def rms_radius(xyz: np.ndarray) -> float:
    """Root mean square distance of (N, 3) points from their centroid."""
    return float(np.sqrt(sum(column.var() for column in xyz.T)))


def _cell_keys(xyz: np.ndarray, size: float) -> np.ndarray:
    """(N,) integers that are equal for points in the same cell."""
    low, high = (np.floor(corner / size).astype(float) for corner in bounds(xyz))
    widths = high - low + 1
    if not widths.prod() < 2**53:  # A grid too large to number: rank its occupied cells instead.
        return np.unique(np.floor(xyz / size), axis=0, return_inverse=True)[1].ravel()

    def keys(block: slice) -> np.ndarray:
        key = np.zeros(block.stop - block.start)
        for column, first, width in zip(xyz[block].T, low, widths, strict=True):
            key *= width
            key += np.floor(column / size) - first
        return key

    return filled(keys, len(xyz), np.int64)
