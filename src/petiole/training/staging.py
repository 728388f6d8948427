"""How plants are set out to be scanned: potted, in trays, among props, or cut up.

Lengths are in units of the typical leaf's size.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.rotations import turn_about_z
from petiole.simulation.clutter import support
from petiole.simulation.parts import Organ, Part, Span, Surface, between
from petiole.simulation.props import marker, stick, tag
from petiole.simulation.surroundings import surround
from petiole.training.distortions import waves
from petiole.training.specimen import MOST_POINTS, Specimen

_MOST_ON_A_PROP = 5000
_CLOTH = (10, 35)  # Its width: from three leaves across, so that it cannot pass for one.
_MOST_ACROSS_A_CLOTH = 130  # Points.
_SPARSE_BENCH = 0.3  # The share that a scanner sees at a slant,
_SPARSER = (2, 12)  # and the factor on their spacing.
_FEWEST_ON_A_LEAF = 60  # Fewer points are no shape to show alone,
_FEWEST_ON_A_BARE_PLANT = 600  # and nor are these.


def pot(specimen: Specimen, soil: np.ndarray, stem: np.ndarray, rng: Generator) -> Specimen:
    """Stand a bare, upright plant in a simulated pot or on soil. `soil` and `stem` mark the (K,) classes."""
    if not (specimen.upright and soil.any()) or specimen.may_be(soil).any():
        return specimen
    if specimen.organs.any() and rng.random() < 0.25:  # So deep that its lowest leaves lie on the soil.
        heights = specimen.xyz[:, 2]
        specimen = specimen.take(heights >= np.quantile(heights[specimen.organs > 0], rng.uniform(0, 0.03)))
    return specimen.plus(surround(rng, specimen.xyz, specimen.spacing, 30_000, specimen.may_be(stem)), soil)


def tray(plant: Callable[[], Specimen], rng: Generator, gaps: Span) -> Specimen:
    """Stand up to nine plants of unlike sizes side by side, with `gaps` between centres in crown widths."""
    scene = None
    places: list[np.ndarray] = []
    reaches: list[float] = []
    unevenness, roominess = between(rng, (0.1, 0.6)), between(rng, gaps)
    for _ in range(rng.integers(2, 10)):
        specimen, scale, angle = plant(), np.exp(rng.normal(0, unevenness)), rng.uniform(0, 2 * np.pi)
        turn = turn_about_z(angle)
        xyz = (specimen.xyz - [*specimen.xyz[:, :2].mean(axis=0), specimen.xyz[:, 2].min()]) @ (turn * scale)
        reach, place = np.quantile(np.hypot(xyz[:, 0], xyz[:, 1]), 0.95) * roominess, np.zeros(3)
        while any(np.linalg.norm(place - p) < reach + r for p, r in zip(places, reaches, strict=True)):
            place = place + 0.2 * max(reach, 0.1) * turn[0]
        places.append(place)
        reaches.append(reach)
        if scene is None:
            scene = replace(specimen, xyz=xyz.astype(np.float32), spacing=specimen.spacing * scale)
        else:
            joined = scene.beside(replace(specimen, xyz=xyz + place))
            spacing = scene.spacing * (specimen.spacing * scale / scene.spacing) ** (1 / len(places))
            scene = replace(joined, spacing=spacing, upright=scene.upright and specimen.upright)
        if len(scene) > MOST_POINTS:
            break
    assert scene is not None
    return scene


def bench(scene: Specimen, soil: np.ndarray, rng: Generator, margins: Span = (0.05, 0.5)) -> Specimen:
    """Put a bench under it all, whose `margins` are in widths of the scene."""
    low, high = scene.xyz.min(axis=0), scene.xyz.max(axis=0)
    margin = (high - low).max() * between(rng, margins)
    spacing = scene.spacing * (between(rng, _SPARSER) if rng.random() < _SPARSE_BENCH else 1)
    top = _table_top(low[:2] - margin, high[:2] + margin, spacing, rng)
    return scene.plus(top + np.array([0, 0, low[2]]), soil)


def add_props(specimen: Specimen, soil: np.ndarray, rng: Generator) -> Specimen:
    """Put tags, scale markers or sticks on the soil, clear of the plant. They count as soil."""
    on_soil = specimen.may_be(soil)
    ground, plant = specimen.xyz[on_soil], specimen.xyz[~on_soil & specimen.allowed.any(axis=1)]
    if not (specimen.upright and len(ground) and len(plant)):
        return specimen
    size, near, under = np.ptp(plant, axis=0).max(), quick_tree(plant), quick_tree(ground)
    for prop, chance, most in ((tag, 0.6, 2), (marker, 0.45, 3), (stick, 0.25, 12)):
        for _ in range(rng.integers(1, most + 1) * (rng.random() < chance)):
            around = np.linalg.norm(ground[:, :2] - rng.choice(ground)[:2], axis=1) <= 0.03 * size
            place = ground[around][ground[around, 2].argmax()]
            points = sampled(prop(rng, size), specimen.spacing, rng) + place
            if prop is stick:  # In mid-air it would be a stem.
                points = points[_within(under, points, 0.04 * size)]
            if _within(near, points, 0.3).sum() < 0.03 * len(points):
                specimen = specimen.plus(points, soil)
    return specimen


def stake(specimen: Specimen, soil: np.ndarray, stem: np.ndarray, rng: Generator) -> Specimen:
    """Tie an upright plant to canes or a string, which count as soil."""
    stalk, plant = specimen.xyz[specimen.may_be(stem)], specimen.xyz[specimen.plants > 0]
    if not (specimen.upright and soil.any() and len(stalk) and len(plant)):
        return specimen
    width, _, height = np.ptp(plant, axis=0)
    canes = support(rng, max(height, width / 2), width).triangles
    return specimen.plus(sampled(canes, specimen.spacing, rng) + stalk[stalk[:, 2].argmin()], soil)


def drape(scene: Specimen, soil: np.ndarray, rng: Generator) -> Specimen:
    """Lay a crumpled cloth on the surroundings, clear of the plants, as a camera sees it from above."""
    ground, plants = scene.xyz[scene.may_be(soil)], scene.xyz[scene.plants > 0]
    if not (scene.upright and len(ground)):
        return scene
    width = between(rng, _CLOTH)
    count = int(np.clip(width / scene.spacing / between(rng, (1, 2)), 10, _MOST_ACROSS_A_CLOTH))
    steps = np.linspace(-width / 2, width / 2, count)
    plan = np.stack(np.meshgrid(steps, steps, [0.0]), axis=-1).reshape(-1, 3)
    fold = width * between(rng, (0.25, 0.9))
    heights = sum(size * np.abs(waves(plan, size, 1, rng)[:, 0]) for size in (fold, fold / 2.5))
    heights *= rng.choice([-1, 1]) * between(rng, (0.1, 0.4))
    slopes = np.hypot(*np.gradient(np.reshape(heights, (count, count)), steps, steps)).ravel()
    outline = width * (0.42 + 0.08 * waves(plan, width / 2, 1, rng)[:, 0])
    seen = (np.hypot(plan[:, 0], plan[:, 1]) < outline) & (slopes < between(rng, (1.3, 5)))
    plan[:, 2] = heights - np.min(heights) + rng.normal(0, between(rng, (0.003, 0.1)), len(plan))
    place = rng.choice(ground) + np.append(rng.normal(0, width / 2, 2), 0)
    cloth = plan[seen] @ turn_about_z(rng.uniform(0, np.pi)) + place
    cloth = cloth[~shaded(cloth, plants, 2.0)]
    hidden = shaded(scene.xyz, cloth, 2 * width / count)
    return scene.take(~hidden).plus(cloth, soil)


def cut_leaves(specimen: Specimen, soil: np.ndarray, leaf: np.ndarray, rng: Generator) -> Specimen:
    """Keep one leaf, perhaps with a stub of its stalk, or lay a few side by side on a table."""
    counts = np.bincount(specimen.organs, specimen.may_be(leaf))[1:]
    numbers = np.flatnonzero(counts >= _FEWEST_ON_A_LEAF) + 1
    if not len(numbers):
        return specimen
    on_table, stub = bool(soil.any()) and rng.random() < 0.4, rng.uniform(0, 1.5) * (rng.random() < 0.5)
    chances = counts[numbers - 1] / counts[numbers - 1].sum()
    stalks = (specimen.organs == 0) & ~specimen.may_be(soil)
    scene, edge = None, 0.0
    for number in rng.choice(numbers, rng.integers(1, 6) if on_table else 1, p=chances):
        kept = specimen.organs == number
        kept[stalks] = _within(quick_tree(specimen.xyz[kept]), specimen.xyz[stalks], stub)
        piece = specimen.take(kept)
        xyz = laid_flat(piece.xyz, rng, askew=0.3) + np.array([0, edge, 0], np.float32)
        edge = xyz[:, 1].max() + rng.uniform(0.2, 2)
        scene = replace(piece, xyz=xyz) if scene is None else scene.beside(replace(piece, xyz=xyz))
    assert scene is not None
    scene = replace(scene, plants=np.minimum(scene.plants, 1))  # Loose leaves are no plants of their own.
    if on_table:
        scene = scene.plus(_table(scene, rng), soil)
    return replace(zoomed(scene, between(rng, (1, 2.5))), upright=on_table)


def defoliate(specimen: Specimen, leaf: np.ndarray, rng: Generator) -> Specimen:
    """Strip off every leaf, as is done before a plant's branching is scanned."""
    bare = specimen.take(~specimen.may_be(leaf))
    if np.count_nonzero(bare.plants) < _FEWEST_ON_A_BARE_PLANT:
        return specimen
    return zoomed(bare, between(rng, (1, 3)))


