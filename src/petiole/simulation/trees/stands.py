"""Scenes: one tree cut from its forest, or a plot with its terrain and undergrowth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from petiole.simulation.parts import Organ, Part, between
from petiole.simulation.shapes import heading, ripple, triangulate
from petiole.simulation.trees.bodies import Tree, build, planted
from petiole.simulation.trees.forms import FORMS, Fronds, Preset
from petiole.simulation.trees.undergrowth import Floor, undergrowth
from petiole.simulation.truth import TreeTruth

_MOST_BUILT = 4
_GRID = 140
_STEEPEST = np.radians(33)


@dataclass(frozen=True, eq=False)
class Stand:
    """A scene in metres, centred on the origin.

    Attributes:
        feet: (n, 3) where the trees stand.
        half_width: Of the square that holds them.
        terrain: The ground's height at (..., 2) places, whether or not ``parts`` shows it.
    """

    parts: list[Part]
    trees: list[TreeTruth]
    feet: np.ndarray
    half_width: float
    terrain: RegularGridInterpolator


def stand(rng: np.random.Generator, species: Sequence[str], leaf_off: float, ground: bool) -> Stand:
    """One tree for each name. Those whose chance of being leaf-off exceeds ``leaf_off`` are bare."""
    first = FORMS[species[0]]
    height = between(rng, first.height)
    openness = {Preset: 1, Fronds: 2}.get(type(first.scaffold), 4)  # Of a forest, a grove and an orchard.
    gap = max(1.5, height * rng.uniform(0.16, 0.28) * openness)
    half_width = gap * (np.sqrt(len(species)) + 0.6) / 2
    terrain = _terrain(rng, half_width, between(rng, (0.01, 0.05)), ground or len(species) > 1)
    places = _places(rng, len(species), half_width - 0.3 * gap)
    feet = np.column_stack([places, terrain(places)])

    detail = max(0.25, len(species) ** -0.7)
    built: list[tuple[str, Tree]] = []
    parts, truths = [], []
    for plant, (name, foot) in enumerate(zip(species, feet, strict=True), 1):
        form, alike = FORMS[name], [tree for kind, tree in built if kind == name]
        if alike and len(built) >= _MOST_BUILT:
            tree, scale = alike[rng.integers(len(alike))], rng.uniform(0.7, 1.1)
        else:
            tall = float(np.clip(height * (rng.uniform(0.6, 1.1) if built else 1), *form.height))
            tree, scale = build(rng, form, tall, form.bare <= leaf_off, detail), 1.0
            built.append((name, tree))
        parts += planted(rng, tree.parts, foot, scale, plant)
        truth = TreeTruth(
            plant_id=plant,
            species=name,
            foot_x=foot[0],
            foot_y=foot[1],
            foot_z=foot[2],
            height=tree.height * scale,
            diameter=tree.diameter * scale,
            leaf_area=tree.leaf_area * scale**2,
        )
        truths.append(truth)
    if ground:
        x, y = np.meshgrid(*terrain.grid, indexing="ij")
        parts.append(Part(triangulate(np.dstack([x, y, terrain.values])).astype(np.float32), Organ.SOIL))
        parts += undergrowth(Floor(rng, terrain, half_width), height, FORMS["sapling"].bare <= leaf_off)
    return Stand(parts, truths, feet, half_width, terrain)


def _terrain(
    rng: np.random.Generator, half_width: float, rough: float, sloping: bool
) -> RegularGridInterpolator:
    """A slope with hollows, hummocks and clods. Beyond the square it keeps going."""
    line = np.linspace(-half_width, half_width, _GRID)
    places = np.dstack(np.meshgrid(line, line, indexing="ij"))
    heights = places @ heading(rng.uniform(0, 2 * np.pi), 0.0)[:2] * np.tan(rng.uniform(0, _STEEPEST))
    for wavelength, size in ((18, 10), (5, 3), (1.3, 0.7), (0.4, 0.3)):
        heights += rough * size * rng.uniform(0.4, 1.2) * ripple(rng, places, wavelength, 12)
    return RegularGridInterpolator((line, line), heights * sloping, bounds_error=False, fill_value=None)


def _places(rng: np.random.Generator, count: int, reach: float) -> np.ndarray:
    """(count, 2) places, each the roomiest of a few that were tried."""
    places = rng.uniform(-reach, reach, (1, 2)) * (count > 1)
    while len(places) < count:
        tried = rng.uniform(-reach, reach, (6, 2))
        room = np.linalg.norm(tried[:, None] - places, axis=2).min(axis=1)
        places = np.vstack([places, tried[room.argmax()]])
    return places
