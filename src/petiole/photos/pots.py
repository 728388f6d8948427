"""The pot and its soil, found by shape: of any colour, it is the wide thing that the plant stands in."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.voxels import group_sums
from petiole.photos.subject import pieces

_SECTORS = 36


@dataclass(frozen=True, eq=False)
class Pot:
    """The (2,) axis and the radius of its top, and the heights of that top and of the soil."""

    axis: np.ndarray
    radius: float
    top: float
    soil: float

    def holds(self, xyz: np.ndarray, foliage: np.ndarray, cell: float) -> np.ndarray:
        """(N,) bool: pot and soil, but neither the stem's foot nor leaves that hang over the rim."""
        offset, z = xyz[:, :2] - self.axis, xyz[:, 2]
        out = np.linalg.norm(offset, axis=1) / self.radius
        foot = (out < 0.5) & (z > self.soil + cell)
        bare = ~foliage & (z < self.top + cell) & (out < 1.5) & ~foot
        buried = (out < 0.95) & (z < self.soil - 0.3 * self.radius)
        # A green pot is told from leaves by running all the way round, from well below its soil up.
        wall = (
            foliage
            & (out < 1.5)
            & (z < self.top + 0.4 * self.radius)
            & ((out > 0.85) | (z < self.soil - cell))
        )
        sectors = (np.arctan2(*offset.T) % (2 * np.pi) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
        if len(np.unique(sectors[wall & (z < self.soil - 0.5 * self.radius)])) > 0.5 * _SECTORS:
            rings = ((z - z.min()) / cell).astype(int)
            filled = np.zeros((rings.max() + 1, _SECTORS), bool)
            filled[rings[wall], sectors[wall]] = True
            bare |= wall & (filled.mean(axis=1)[rings] > 0.5)
        return np.asarray(bare | buried)


def find_pot(xyz: np.ndarray, foliage: np.ndarray, cell: float) -> Pot | None:
    """The pot among the upright (N, 3) points of a potted plant, which lie `cell` apart."""
    # Leaves and stalks have a fringe in the background's colour, so only what is clear of them counts.
    bare = xyz[np.isinf(KDTree(xyz[foliage]).query(xyz, distance_upper_bound=3 * cell)[0])]
    if len(bare) < 100 or not foliage.any():
        return None
    piece = pieces(bare, cell)
    sizes = np.bincount(piece)
    low = np.bincount(piece, bare[:, 2]) / sizes < np.median(xyz[foliage, 2]) + cell
    bare = bare[(low & (sizes > max(50, 0.1 * (sizes * low).max())))[piece]]
    if not len(bare):
        return None

    # Going up, the pot ends where a slice holds no more than a stem.
    slices = ((bare[:, 2] - bare[:, 2].min()) / (2 * cell)).astype(int)
    counts = np.bincount(slices)
    middles = group_sums(slices, bare[:, :2]) / counts.clip(1)[:, None]
    spreads = np.bincount(slices, np.linalg.norm(bare[:, :2] - middles[slices], axis=1)) / counts.clip(1)
    wide = (counts > max(30, 0.6 * np.sqrt(len(bare)))) & (spreads > 0.4 * np.median(spreads[slices]))
    runs = np.cumsum(~wide)
    held = np.bincount(runs, counts * wide)
    if not held.any():
        return None
    body = bare[(wide & (runs == np.flatnonzero(held > 0.25 * held.max())[-1]))[slices]]
    upper = body[body[:, 2] >= np.median(body[:, 2])]
    axis = np.quantile(upper[:, :2], [0.02, 0.98], axis=0).mean(axis=0)
    out = np.linalg.norm(upper[:, :2] - axis, axis=1)
    radius = float(np.quantile(out, 0.95))
    if np.ptp(body[:, 2]) > 6 * radius:  # A trunk.
        return None
    top = float(np.quantile(upper[out > 0.6 * radius, 2], 0.99))
    inner = upper[out < 0.5 * radius, 2]
    return Pot(axis, radius, top, float(np.quantile(inner, 0.8)) if len(inner) > 20 else top)
