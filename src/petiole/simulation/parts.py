"""Labelled triangle meshes: what every simulated scene is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

Span = tuple[float, float]


class Organ(IntEnum):
    """The values of ``true_class``. The last three stand where people would disagree."""

    UNLABELLED = 0
    SOIL = 1
    STEM = 2
    LEAF = 3
    FRUIT = 4
    STEM_OR_LEAF = 5
    STEM_OR_FRUIT = 6
    SOIL_OR_STEM = 7


@dataclass(frozen=True)
class LeafSize:
    """A blade's one-sided area, its length and width along the surface, and its tilt in degrees."""

    area: float
    length: float
    width: float
    inclination: float


@dataclass(frozen=True, eq=False)
class Part:
    """One blade, one fruit, or any other piece of a scene.

    Attributes:
        triangles: (T, 3, 3), as triangle, corner, axis.
        size: For blades only.
        compound: Shared by the stalks and blades of one leaf, within a plant. 0 for other parts.
        plant: 0 for surroundings, else 1..N.
    """

    triangles: np.ndarray
    organ: Organ
    size: LeafSize | None = None
    compound: int = 0
    plant: int = 0

    def moved(self, offset: np.ndarray) -> "Part":
        return replace(self, triangles=self.triangles + offset)

    def turned(self, rotation: np.ndarray) -> "Part":
        triangles = self.triangles @ rotation
        size = self.size and replace(self.size, inclination=inclination_of(triangles))
        return replace(self, triangles=triangles, size=size)

    def scaled(self, factor: float) -> "Part":
        size = self.size and replace(
            self.size,
            area=self.size.area * factor**2,
            length=self.size.length * factor,
            width=self.size.width * factor,
        )
        return replace(self, triangles=self.triangles * factor, size=size)


def between(rng: np.random.Generator, span: Span) -> float:
    """A draw that is uniform in the logarithm, as suits sizes and proportions."""
    return float(np.exp(rng.uniform(*np.log(span))))


def area_vectors(triangles: np.ndarray) -> np.ndarray:
    """(T, 3): each triangle's normal, as long as its area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def inclination_of(triangles: np.ndarray) -> float:
    """The tilt of a sheet's mean normal from the vertical, in degrees."""
    x, y, z = area_vectors(triangles).sum(axis=0)
    return float(np.degrees(np.arctan2(np.hypot(x, y), abs(z))))


class Surface:
    """Parts joined into one mesh that can be sampled evenly.

    Attributes:
        triangles: (T, 3, 3).
        owner: (T,) index of each triangle's part.
        areas: (T,).
        normals: (T, 3), of unit length.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self.triangles = np.concatenate([part.triangles for part in parts])
        self.owner = np.repeat(np.arange(len(parts)), [len(part.triangles) for part in parts])
        vectors = area_vectors(self.triangles)
        self.areas = np.linalg.norm(vectors, axis=1)
        self.normals = vectors / np.maximum(self.areas, np.finfo(float).tiny)[:, None]

    def sample(
        self, rng: np.random.Generator, count: int, density: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """(count, 3) points and their (count,) triangles. ``density`` is relative, per triangle."""
        total = np.cumsum(self.areas * density)
        strata = (np.arange(count) + rng.random(count)) * (total[-1] / max(count, 1))
        faces = np.searchsorted(total, strata).clip(max=len(total) - 1)
        reach, across = np.sqrt(rng.random(count)), rng.random(count)
        weights = np.column_stack([1 - reach, reach * (1 - across), reach * across])
        return np.einsum("nc,ncx->nx", weights, self.triangles.take(faces, axis=0)), faces
