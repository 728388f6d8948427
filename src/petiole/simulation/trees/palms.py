"""Palms and ferns: a rosette of fronds, on a trunk or on the ground. Lengths are in metres."""

import numpy as np

from petiole.simulation.parts import Organ, Part, between
from petiole.simulation.shapes import Curve, Pose, arc, pipe, unit
from petiole.simulation.trees.forms import Form, Fronds

_GOLDEN_ANGLE = np.radians(137.5)
_SPENT = -0.7  # Radians. Lower fronds fold up and hang, as a skirt around the trunk.
_RINGS = 60
_STATIONS = 12
_BREAST_HEIGHT = 1.3


def palm(rng: np.random.Generator, form: Form, fronds: Fronds, height: float) -> tuple[list[Part], float]:
    """A palm's trunk, leaf stalks and leaflets, and its diameter at breast height."""
    length = min(between(rng, fronds.length), 0.55 * height)
    lean = abs(rng.normal(0, 0.15))
    foot = Pose(np.array([0, 0, -0.3]), rng.uniform(0, 2 * np.pi), np.pi / 2 - lean)
    axis = arc(foot, height - 0.7 * length, -lean * rng.uniform(0, 1.5), steps=_RINGS).points
    rise = np.linspace(0, 1, _RINGS)
    radii = np.clip(height * between(rng, form.girth), 0.06, 0.35) * (1 - 0.25 * rise)
    radii *= 1 + rng.uniform(0.2, 1) * np.exp(-rise / 0.05)
    radii *= 1 + between(rng, (0.005, 0.08)) * rng.uniform(-1, 1, _RINGS)  # The scars of fallen fronds.
    diameter = 2 * float(np.interp(_BREAST_HEIGHT, axis[:, 2], radii))
    trunk = Part(pipe(axis, radii, 24).astype(np.float32), Organ.STEM)
    return [trunk, *rosette(rng, fronds, length, axis[-1], lowest=rng.uniform(-1.5, -0.3))], diameter


def rosette(
    rng: np.random.Generator, fronds: Fronds, length: float, heart: np.ndarray, lowest: float
) -> list[Part]:
    """The stalks and the leaflets of fronds that rise from a (3,) heart, from `lowest` radians to upright."""
    count, pairs = int(between(rng, fronds.count)), int(between(rng, fronds.pairs))
    bare, droop = rng.uniform(*fronds.stalk), rng.uniform(0.4, 1.4)
    keel, sag = rng.uniform(-1.5, 0.5), between(rng, (0.1, 3))  # A date's are stiff, and a coconut's hang.
    reach, breadth = length * between(rng, fronds.leaflet), rng.uniform(0.7, 2)
    skirt = rng.uniform(-1.4, _SPENT, count // 2 if lowest < _SPENT else 0)
    stalks, leaflets = [], []
    for number, elevation in enumerate([*skirt, *np.linspace(lowest, 1.4, count)]):
        start = Pose(heart, number * _GOLDEN_ANGLE + rng.normal(0, 0.2), elevation)
        own_length = length * rng.uniform(0.75, 1.05)
        bend = (
            min(droop, elevation + np.pi / 2) * np.cos(elevation / 1.3) * np.linspace(0, 1, _STATIONS) ** 1.6
        )
        rachis = arc(start, own_length, bend, rng.normal(0, 0.2), _STATIONS)
        stalks.append(pipe(rachis.points, length * np.linspace(0.009, 0.001, _STATIONS), 4))
        width = breadth * max((1 - bare) * own_length, 2 * reach) / pairs
        posture = (keel, sag) if elevation > _SPENT else (keel - 1, sag + 1)
        leaflets.append(_leaflets(rng, rachis, np.linspace(bare, 1, pairs), (reach, width), posture))
    return [Part(np.vstack(triangles).astype(np.float32), Organ.LEAF) for triangles in (stalks, leaflets)]


def _leaflets(
    rng: np.random.Generator,
    rachis: Curve,
    places: np.ndarray,
    size: tuple[float, float],
    posture: tuple[float, float],
) -> np.ndarray:
    """(T, 3, 3) straps on both sides of a rachis, which turn from square to it to along it at its tip.

    Args:
        places: (P,) shares of the way along.
        size: A leaflet's length and width.
        posture: How far leaflets are raised into a keel, and how far their ends hang.
    """
    (reach, width), (keel, sag) = size, posture
    left, above = rachis.frames(rng.normal(0, 0.5) * np.linspace(0, 1, _STATIONS))
    stations = np.column_stack([rachis.points, left, above]).T
    places = np.repeat(places, 2)
    at_places = np.column_stack([np.interp(places, np.linspace(0, 1, _STATIONS), row) for row in stations])
    bases, left, above = np.split(at_places, 3, axis=1)
    forward = np.cross(left, above)

    along = np.linspace(0, 1, len(places))[:, None]
    sides = np.resize([1, -1], (len(places), 1))
    angle = 1.4 * (1 - along**1.5) + 0.15
    outward = np.sin(angle) * (sides * left + keel * above) + np.cos(angle) * forward
    outward = unit(unit(outward) + rng.normal(0, 0.04, bases.shape) - [0, 0, sag / 2])
    # Leaflets lie edge to edge along the rachis, so that a scan shows a frond as two sheets.
    half = unit(np.cross(outward, np.cross(forward, outward) + rng.normal(0, 0.15, bases.shape))) * width / 2
    strides = reach / 2 * (0.55 + 0.45 * np.sin(np.pi * along))
    middles = bases + strides * outward
    tips = middles + strides * unit(outward - [0, 0, 2 * sag])
    outline = np.stack([bases - half / 2, middles - half, tips, middles + half, bases + half / 2], axis=1)
    return outline[:, [0, 1, 3, 0, 3, 4, 1, 2, 3]].reshape(-1, 3, 3)
