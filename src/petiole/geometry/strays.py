"""Stray points: specks and thin haze well apart from the subject, and small clumps very far from it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import clusters
from petiole.geometry.voxels import group_sums
from petiole.runtime.threads import filled, in_blocks

# Distances are in reaches. The reach is the radius that holds three quarters of the points.
GAP = 0.75  # Groups that are further apart than this are judged separately.
REMOTE, REMOTE_SHARE = 6, 0.02  # A group this far away is stray if it has less than this share of the points.
ABSURD = 1e4  # Scanners mark misses with huge numbers, and there may be many of them.
SPECK = 30  # A group of fewer points is stray,
HAZE = 3  # as is one with fewer than this many to a cube,
SPECK_SHARE = 0.05  # unless it is this share of a small cloud.

_CUBES_PER_GAP = 3  # A gap is then judged to a third of its width.
_GRID = (1 << 20,) * 3
_SAMPLE = 100_000  # Plenty for a median and a quartile.


@dataclass(frozen=True, eq=False)
class Strays:
    """The (K,) keys of the cubes that hold stray points, on a grid with this (3,) middle and step."""

    middle: np.ndarray
    cube: float
    keys: np.ndarray

    @classmethod
    def among(
        cls, chunks: Iterable[np.ndarray], sample: np.ndarray, gap: float | None = None, speck: int = SPECK
    ) -> "Strays":
        """The strays among (N, 3) chunks of finite points, of which (S, 3) are an even sample.

        Args:
            gap: In the points' units, in place of `GAP`.
        """
        sample = sample[:: max(1, len(sample) // _SAMPLE)]
        middle = np.median(sample, axis=0)
        with np.errstate(over="ignore"):
            reach = np.quantile(np.linalg.norm(sample - middle, axis=1), 0.75, method="lower")
        no_strays = cls(middle, (gap or GAP * reach) / _CUBES_PER_GAP, np.zeros(0, np.int64))
        if not 0 < reach < np.inf:
            return no_strays

        keys, counts = no_strays._occupied(chunks)
        places = np.stack(np.unravel_index(keys, _GRID), axis=1) - (_GRID[0] - 1) / 2
        group = clusters(KDTree(places), _CUBES_PER_GAP)
        points = np.bincount(group, counts)
        share = points / points.sum()
        centres = group_sums(group, places, counts) / points[:, None]
        away = np.linalg.norm(centres, axis=1) * no_strays.cube / reach

        is_speck = (share < SPECK_SHARE) & (points < np.maximum(speck, HAZE * np.bincount(group)))
        is_remote = (share < REMOTE_SHARE) & (away > REMOTE)
        return cls(middle, no_strays.cube, keys[(is_speck | is_remote | (away > ABSURD))[group]])

    def mask(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) bool: which of (N, 3) finite points are stray."""
        if not len(self.keys):
            return np.zeros(len(xyz), bool)
        return filled(lambda block: np.isin(self._keys(xyz[block]), self.keys), len(xyz), bool)

    def _occupied(self, chunks: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The (C,) keys of the cubes that hold points, and how many each holds."""

        def tallies(xyz: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
            return in_blocks(lambda block: np.unique(self._keys(xyz[block]), return_counts=True), len(xyz))

        keys = np.zeros(0, np.int64)
        counts: np.ndarray = np.zeros(0)
        for xyz in chunks:
            new_keys, new_counts = zip(*tallies(xyz), strict=True)
            keys, cube = np.unique(np.concatenate([keys, *new_keys]), return_inverse=True)
            counts = np.bincount(cube, np.concatenate([counts, *new_counts]))
        return keys, counts

    def _keys(self, xyz: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            cubes = np.subtract(xyz.T, self.middle[:, None], order="C") / self.cube + _GRID[0] / 2
        return np.ravel_multi_index(tuple(cubes.clip(0, _GRID[0] - 1).astype(np.int64)), _GRID)


def far_strays(xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: the strays among (N, 3) finite points."""
    return Strays.among([xyz], xyz).mask(xyz)
