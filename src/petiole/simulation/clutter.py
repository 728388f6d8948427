"""What stands around plants and is no plant: rigs, cables, furniture, walls and supports. All count as soil.

Each builder gives (T, 3, 3) triangles on the origin, with z up, for a scene about `size` high.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.rotations import random_rotation, turn_about_z
from petiole.simulation.parts import Organ, Part, Surface, between
from petiole.simulation.props import marker
from petiole.simulation.shapes import Pose, arc, footprint, lathe, pipe, ripple, triangulate, tube
from petiole.simulation.surroundings import pot

_PROBES = 200  # Points of a thing that are checked for coming near the plants.
_MOST_TOUCHING = 0.01  # The share of a thing's probes that may lie among the plants.


def box(size: np.ndarray | list[float], lid: bool = True) -> np.ndarray:
    """A cuboid with these sides, standing on the origin."""
    square = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]]) / 2
    profile = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), *([(0.0, 1.0)] if lid else [])]
    return np.asarray(triangulate(lathe(square, profile)) * size)


def sheet(rng: np.random.Generator, width: float, depth: float, folds: float = 0.0) -> np.ndarray:
    """A level rectangle, with folds about `folds` times its width high."""
    steps = np.linspace(-0.5, 0.5, 40 if folds else 2)
    plan = np.stack(np.meshgrid(width * steps, depth * steps, indexing="ij"), axis=-1)
    pleats = plan * [1, between(rng, (0.1, 1))]
    height = folds * width * ripple(rng, pleats, width * between(rng, (0.15, 0.8)))
    return triangulate(np.dstack([plan, height]))


def _rod(rng: np.random.Generator, start: np.ndarray, end: np.ndarray, radius: float) -> np.ndarray:
    return pipe(np.stack([start, end]), radius, sides=int(rng.choice([4, 4, 10])))


def _strut(rng: np.random.Generator, size: float) -> np.ndarray:
    start, end = rng.normal(0, 0.5 * size, (2, 3))
    start[2], end[2] = size * rng.uniform(0, 1.5) * (rng.random() < 0.5), size * rng.uniform(0.3, 2)
    return _rod(rng, start, end, size * between(rng, (0.004, 0.05)))


def _cable(rng: np.random.Generator, size: float) -> np.ndarray:
    along = np.linspace(0, 1, 40)
    start = Pose(np.array([0, 0, size * rng.uniform(0.1, 1.6)]), 0.0, rng.uniform(-1.5, 0.5))
    sag = -rng.uniform(0, 2.5) * along + rng.uniform(0, 0.7) * ripple(rng, along[:, None], 0.7)
    sway = rng.uniform(0, 1) * ripple(rng, along[:, None], 0.8)
    line = arc(start, size * between(rng, (0.4, 2.5)), sag, sway, len(along)).points
    line[:, 2] = np.abs(line[:, 2])
    return pipe(line, size * between(rng, (0.002, 0.014)), sides=6)


def _crate(rng: np.random.Generator, size: float) -> np.ndarray:
    return box(size * np.exp(rng.uniform(-2.3, 0.3, 3)), lid=rng.random() < 0.7)


def _device(rng: np.random.Generator, size: float) -> np.ndarray:
    """A lamp, a camera or a bracket: a few boxes and rods in the air."""
    length = size * between(rng, (0.08, 0.7))
    pieces = [box(length * np.exp(rng.uniform(-2.5, 0, 3))) + rng.normal(0, length / 5, 3) for _ in range(3)]
    pieces += [
        _rod(rng, rng.normal(0, length / 2, 3), rng.normal(0, length / 2, 3), length / 40)
        for _ in range(rng.integers(3))
    ]
    return np.concatenate(pieces) @ random_rotation(rng) + [0, 0, size * rng.uniform(0.2, 1.5)]


def _furniture(rng: np.random.Generator, size: float) -> np.ndarray:
    """A table, a rack or a chair."""
    width, depth, height = size * between(rng, (0.3, 1.5)) * np.exp(rng.normal(0, 0.3, 3))
    leg, is_chair = height * between(rng, (0.02, 0.12)), rng.random() < 0.5
    board = leg * between(rng, (0.02, 1.2))
    corners = np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]) * [width / 2, depth / 2, 0]
    pieces = [box([leg, leg, height]) + corner for corner in corners]
    levels = height * np.linspace(1, 0, 1 if is_chair else rng.integers(1, 4), endpoint=False)
    pieces += [box([width + leg, depth + leg, board]) + np.array([0, 0, level]) for level in levels]
    if is_chair:
        pieces.append(box([board, depth, height * rng.uniform(0.6, 1.3)]) + np.array([width / 2, 0, height]))
    return np.concatenate(pieces)


def _wall(rng: np.random.Generator, size: float) -> np.ndarray:
    """A wall, a board or a curtain, upright or leaning."""
    width, height = size * between(rng, (0.3, 4)), size * between(rng, (0.2, 2.5))
    flat = sheet(rng, width, height, between(rng, (0.003, 0.04)) * (rng.random() < 0.5))
    tilt = np.pi / 2 - rng.uniform(0, 1) * (rng.random() < 0.3)
    upright = np.array([[1, 0, 0], [0, np.cos(tilt), np.sin(tilt)], [0, -np.sin(tilt), np.cos(tilt)]])
    return (flat + np.array([0, height / 2, 0])) @ upright


def _grating(rng: np.random.Generator, size: float) -> np.ndarray:
    """A fence, a trellis or a bench of wire."""
    side, count = size * between(rng, (0.4, 1.8)), int(rng.integers(3, 14))
    radius, places = side / count * between(rng, (0.02, 0.2)), np.linspace(0, side, count)
    bars = [pipe(np.array([[x, 0, 0], [x, 0, side]]), radius, 4) for x in places]
    rails = [pipe(np.array([[0, 0, z], [side, 0, z]]), radius, 4) for z in places[:: rng.integers(1, 5)]]
    grating = np.concatenate(bars + rails)
    return grating if rng.random() < 0.6 else grating[..., [0, 2, 1]] + [0, 0, rng.uniform(0, 0.3) * size]


def _heap(rng: np.random.Generator, size: float) -> np.ndarray:
    """A sack, a stone or a person."""
    latitude = np.linspace(-np.pi / 2, np.pi / 2, 20)
    ball = lathe(footprint(rng, 2)[::2], np.column_stack([np.cos(latitude), np.sin(latitude)]))
    ball *= 1 + between(rng, (0.03, 0.25)) * ripple(rng, ball, between(rng, (0.8, 2.5)))[..., None]
    return triangulate((ball + np.array([0, 0, 0.8])) * size * np.exp(rng.uniform(-2.2, -0.5, 3)))


def _empty_pot(rng: np.random.Generator, size: float) -> np.ndarray:
    triangles = np.concatenate(pot(rng, size))
    return np.asarray(triangles - [0, 0, triangles[..., 2].min()])


_THINGS: dict[Callable[[np.random.Generator, float], np.ndarray], float] = {
    _strut: 0.19,
    _cable: 0.19,
    _crate: 0.12,
    _device: 0.12,
    _wall: 0.14,
    _furniture: 0.06,
    _grating: 0.04,
    _heap: 0.05,
    _empty_pot: 0.04,
    marker: 0.05,
}


def scatter(
    rng: np.random.Generator, count: int, size: float, plants: np.ndarray, floor: float, spread: float
) -> list[Part]:
    """Up to `count` things on a floor at this height, about `spread` from the (N, 3) points of `plants`."""
    occupied, builders, things = KDTree(plants), list(_THINGS), []
    for choice in rng.choice(len(builders), count, p=list(_THINGS.values())):
        shape = builders[choice](rng, size)
        shape = shape * np.array([*2 * [(spread / size) ** rng.random()], 1])  # Narrower, in a narrow rig.
        for _ in range(4):
            place = rng.choice(plants)[:2] + rng.normal(0, spread * between(rng, (0.3, 1.0)), 2)
            thing = Part(shape @ turn_about_z(rng.uniform(0, 2 * np.pi)) + [*place, floor], Organ.SOIL)
            probes = Surface([thing]).sample(rng, _PROBES)[0]
            if (
                occupied.query(probes, distance_upper_bound=0.06 * spread)[0] < np.inf
            ).mean() <= _MOST_TOUCHING:
                things.append(thing)
                break
    return things


def enclosure(rng: np.random.Generator, width: float, height: float, floor: float) -> list[Part]:
    """A room, a tub or the frame of a rig, this wide, around the origin."""
    sides = np.array([width, width * rng.uniform(1, 1.4), height])
    if rng.random() < 0.6:
        sides[2] *= between(rng, (0.08, 1.2))
        return [Part(box(sides, lid=False) + np.array([0, 0, floor]), Organ.SOIL)]
    radius = width * between(rng, (0.006, 0.03))
    feet = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) * sides / 2 + [0, 0, floor]
    tops = feet * [*np.full(2, rng.choice([1, rng.uniform(0.2, 1)])), 1] + [0, 0, height]
    ends = [*zip(feet, tops, strict=True)]
    for ring in (feet, tops):
        ends += zip(ring, np.roll(ring, 1, axis=0), strict=True)
    return [Part(np.concatenate([_rod(rng, start, end, radius) for start, end in ends]), Organ.SOIL)]


def tub(rng: np.random.Generator, width: float, floor: float) -> list[Part]:
    """An open crate with a broad rim, around the origin."""
    depth, rim = width * between(rng, (0.08, 0.4)), between(rng, (0.02, 0.12))
    profile = [(0.0, 0.02 * depth), (0.9, 0.02 * depth), (1.0, depth), (1 + rim, depth), (1 + rim, 0.0)]
    plan = footprint(rng, between(rng, (2, 30)), between(rng, (1, 1.5))) * width / 2
    return [Part(triangulate(lathe(plan, profile)) + np.array([0, 0, floor]), Organ.SOIL)]


def furnishing(rng: np.random.Generator, size: float) -> list[Part]:
    """A few pieces of furniture around the origin."""
    return [
        Part(_furniture(rng, size) @ turn_about_z(rng.uniform(0, 2 * np.pi)) + [x, y, 0], Organ.SOIL)
        for x, y in rng.normal(0, size, (rng.integers(1, 4), 2))
    ]


def support(rng: np.random.Generator, height: float, width: float) -> Part:
    """Canes or a string for a plant of this height and width at the origin, or a cage around it."""
    style, foot = rng.random(), np.append(rng.normal(0, 0.06 * width, 2), -0.02 * height)
    if style < 0.25:  # A string hangs from far above.
        length, radius = height * rng.uniform(1.1, 2), height * between(rng, (0.001, 0.004))
    else:
        length, radius = height * rng.uniform(0.6, 2), height * between(rng, (0.003, 0.022))
    feet = [foot]
    if style > 0.8:
        turns = np.linspace(0, 2 * np.pi, rng.integers(2, 5), endpoint=False)
        feet = list(
            width * rng.uniform(0.15, 0.4) * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
        )
    lean = rng.normal(0, 0.05) * (rng.random() < 0.7)
    canes = [
        tube(arc(Pose(at, rng.uniform(0, np.pi), np.pi / 2 + lean), length), radius, radius) for at in feet
    ]
    if style > 0.9:
        hoop = footprint(rng, 2) * np.linalg.norm(feet[0])
        canes += [
            pipe(np.c_[hoop, np.full(len(hoop), z)], radius / 2, 5) for z in length * rng.uniform(0.3, 1, 2)
        ]
    return Part(np.concatenate(canes), Organ.SOIL)
