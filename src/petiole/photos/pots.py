"""The pot and its soil, found by shape: of any colour, it is the wide thing that the plant stands in."""

from dataclasses import dataclass

import numpy as np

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
        bare = ~foliage & (z < self.top + cell) & (out < 1.8) & ~foot
        buried = (out < 0.95) & (z < self.soil - 0.3 * self.radius)
        # A green pot is told from leaves by running all the way round.
        wall = np.flatnonzero(foliage & (out > 0.6) & (out < 1.5) & (z < self.top + 0.4 * self.radius))
        rings = np.unique(np.column_stack([out * self.radius, z])[wall] // cell, axis=0, return_inverse=True)[
            1
        ]
        sectors = (np.arctan2(*offset[wall].T) % (2 * np.pi) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
        filled = np.zeros((len(wall), _SECTORS), bool)
        filled[rings, sectors] = True
        bare[wall] = filled.mean(axis=1)[rings] > 0.6
        return np.asarray(bare | buried)


def find_pot(xyz: np.ndarray, foliage: np.ndarray, cell: float) -> Pot | None:
    """The pot among the upright (N, 3) points of a potted plant, which lie `cell` apart."""
    bare = xyz[~foliage]
    if len(bare) < 100 or not foliage.any():
        return None
    piece = pieces(bare, cell)
    sizes = np.bincount(piece)
    low = np.bincount(piece, bare[:, 2]) / sizes < np.median(xyz[foliage, 2]) + cell
    bare = bare[(low & (sizes > max(50, 0.1 * (sizes * low).max())))[piece]]
    if not len(bare):
        return None

    # Going up, the pot ends where a slice holds no more than a stem's worth of cells.
    slices = ((bare[:, 2] - bare[:, 2].min()) / (2 * cell)).astype(int)
    counts = np.bincount(slices)
    wide = counts > max(30, 0.8 * np.sqrt(len(bare)))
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
