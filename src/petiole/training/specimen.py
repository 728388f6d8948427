"""A labelled cloud in the form that training works on."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.geometry.voxels import group_sums

MOST_POINTS = 60_000
"""Augmentation stops adding to a specimen at about this size."""


@dataclass(frozen=True, eq=False)
class Specimen:
    """N labelled points.

    Attributes:
        xyz: (N, 3) float32, in units of the typical leaf's size.
        allowed: (N, K) bool, the classes that each label allows; none for an unlabelled point.
        organs: (N,) int32 leaf or fruit; 0 is none.
        spacing: The typical distance between points.
        upright: Whether z is up.
    """

    xyz: np.ndarray
    allowed: np.ndarray
    organs: np.ndarray
    spacing: float
    upright: bool

    def __len__(self) -> int:
        return len(self.xyz)

    def may_be(self, classes: np.ndarray) -> np.ndarray:
        """(N,) bool: whether a point's label allows one of the classes under this (K,) mask."""
        return np.asarray(self.allowed[:, classes].any(axis=1))

    def take(self, rows: np.ndarray) -> "Specimen":
        """The points at these indices, or under this mask."""
        return replace(self, xyz=self.xyz[rows], allowed=self.allowed[rows], organs=self.organs[rows])

    def plus(self, xyz: np.ndarray, allowed: np.ndarray, organs: np.ndarray | None = None) -> "Specimen":
        """A copy with more points, whose organs get numbers of their own."""
        organs = np.zeros(len(xyz), np.int32) if organs is None else organs
        return replace(
            self,
            xyz=np.concatenate([self.xyz, xyz], dtype=np.float32),
            allowed=np.concatenate([self.allowed, np.broadcast_to(allowed, (len(xyz), allowed.shape[-1]))]),
            organs=np.concatenate([self.organs, np.where(organs > 0, organs + self.organs.max(), 0)]),
        )


def organ_shapes(xyz: np.ndarray, organs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By organ number: the (G, 3) centroid, the (G,) root mean square radius, and the (G,) size.

    Size is the geometric mean of the standard deviations along and across. A flat oval of area A has the
    size sqrt(A / 4 pi), however long it is.
    """
    counts = np.maximum(np.bincount(organs), 1)[:, None]
    centroids = group_sums(organs, xyz) / counts
    spread = xyz - centroids[organs]
    covariances = group_sums(organs, (spread[:, :, None] * spread[:, None]).reshape(-1, 9)) / counts
    variances = np.linalg.eigvalsh(covariances.reshape(-1, 3, 3)).clip(0)
    return centroids, np.sqrt(variances.sum(axis=1)), (variances[:, 1] * variances[:, 2]) ** 0.25
