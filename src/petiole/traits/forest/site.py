"""The upright frame in which a plot is measured, and the way back to its file's coordinates."""

from dataclasses import dataclass

import numpy as np

from petiole.core.cloud import METRES_PER_UNIT, Unit
from petiole.core.result import Segmentation


@dataclass(frozen=True, eq=False)
class Site:
    """A (3,) origin in the file, and the (3, 3) matrix from there to upright lengths in `unit`."""

    origin: np.ndarray
    matrix: np.ndarray
    unit: str

    @classmethod
    def of(cls, sample: Segmentation, stated: Unit | None) -> "Site":
        """The frame of a result with some classified points: in metres if its unit is `stated`."""
        scale = np.array(sample.cloud.stretch) * (METRES_PER_UNIT[stated] if stated else 1.0)
        origin = np.median(sample.cloud.xyz[sample.labels > 0], axis=0)
        return cls(origin, scale[:, None] * sample.up.frame.T, "m" if stated else "file")

    def upright(self, xyz: np.ndarray) -> np.ndarray:
        """(..., 3) points of the file, in this frame."""
        return np.asarray((xyz - self.origin) @ self.matrix)

    def in_file(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) upright points, in the file's coordinates."""
        return np.asarray(points @ np.linalg.inv(self.matrix) + self.origin)

    @property
    def level_axes(self) -> np.ndarray:
        """(2,) the file's axes that a map has: all but the one nearest to up."""
        return np.delete(np.arange(3), np.abs(self.matrix[:, 2]).argmax())

    def from_map(self, places: np.ndarray) -> np.ndarray:
        """(P, 2) places on the file's `level_axes`, in this frame."""
        xyz = np.tile(self.origin, (len(places), 1))
        xyz[:, self.level_axes] = places
        return self.upright(xyz)[:, :2]
