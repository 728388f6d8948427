"""A labelled cloud in the form that training works on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from petiole.geometry.voxels import group_sums

MOST_POINTS = 60_000
"""Augmentation stops adding to a specimen at about this size."""

FEWEST_POINTS = 100
"""A change that leaves fewer is undone."""

_PER_POINT = ("xyz", "allowed", "organs", "plants", "colours")


@dataclass(frozen=True, eq=False)
class Specimen:
    """N labelled points.

    Attributes:
        xyz: (N, 3) float32, in units of the typical leaf's size.
        allowed: (N, K) bool, the classes that each label allows; none for an unlabelled point.
        organs: (N,) int32 leaf or fruit; 0 is none.
        plants: (N,) int32; 0 is none, or unknown.
        colours: (N, 3) float16 from 0 to 1; black is none.
        spacing: The typical distance between points.
        upright: Whether z is up.
        is_tree: Whether it shows trees to a model of herbs.
        is_staged: Whether it is a whole scene already, with rigid things in it.
    """

    xyz: np.ndarray
    allowed: np.ndarray
    organs: np.ndarray
    plants: np.ndarray
    colours: np.ndarray
    spacing: float
    upright: bool
    is_tree: bool = False
    is_staged: bool = False

    def __len__(self) -> int:
        return len(self.xyz)

    def may_be(self, classes: np.ndarray) -> np.ndarray:
        """(N,) bool: whether a point's label allows one of the classes under this (K,) mask."""
        return np.asarray(self.allowed[:, classes].any(axis=1))

    def take(self, rows: np.ndarray) -> "Specimen":
        """The points at these indices, or under this mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, **{name: getattr(self, name).take(rows, axis=0) for name in _PER_POINT})

    def plus(self, xyz: np.ndarray, allowed: np.ndarray) -> "Specimen":
        """A copy with more points, which belong to no plant and have one (K,) label."""
        none, black = np.zeros(len(xyz), np.int32), np.zeros((len(xyz), 3), np.float16)
        labels = np.broadcast_to(allowed, (len(xyz), len(allowed)))
        return self.beside(replace(self, xyz=xyz, allowed=labels, organs=none, plants=none, colours=black))

    def beside(self, other: "Specimen") -> "Specimen":
        """A copy with the points of another, whose organs and plants get numbers of their own."""
        other = replace(
            other,
            xyz=other.xyz.astype(np.float32),
            organs=np.where(other.organs > 0, other.organs + self.organs.max(initial=0), 0),
            plants=np.where(other.plants > 0, other.plants + self.plants.max(initial=0), 0),
        )
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _PER_POINT
        }
        return replace(self, **arrays)


def organ_shapes(xyz: np.ndarray, organs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By organ number: the (G, 3) centroid, the (G,) root mean square radius, and the (G,) size.

    Size is the geometric mean of the standard deviations along and across. A flat oval of area A has the
    size sqrt(A / 4 pi), however long it is.
    """
    members = np.flatnonzero(organs) if organs.any() else np.zeros(1, int)  # The others would only cost time.
    xyz, organs = xyz.take(members, axis=0), organs[members]
    counts = np.maximum(np.bincount(organs), 1)[:, None]
    centroids = group_sums(organs, xyz) / counts
    spread = xyz - centroids[organs]
    covariances = group_sums(organs, (spread[:, :, None] * spread[:, None]).reshape(-1, 9)) / counts
    variances = np.linalg.eigvalsh(covariances.reshape(-1, 3, 3)).clip(0)
    return centroids, np.sqrt(variances.sum(axis=1)), (variances[:, 1] * variances[:, 2]) ** 0.25
