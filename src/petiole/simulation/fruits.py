"""Fruit on stalks, for the plants that are built from simple shapes."""

from typing import Literal

import numpy as np

from petiole.simulation.parts import Organ, Part, Span, between
from petiole.simulation.shapes import Pose, arc, rings, ripple, triangulate, tube

FruitKind = Literal["berry", "pepper", "boll"]

# Length in blade lengths, width over length, and how far the stalk turns down.
_PROPORTIONS: dict[FruitKind, tuple[Span, Span, Span]] = {
    "berry": ((0.25, 0.7), (0.8, 1.25), (0.8, 2.0)),
    "pepper": ((0.45, 1.1), (0.18, 0.85), (1.4, 2.2)),
    "boll": ((0.3, 0.55), (0.7, 1.2), (-0.4, 0.8)),
}


def fruit(rng: np.random.Generator, start: Pose, length: float, width: float, lumpiness: float) -> Part:
    """A solid that is round, blocky or pointed."""
    along = np.linspace(0, 1, 19)
    girth = (4 * along * (1 - along)) ** rng.uniform(0.3, 0.55) * (1 - rng.uniform(0, 0.45) * along)
    axis = arc(start, length, rng.normal(0, 0.5) * max(0, 1 - width / length), steps=len(along))
    grid = rings(axis, width / 2 * girth / girth.max(), sides=16)
    centre = axis.points.mean(axis=0)
    swell = 1 + lumpiness * ripple(rng, grid, 0.7 * width)
    return Part(triangulate(centre + (grid - centre) * swell[..., None]), Organ.FRUIT)


def fruit_stalk(rng: np.random.Generator, start: Pose, kind: FruitKind, blade: float) -> list[Part]:
    """One fruit on its stalk, or a truss of berries, for a plant with blades of this length."""
    lengths, aspects, droops = _PROPORTIONS[kind]
    length, aspect = blade * between(rng, lengths), between(rng, aspects)
    count = int(rng.integers(1, 6)) if kind == "berry" else 1
    radius = blade * between(rng, (0.01, 0.022))
    stalk = arc(start, blade * rng.uniform(0.2, 0.5) + 0.6 * length * (count - 1), rng.uniform(*droops))
    parts = [Part(tube(stalk, radius, radius), Organ.STEM)]
    for index in range(count):
        end = stalk.at(1 - 0.7 * index / count)
        if index:
            side = Pose(end.point, end.azimuth + 1.5 * (-1) ** index, rng.uniform(-0.5, 0.3))
            pedicel = arc(side, 0.6 * length, 0.7, steps=4)
            parts.append(Part(tube(pedicel, 0.7 * radius, 0.7 * radius), Organ.STEM))
            end = pedicel.at(1)
        grown = length * rng.uniform(0.65, 1.1)
        lumpiness = rng.uniform(0.02, 0.16) if kind == "boll" else rng.uniform(0, 0.04)
        parts.append(fruit(rng, end, grown, grown * aspect, lumpiness))
    return parts
