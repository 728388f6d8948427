"""A first look at a whole tree or plot, after which any part of it can be labelled by itself."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.geometry.cleaning import distinct_points
from petiole.geometry.picker import SAMPLE_POINTS, Picker
from petiole.geometry.terrain import CELLS_PER_HEIGHT, Terrain, choose_cell, find_terrain
from petiole.models.spec import ModelSpec
from petiole.segmentation.subject import FEWEST_POINTS, refuse_degrees
from petiole.trees.stand import Stand
from petiole.trees.strays import Strays

_FEWEST_ABOVE_GROUND = 10


@dataclass(frozen=True, eq=False)
class Survey:
    """A cloud's strays, its terrain if it has ground, and its stand if it has anything else."""

    up: Up
    strays: Strays
    terrain: Terrain | None
    stand: Stand | None

    @classmethod
    def of(
        cls, parts: Callable[[], Iterable[Cloud]], count: int, spec: ModelSpec, up: Up, voxel: float | None
    ) -> "Survey":
        """Survey `count` points in three passes over their parts. How they are parted changes nothing."""

        def chunks() -> Iterator[np.ndarray]:
            return (part.xyz[part.measured] @ up.frame.T for part in parts())

        sample = _sample(parts(), count) @ up.frame.T
        origin = np.median(_enough(sample), axis=0)
        strays = Strays.among(chunks(), origin, choose_cell(sample) * CELLS_PER_HEIGHT)
        sample = _enough(strays.without(sample))
        refuse_degrees(sample @ up.frame)
        terrain = find_terrain(sample, lambda: map(strays.without, chunks()))
        trees = sample[~terrain.is_ground(sample)] if terrain else sample
        if len(trees) < _FEWEST_ABOVE_GROUND:
            return cls(up, strays, terrain, None)
        total = round(len(trees) * max(1, count / SAMPLE_POINTS))
        return cls(up, strays, terrain, Stand.of(trees, total, spec, voxel))

    def divide(self, part: Cloud) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (G,) rows of a part's ground, the (T,) rows of its trees, and their (T, 3) upright points."""
        rows = np.flatnonzero(part.measured)
        xyz = part.xyz[rows] @ self.up.frame.T
        near = ~self.strays.mask(xyz)
        ground = self.terrain.is_ground(xyz) & near if self.terrain else np.zeros(len(rows), bool)
        trees = near & ~ground & (self.stand is not None)
        return rows[ground], rows[trees], xyz[trees]


def _sample(parts: Iterable[Cloud], count: int) -> np.ndarray:
    """(S, 3) distinct, measured points."""
    picker, picked = Picker(count), []
    for part in parts:
        rows = picker.next_rows(len(part))
        picked.append(part.xyz[rows[part.measured[rows]]])
    xyz = np.concatenate(picked)
    return xyz[distinct_points(xyz)[0]]


def _enough(sample: np.ndarray) -> np.ndarray:
    if len(sample) < FEWEST_POINTS:
        raise CloudError(f"too few points: {len(sample)} are usable, and {FEWEST_POINTS} are needed")
    return sample