def zoomed(scene: Specimen, zoom: float) -> Specimen:
    """The scene at another size. The first look at a small one is a close one."""
    return replace(scene, xyz=scene.xyz * np.float32(zoom), spacing=scene.spacing * zoom)


def laid_flat(xyz: np.ndarray, rng: Generator, askew: float) -> np.ndarray:
    """(N, 3) points lying along x, or about `askew` radians off it, with y and z from 0."""
    centred = xyz - xyz.mean(axis=0)
    flat = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1] @ turn_about_z(rng.normal(0, askew))
    return np.asarray(flat - [0, *flat[:, 1:].min(axis=0)], np.float32)


def _table(leaves: Specimen, rng: Generator) -> np.ndarray:
    """(M, 3) points of a table top at z = 0, but for what the leaves hide from above."""
    plan, margin = leaves.xyz[:, :2], rng.uniform(0.5, 4, 2)
    top = _table_top(plan.min(axis=0) - margin, plan.max(axis=0) + margin, leaves.spacing, rng)
    return np.asarray(top[~shaded(top, leaves.xyz, leaves.spacing)])


def shaded(xyz: np.ndarray, above: np.ndarray, reach: float) -> np.ndarray:
    """(N,) bool: the points that lie within reach of any of those `above`, in plan."""
    return _within(quick_tree(above[:, :2]), xyz[:, :2], reach)


def _table_top(low: np.ndarray, high: np.ndarray, spacing: float, rng: Generator) -> np.ndarray:
    """(M, 3) points of a rectangle at z = 0 between these (2,) corners."""
    places = rng.uniform(low, high, (min(int(np.prod(high - low) / spacing**2), 20_000), 2))
    return np.column_stack([places, rng.normal(0, spacing * rng.uniform(0.02, 0.25), len(places))])


def _within(tree: KDTree, points: np.ndarray, reach: float) -> np.ndarray:
    return np.asarray(np.isfinite(tree.query(points, distance_upper_bound=reach)[0]))


def sampled(triangles: np.ndarray, spacing: float, rng: Generator, most: int = _MOST_ON_A_PROP) -> np.ndarray:
    """(M, 3) noisy points on (T, 3, 3) triangles, about `spacing` apart."""
    surface = Surface([Part(triangles, Organ.SOIL)])
    points = surface.sample(rng, min(int(surface.areas.sum() / spacing**2) + 1, most))[0]
    return points + rng.normal(0, spacing * rng.uniform(0.03, 0.3), points.shape)
