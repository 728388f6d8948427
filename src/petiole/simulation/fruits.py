"""Fruit from simple shapes, for plants that Helios lacks or leaves barren."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from petiole.simulation.parts import Organ, Part, Span, between
from petiole.simulation.shapes import Pose, arc, heading, rings, ripple, towards, triangulate, tube

FruitKind = Literal["berry", "pepper", "boll", "pod", "closepod", "head"]


@dataclass(frozen=True)
class _Kind:
    """The ranges from which fruit is drawn.

    Attributes:
        length: In blade lengths.
        aspect: Width over length.
        droop: How far the stalk turns down, in radians.
        truss: The most fruits on one stalk.
        sepals: Length of the calyx, in fruit widths.
        reach: Length of the stalk, in blade lengths.
    """

    length: Span
    aspect: Span
    droop: Span
    lumpiness: Span = (0.003, 0.04)
    truss: int = 1
    sepals: Span = (0.15, 0.5)
    reach: Span = (0.15, 0.55)


_KINDS: dict[FruitKind, _Kind] = {
    "berry": _Kind((0.2, 0.8), (0.8, 1.25), (0.8, 2.0), truss=6),
    "pepper": _Kind((0.4, 1.0), (0.18, 0.85), (1.3, 2.0)),
    "boll": _Kind((0.25, 0.55), (0.7, 1.15), (-0.4, 0.9), lumpiness=(0.02, 0.14), sepals=(0.4, 1.0)),
    "pod": _Kind((0.5, 1.3), (0.09, 0.22), (0.8, 2.2), truss=3),
    "closepod": _Kind(
        (0.35, 0.7), (0.15, 0.28), (-0.3, 1.8), (0.03, 0.15), 4, (0.05, 0.2), reach=(0.02, 0.12)
    ),
    "head": _Kind((0.25, 0.45), (0.2, 0.45), (-0.1, 0.1), lumpiness=(0.04, 0.12), sepals=(0.01, 0.02)),
}


def bearer(rng: np.random.Generator, kind: FruitKind, blade: float) -> "Bearer":
    """One plant's way of fruiting, given the length of its blades."""
    ranges = _KINDS[kind]
    return Bearer(
        rng,
        ranges,
        length=blade * between(rng, ranges.length),
        aspect=between(rng, ranges.aspect),
        reach=blade * rng.uniform(*ranges.reach),
        radius=blade * between(rng, (0.008, 0.02)),
        bursting=rng.choice([0, 0.5, 1]) if kind == "boll" else 0,
    )


@dataclass(frozen=True)
class Bearer:
    """Builds fruit of one size and shape. ``bursting`` is the chance that one has split into locks."""

    rng: np.random.Generator
    kind: _Kind
    length: float
    aspect: float
    reach: float
    radius: float
    bursting: float
    centres: list[np.ndarray] = field(default_factory=list)

    def truss(self, start: Pose) -> list[Part]:
        """A stalk with one fruit at its end, and perhaps others along it."""
        rng, width = self.rng, self.length * self.aspect
        count = int(rng.integers(1, self.kind.truss + 1))
        stalk = arc(start, self.reach + 0.7 * width * (count - 0.3), rng.uniform(*self.kind.droop))
        parts = [Part(tube(stalk, self.radius, self.radius), Organ.STEM)]
        for index in range(count):
            end = stalk.at(1 - 0.7 * index / count)
            if index:
                side = Pose(end.point, end.azimuth + 1.5 * (-1) ** index, rng.uniform(-0.5, 0.3))
                pedicel = arc(side, 0.6 * width, 0.7, steps=4)
                parts.append(Part(tube(pedicel, 0.7 * self.radius, 0.7 * self.radius), Organ.STEM))
                end = pedicel.at(1)
            centre = end.point + self.length / 2 * heading(end.azimuth, end.elevation)
            if all(np.linalg.norm(centre - other) > 0.8 * width for other in self.centres):
                self.centres.append(centre)
                parts += self._fruit(end, self.length * rng.uniform(0.6, 1.1))
        return parts

    def _fruit(self, start: Pose, length: float) -> list[Part]:
        rng, width = self.rng, length * self.aspect
        if rng.random() < self.bursting:
            locks = _whorl(rng, start, int(rng.integers(4, 6)), rng.uniform(0.5, 1.0))
            body = [self._solid(lock, 0.9 * length, 0.65 * width) for lock in locks]
        else:
            body = [self._solid(start, length, width)]
        reach = width * between(rng, self.kind.sepals)
        sepals = [_sepal(pose, reach) for pose in _whorl(rng, start, 5, rng.uniform(1.1, 1.6))]
        return [Part(np.concatenate(body), Organ.FRUIT), Part(np.concatenate(sepals), Organ.STEM_OR_FRUIT)]

    def _solid(self, start: Pose, length: float, width: float) -> np.ndarray:
        """(T, 3, 3): a body that is round, blocky or pointed."""
        rng, along = self.rng, np.linspace(0, 1, 21)
        girth = (4 * along * (1 - along)) ** rng.uniform(0.3, 0.55) * (1 - rng.uniform(-0.3, 0.45) * along)
        axis = arc(start, length, rng.normal(0, 0.4) * max(0, 1 - width / length), steps=len(along))
        grid = rings(axis, width / 2 * girth / girth.max(), sides=18)
        swell = between(rng, self.kind.lumpiness) * ripple(rng, grid, width * between(rng, (0.3, 1)))
        return triangulate(grid + (grid - axis.points[:, None]) * swell[..., None])


def _whorl(rng: np.random.Generator, start: Pose, count: int, spread: float) -> list[Pose]:
    """Poses that fan out evenly round a heading, at the angle ``spread`` to it."""
    spokes = rings(arc(start, 1.0, steps=2), 1.0, sides=count)[0, :-1] - start.point
    directions = np.cos(spread) * heading(start.azimuth, start.elevation) + np.sin(spread) * spokes
    return [towards(start.point, direction) for direction in directions + rng.normal(0, 0.1, (count, 3))]


def _sepal(start: Pose, length: float) -> np.ndarray:
    """(T, 3, 3): a flat, pointed scale."""
    return triangulate(
        rings(arc(start, length, steps=4), length * np.array([2, 4, 3, 0]) / 200, 4, flatness=9)
    )
