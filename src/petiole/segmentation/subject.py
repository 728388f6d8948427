"""The points of a cloud that get labels."""

from dataclasses import dataclass

import numpy as np

from petiole.cloud import Cloud
from petiole.errors import CloudError
from petiole.geometry.cleaning import distinct_points, far_strays

FEWEST_POINTS = 100


@dataclass(frozen=True, eq=False)
class Subject:
    """A cloud's D distinct points, without misses and far strays.

    Attributes:
        xyz: (D, 3) in the cloud's units.
        rows: (D,) their rows in the cloud.
        inverse: (N,) which of them each point of the cloud is; -1 for none.
    """

    xyz: np.ndarray
    rows: np.ndarray
    inverse: np.ndarray

    @classmethod
    def of(cls, cloud: Cloud) -> "Subject":
        measured = np.flatnonzero(cloud.measured)
        first, copies = distinct_points(cloud.xyz[measured])
        rows = measured[first]
        kept = ~far_strays(cloud.xyz[rows]) if len(rows) >= FEWEST_POINTS else np.ones(len(rows), bool)
        if kept.sum() < FEWEST_POINTS:
            raise CloudError(f"too few points: {kept.sum()} are usable, and {FEWEST_POINTS} are needed")
        _refuse_degrees(cloud.xyz[rows[kept]])
        inverse = np.full(len(cloud), -1)
        inverse[measured] = np.where(kept, np.cumsum(kept) - 1, -1)[copies]
        return cls(cloud.xyz[rows[kept]], rows[kept], inverse)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(N,) values for the whole cloud from (D,) values; 0 where a point is not classified."""
        return np.append(values, values.dtype.type(0))[self.inverse]


def _refuse_degrees(xyz: np.ndarray) -> None:
    """A plant in longitude, latitude and metres is a needle, many thousand times as tall as it is wide."""
    low, high = xyz.min(axis=0), xyz.max(axis=0)
    width, depth, height = high - low
    if np.abs([low[:2], high[:2]]).max() <= 360 and 0 < max(width, depth) < height / 1000:
        raise CloudError("x and y look like longitude and latitude; export it in projected coordinates")
