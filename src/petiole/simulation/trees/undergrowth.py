"""What lies and grows under the trees of a plot: saplings, shrubs, ferns, herbs, logs and stumps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from petiole.simulation.parts import Organ, Part, between
from petiole.simulation.shapes import heading, pipe, ripple, unit
from petiole.simulation.trees.bodies import build, planted
from petiole.simulation.trees.forms import FERN, FORMS, SHRUB
from petiole.simulation.trees.palms import rosette

_LOG_RINGS = 12
_MOST_CLUMPS = 60  # Of each kind, or a wide plot's undergrowth would cost more than its trees.


@dataclass(frozen=True, eq=False)
class Floor:
    """A square of ground about the origin, and the random numbers by which it is strewn."""

    rng: np.random.Generator
    terrain: RegularGridInterpolator
    half_width: float

    def scattered(self, per_square_metre: float) -> np.ndarray:
        """(n, 3) places on the ground."""
        count = self.rng.poisson(per_square_metre * 4 * self.half_width**2)
        places = self.rng.uniform(-self.half_width, self.half_width, (count, 2))
        return np.column_stack([places, self.terrain(places)])


def undergrowth(floor: Floor, canopy: float, leafy: bool) -> list[Part]:
    """The parts of it all, under trees of this height. Ferns and herbs grow only in the `leafy` season."""
    rng = floor.rng
    kinds = [
        (build(rng, FORMS["sapling"], min(4.0, 0.3 * canopy), leafy, detail=0.03).parts, 0.06),
        (build(rng, SHRUB, min(between(rng, SHRUB.height), 0.2 * canopy), leafy, detail=0.03).parts, 0.08),
    ]
    parts = list(_dead_wood(floor))
    if leafy:
        kinds.append((rosette(rng, FERN, between(rng, FERN.length), np.zeros(3), lowest=0.5), 0.2))
        parts.append(_herbs(floor))
    for plant, most_per_square_metre in kinds:
        for foot in floor.scattered(most_per_square_metre * rng.random() ** 2)[:_MOST_CLUMPS]:
            parts += planted(rng, plant, foot, between(rng, (0.4, 1.6)), 0)
    return parts


def _dead_wood(floor: Floor) -> Iterator[Part]:
    rng = floor.rng
    pieces = [piece for start in floor.scattered(0.04 * rng.random()) for piece in _log(floor, start)]
    for foot in floor.scattered(0.01 * rng.random()):
        rises = between(rng, (0.2, 1.5)) * np.array([-0.5, 0.2, 1, 1.02])
        radii = between(rng, (0.08, 0.35)) * np.array([1.7, 1.15, 1, 0])
        pieces.append(pipe(foot + np.outer(rises, [0, 0, 1]), radii, 14))
    return (Part(piece.astype(np.float32), Organ.STEM) for piece in pieces)


def _log(floor: Floor, start: np.ndarray) -> Iterator[np.ndarray]:
    """The (T, 3, 3) triangles of a fallen stem, perhaps propped up at one end, and of each of its stubs."""
    rng = floor.rng
    length, radius = between(rng, (1.5, 12)), between(rng, (0.03, 0.3))
    along = np.linspace(0, 1, _LOG_RINGS)
    line = start + np.outer(length * along, heading(rng.uniform(0, 2 * np.pi), 0.0))
    first, last = floor.terrain(line[[0, -1], :2].clip(-floor.half_width, floor.half_width))
    propped = rng.uniform(0, 0.25) * length * (rng.random() < 0.25)
    line[:, 2] = np.linspace(first, last + propped, _LOG_RINGS) + radius * rng.uniform(0.3, 1)
    line += rng.normal(0, 0.002 * length, line.shape).cumsum(axis=0)
    yield pipe(line, radius * (1 - rng.uniform(0.1, 0.6) * along), 12)
    for base in rng.choice(line[_LOG_RINGS // 3 :], rng.integers(8)):
        stub = unit(rng.normal(size=3) + np.array([0, 0, 0.7])) * (radius + between(rng, (0.2, 1.5)))
        yield pipe(base + np.outer([0, 0.5, 1], stub), radius * np.array([0.25, 0.18, 0.1]), 5)


def _herbs(floor: Floor) -> Part:
    """Patches of small, level leaves."""
    rng = floor.rng
    herbs = floor.scattered(40 * rng.random() ** 2)
    herbs = herbs[ripple(rng, herbs[:, :2], 5, 10) > rng.uniform(0, 1)]
    herbs[:, 2] += 0.1 + rng.random(len(herbs)) * rng.uniform(0.1, 0.6)
    corners = herbs[:, None] + rng.normal(0, 0.05, (len(herbs), 3, 3)) * (1, 1, 0.5)
    return Part(corners.astype(np.float32), Organ.LEAF)
