"""Scenes: one tree cut from its forest, or a plot with its terrain and undergrowth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from petiole.simulation.parts import Organ, Part, between
from petiole.simulation.shapes import heading, pipe, ripple, triangulate
from petiole.simulation.trees.bodies import Tree, build
from petiole.simulation.trees.forms import FORMS, Preset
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
    gap = max(1.5, height * rng.uniform(0.16, 0.28) * (1 if isinstance(first.scaffold, Preset) else 4))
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
        parts += _planted(rng, tree, foot, scale, plant)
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
        parts += _undergrowth(rng, terrain, half_width, height, FORMS["sapling"].bare <= leaf_off)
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


def _planted(rng: np.random.Generator, tree: Tree, foot: np.ndarray, scale: float, plant: int) -> list[Part]:
    """A tree's parts, turned at random and set on the ground."""
    cos, sin, _ = heading(rng.uniform(0, 2 * np.pi), 0.0)
    turn = (scale * np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])).astype(np.float32)
    moved = [part.triangles.reshape(-1, 3) @ turn + foot.astype(np.float32) for part in tree.parts]
    return [
        replace(part, triangles=corners.reshape(-1, 3, 3), plant=plant)
        for part, corners in zip(tree.parts, moved, strict=True)
    ]


def _undergrowth(
    rng: np.random.Generator, terrain: RegularGridInterpolator, half_width: float, canopy: float, leafy: bool
) -> list[Part]:
    """Saplings, fallen logs and, in the growing season, patches of herbs."""

    def scattered(per_square_metre: float) -> np.ndarray:
        places = rng.uniform(-half_width, half_width, (rng.poisson(per_square_metre * 4 * half_width**2), 2))
        return np.column_stack([places, terrain(places)])

    sapling = build(rng, FORMS["sapling"], min(4.0, 0.3 * canopy), leafy, detail=0.03)
    parts = []
    for foot in scattered(0.06 * rng.random() ** 2):
        parts += _planted(rng, sapling, foot, between(rng, (0.3, 1.6)), 0)
    for start in scattered(0.012 * rng.random()):
        line = start + np.linspace(0, rng.uniform(1, 6), 6)[:, None] * heading(rng.uniform(0, 2 * np.pi), 0.0)
        line, radius = line.clip(-half_width, half_width), between(rng, (0.03, 0.2))
        first, last = terrain(line[[0, -1], :2])
        line[:, 2] = np.linspace(first, last, len(line)) + radius
        parts.append(Part(pipe(line, radius).astype(np.float32), Organ.STEM))
    if leafy:
        herbs = scattered(40 * rng.random() ** 2)
        herbs = herbs[ripple(rng, herbs[:, :2], 5, 10) > rng.uniform(0, 1)]
        herbs[:, 2] += 0.1 + rng.random(len(herbs)) * rng.uniform(0.1, 0.6)
        corners = herbs[:, None] + rng.normal(0, 0.05, (len(herbs), 3, 3)) * (1, 1, 0.5)
        parts.append(Part(corners.astype(np.float32), Organ.LEAF))
    return parts
