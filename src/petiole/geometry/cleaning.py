"""The distinct points of a scan's subject, in a frame that depends on nothing but their shape."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import components
from petiole.geometry.voxels import group_sums, voxelise


@dataclass(frozen=True, eq=False)
class Frame:
    """A cloud's own frame: its centroid, principal axes as (3, 3) columns, and root mean square radius."""

    origin: np.ndarray
    axes: np.ndarray
    scale: float

    @classmethod
    def of(cls, xyz: np.ndarray) -> "Frame":
        origin = xyz.mean(axis=0)
        centred = xyz - origin
        variances, axes = np.linalg.eigh(centred.T @ centred / len(xyz))
        along = centred @ axes
        skew = np.einsum("ni,ni,ni->i", along, along, along)
        return cls(origin, axes * np.where(skew < 0, -1, 1), float(np.sqrt(variances.sum())))

    def apply(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) coordinates that are the same for any units, position and orientation of the cloud."""
        return np.asarray((xyz - self.origin) @ (self.axes / self.scale))


def distinct_points(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (D,) rows where a position first occurs, and the (N,) index into them of every row."""
    keys = np.zeros(len(xyz), np.uint64)
    for column in xyz.T:  # Sorting one 64-bit hash is many times quicker than sorting rows.
        keys = (keys ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(xyz)), np.arange(len(xyz))
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.sort(first)
    return rows, np.searchsorted(rows, first)[inverse]


def far_strays(xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: specks and thin haze well apart from the subject, and small clumps very far from it."""
    sample = xyz[:: max(1, len(xyz) // 100_000)]
    with np.errstate(over="ignore"):  # Scanners mark misses with huge numbers.
        centred = xyz - np.median(sample, axis=0)
        distance = np.sqrt(np.einsum("ni,ni->n", centred, centred))
    reach = np.quantile(distance, 0.75, method="lower")
    strays = np.asarray(distance > 1e4 * reach)
    if not 0 < reach < np.inf:
        return strays
    cells = voxelise(centred[~strays] / reach, 0.25)
    groups = components(len(cells), KDTree(cells.centres).query_pairs(0.75, output_type="ndarray").T)
    points = np.bincount(groups, cells.counts)
    away = np.linalg.norm(group_sums(groups, cells.centres, cells.counts), axis=1) / points
    share = points / points.sum()
    speck = (share < 0.05) & ((points < 30) | (points < 3 * np.bincount(groups)))
    strays[~strays] = (speck | ((share < 0.02) & (away > 6)))[groups][cells.inverse]
    return strays
