"""A labelled plot from above: the level of its ground and the top of its canopy, gathered chunk by chunk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.floor import find_floor
from petiole.geometry.terrain import choose_cell, fit_planes
from petiole.geometry.voxels import voxelise

if TYPE_CHECKING:
    from shapely import Geometry

MOST_PIXELS = 4_000_000  # With their ground, they take about 100 MB.
FEWEST_GROUND = 10  # Pixels: as many as a plane is fitted to.
_AT_ONCE = 100_000  # Places, whose neighbours take about 100 MB.
_PIT = 0.7  # Floor that lies under its neighbours at a steeper slope than this (35°) is a false echo.


@dataclass(frozen=True, eq=False)
class Surfaces:
    """The ground and canopy on a grid with this (2,) least corner and size of pixel.

    Attributes:
        ground: (G, 3) a point for each pixel that has ground, in pixels from the corner; none if too few do.
        canopy: (X, Y) the level of the highest point of a plant in each pixel; -inf where there is none.
    """

    corner: np.ndarray
    pixel: float
    ground: np.ndarray
    canopy: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray, chunks: Iterable[tuple[np.ndarray, np.ndarray]]) -> "Surfaces":
        """From an (S, 3) sample of all upright points, and chunks of (G, 3) ground and (P, 3) plants."""
        low, extent = sample[:, :2].min(axis=0), np.ptp(sample[:, :2], axis=0)
        finest = max(choose_cell(sample), np.sqrt(extent.prod() / MOST_PIXELS), extent.max() / 20_000)
        pixel = _round_size(finest or 1.0)
        corner = (np.floor(low / pixel) - 2) * pixel
        canopy = np.full((extent / pixel).astype(int) + 6, -np.inf, np.float32)

        def ground_in_pixels() -> Iterator[np.ndarray]:
            for ground, plants in chunks:
                x, y = ((plants[:, axis] - corner[axis]) / pixel for axis in (0, 1))
                places = np.ravel_multi_index((x.astype(int), y.astype(int)), canopy.shape, mode="clip")
                np.maximum.at(canopy.ravel(), places, plants[:, 2].astype(np.float32))
                yield (ground - [*corner, 0]) / pixel

        return cls(corner, pixel, _without_pits(find_floor(ground_in_pixels())), canopy)

    def level(self, xy: np.ndarray) -> np.ndarray:
        """(P,) the ground's level at (P, 2) places. There must be some `ground`."""
        places = np.array_split((xy - self.corner) / self.pixel, len(xy) // _AT_ONCE + 1)
        levels = [fit_planes(self.ground, part, self._tree)[0][:, 0] for part in places]
        return np.concatenate(levels) * self.pixel

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) heights of many (N, 3) points above the ground of their pixels."""
        columns = voxelise(xyz * [1, 1, 0], self.pixel)
        return np.asarray(xyz[:, 2] - self.level(columns.centres[:, :2])[columns.inverse])

    def centres(self, pixels: np.ndarray) -> np.ndarray:
        """(P, 2) the places of the pixels under an (X, Y) mask."""
        return np.asarray((np.argwhere(pixels) + 0.5) * self.pixel + self.corner)

    def outline(self, with_canopy: bool = True) -> "Geometry":
        """The convex hull of the ground, and of the canopy too if that is wanted or there is no ground."""
        import shapely

        places = self.ground[:, :2] * self.pixel + self.corner
        if with_canopy or not len(places):
            places = np.vstack([places, self.centres(np.isfinite(self.canopy))])
        return shapely.convex_hull(shapely.linestrings(np.vstack([places, places[:1]])))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.ground[:, :2], balanced_tree=False)


def _round_size(least: float) -> float:
    """The first of 1, 2, 2.5 and 5 times a power of ten that is this large, as maps have their pixels."""
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= least))


def _without_pits(floor: np.ndarray) -> np.ndarray:
    """The (G, 3) floor, less the false echoes from under it, which are labelled as ground."""
    if len(floor) < FEWEST_GROUND:
        return floor[:0]
    distances, near = KDTree(floor[:, :2], balanced_tree=False).query(floor[:, :2], FEWEST_GROUND - 1)
    return np.asarray(floor[floor[:, 2] > np.median(floor[near, 2], axis=1) - _PIT * distances[:, -1]])
