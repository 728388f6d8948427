"""The points of a cloud that get labels."""

from dataclasses import dataclass

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.geometry.cleaning import distinct_points, far_strays, selected
from petiole.geometry.voxels import bounds

FEWEST_POINTS = 100


@dataclass(frozen=True, eq=False)
class Subject:
    """A cloud's D distinct points, without misses and far strays.

    Attributes:
        xyz: (D, 3) in the cloud's units. It may be the cloud's own array.
        rows: (D,) their rows in the cloud.
        inverse: (N,) which of them each point of the cloud is; -1 for none.
    """

    xyz: np.ndarray
    rows: np.ndarray
    inverse: np.ndarray

    @classmethod
    def of(cls, cloud: Cloud) -> "Subject":
        measured = np.flatnonzero(cloud.measured)
        xyz = selected(cloud.xyz, measured)
        first, copies = distinct_points(xyz)
        xyz = selected(xyz, first)
        kept = np.flatnonzero(~far_strays(xyz)) if len(xyz) >= FEWEST_POINTS else first
        if len(kept) < FEWEST_POINTS:
            raise CloudError(f"too few points: {len(kept)} are usable, and {FEWEST_POINTS} are needed")
        xyz = selected(xyz, kept)
        refuse_degrees(xyz)
        inverse = _among(measured, _among(kept, np.arange(len(kept)), len(first))[copies], len(cloud))
        return cls(xyz, selected(selected(measured, first), kept), inverse)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(N,) values for the whole cloud from (D,) values; 0 where a point is not classified."""
        return np.append(values, values.dtype.type(0))[self.inverse]


def _among(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count,) with the values in their rising rows, and -1 in the others."""
    if len(rows) == count:
        return values
    filled = np.full(count, -1)
    filled[rows] = values
    return filled


def refuse_degrees(xyz: np.ndarray) -> None:
    """A plant in longitude, latitude and metres is a needle, many thousand times as tall as it is wide."""
    low, high = bounds(xyz)
    width, depth, height = high - low
    if np.abs([low[:2], high[:2]]).max() <= 360 and 0 < max(width, depth) < height / 1000:
        raise CloudError("x and y look like longitude and latitude; export it in projected coordinates")
