"""Far stray points: birds, reflections and coordinates that went wrong."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.floor import cube_keys
from petiole.geometry.graphs import components
from petiole.geometry.voxels import group_sums

SPECK = 100  # An island of fewer points is stray.
MINOR, REMOTE = 0.02, 10  # So is one with this share of the points, this many sizes of the main one away.


@dataclass(frozen=True, eq=False)
class Strays:
    """The (K,) keys of the cubes that hold stray points, on a grid with this (3,) origin and step."""

    origin: np.ndarray
    size: float
    keys: np.ndarray

    @classmethod
    def among(cls, chunks: Iterable[np.ndarray], origin: np.ndarray, size: float) -> "Strays":
        """The strays among (N, 3) chunks. An island is a group of occupied cubes that touch."""
        keys, places = np.zeros(0, np.int64), np.zeros((0, 3))
        counts: np.ndarray = np.zeros(0)
        for xyz in chunks:
            cubes = _cubes(xyz, origin, size)
            keys, cube = np.unique(np.append(keys, cube_keys(cubes)), return_inverse=True)
            known, new = np.split(cube, [len(places)])
            counts = np.bincount(known, counts, len(keys)) + np.bincount(new, minlength=len(keys))
            places, before = np.empty((len(keys), 3)), places
            places[known], places[new] = before, cubes
        island = components(len(keys), KDTree(places).query_pairs(1.8, output_type="ndarray").T)
        points = np.bincount(island, counts)
        centres, main = group_sums(island, places, counts) / points[:, None], points.argmax()
        away = np.linalg.norm(centres - centres[main], axis=1) / (
            np.ptp(places[island == main], axis=0).max() + 1
        )
        stray = (points < SPECK) | ((points < MINOR * points.sum()) & (away > REMOTE))
        stray[main] = False
        return cls(origin, size, keys[stray[island]])

    def mask(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) bool: which of the (N, 3) points are stray."""
        if not len(self.keys):
            return np.zeros(len(xyz), bool)
        return np.isin(cube_keys(_cubes(xyz, self.origin, self.size)), self.keys)

    def without(self, xyz: np.ndarray) -> np.ndarray:
        """The other points."""
        return xyz[~self.mask(xyz)] if len(self.keys) else xyz


def _cubes(xyz: np.ndarray, origin: np.ndarray, size: float) -> np.ndarray:
    reach = 1e6 * size  # Scanners mark misses with huge numbers.
    return np.asarray(np.floor(np.clip(xyz - origin, -reach, reach) / size + 1 / np.pi))
