"""A tree's surfaces: bark round its skeleton, and leaves on its twigs."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.simulation.parts import Organ, Part, area_vectors, between
from petiole.simulation.shapes import heading, ripple, unit
from petiole.simulation.trees.forms import Form, Fronds, Grown
from petiole.simulation.trees.growth import UP, grow, twig_length
from petiole.simulation.trees.palms import palm
from petiole.simulation.trees.scaffolds import scaffold
from petiole.simulation.trees.skeleton import Skeleton

_MOST_LEAVES = 80_000
_THINNEST = 0.002
_BREAST_HEIGHT = 1.3
_ASIDE = unit(np.array([0.83, 0.41, -0.38]))


@dataclass(frozen=True, eq=False)
class Tree:
    """Parts with the foot at the origin, and true sizes in metres.

    Twigs among leaves are ``LEAF``, as people label them, and thin living branches ``STEM_OR_LEAF``.
    """

    parts: list[Part]
    height: float
    diameter: float
    leaf_area: float


def build(rng: np.random.Generator, form: Form, height: float, leafy: bool, detail: float = 1.0) -> Tree:
    """A random tree. With less ``detail`` it has fewer twigs, and fewer but larger leaves."""
    if isinstance(form.scaffold, Fronds):
        return _palm(rng, form, form.scaffold, height, leafy)
    tree = grow(rng, scaffold(rng, form.scaffold), form, height, detail)
    radii = _radii(rng, tree, form, height)
    twig = twig_length(height)
    vine = isinstance(form.scaffold, Grown)
    bearing = tree.alive & (tree.carried < (10 if vine else 3) * twig)
    organs = np.full(len(tree), Organ.STEM)
    if leafy:
        organs[tree.alive & (radii < 0.03 * twig)] = Organ.STEM_OR_LEAF
        organs[bearing] = Organ.STEM_OR_LEAF if vine else Organ.LEAF

    sizes = np.digitize(radii, (0.015, 0.05))
    parts = [Part(_trunk(rng, tree, radii, form), Organ.STEM)]
    for organ in (Organ.STEM, Organ.STEM_OR_LEAF, Organ.LEAF):
        for size, sides in enumerate((3, 7, 16)):
            nodes = np.flatnonzero((tree.stem > 0) & (organs == organ) & (sizes == size))
            parts.append(Part(_sleeves(*_rings(tree, nodes, radii, sides)), organ))
    leaf_area = 0.0
    if leafy:
        leaf_area = between(rng, form.cover) * _shaded_area(tree.xyz[bearing], twig)
        parts.append(Part(_leaves(rng, tree, bearing, form, leaf_area, detail), Organ.LEAF))
    trunk = tree.stem == 0
    diameter = 2 * np.interp(_BREAST_HEIGHT, tree.xyz[trunk, 2], radii[trunk])
    return Tree(parts, _top(parts), float(diameter), leaf_area)


def planted(
    rng: np.random.Generator, parts: list[Part], foot: np.ndarray, scale: float, plant: int
) -> list[Part]:
    """A plant's parts, turned at random and set on the ground."""
    cos, sin, _ = heading(rng.uniform(0, 2 * np.pi), 0.0)
    turn = (scale * np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])).astype(np.float32)
    moved = [part.triangles.reshape(-1, 3) @ turn + foot.astype(np.float32) for part in parts]
    return [
        replace(part, triangles=corners.reshape(-1, 3, 3), plant=plant)
        for part, corners in zip(parts, moved, strict=True)
    ]


def _palm(rng: np.random.Generator, form: Form, fronds: Fronds, height: float, leafy: bool) -> Tree:
    parts, diameter = palm(rng, form, fronds, height)
    leaf_area = np.linalg.norm(area_vectors(parts[-1].triangles), axis=1).sum() * leafy
    parts = parts if leafy else parts[:1]
    return Tree(parts, _top(parts), diameter, float(leaf_area))


def _top(parts: list[Part]) -> float:
    return float(max(part.triangles[..., 2].max(initial=0) for part in parts))


def _radii(rng: np.random.Generator, tree: Skeleton, form: Form, height: float) -> np.ndarray:
    """(N,) by the pipe model, with a taper up the bole and a flare at its foot."""
    rise = tree.xyz[:, 2].clip(0) / height
    radii = height * between(rng, form.girth) * (tree.carried / tree.carried[0]) ** rng.uniform(*form.pipe)
    radii *= 1 - rng.uniform(0.2, 0.5) * rise.clip(max=0.7)
    radii *= 1 + rng.uniform(0.1, 0.6) * np.exp(-rise / 0.02)
    return np.maximum(radii, _THINNEST + ~tree.alive * height * rng.uniform(1e-4, 4e-4))


def _rings(tree: Skeleton, nodes: np.ndarray, radii: np.ndarray, sides: int) -> tuple[np.ndarray, np.ndarray]:
    """(n, sides, 3) rings at the start and the end of each node's step."""
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]

    def spokes(at: np.ndarray) -> np.ndarray:
        forward = unit(tree.steps[np.maximum(at, 1)])
        left = unit(np.cross(forward, _ASIDE))
        around = np.cos(turn) * left[:, None] + np.sin(turn) * np.cross(forward, left)[:, None]
        return radii[at, None, None] * around

    parents = tree.parent[nodes]
    behind = np.where(tree.starts[nodes], nodes, parents)
    return tree.xyz[parents, None] + spokes(behind), tree.xyz[nodes, None] + spokes(nodes)


def _sleeves(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(T, 3, 3) triangles between pairs of rings."""
    a, d = starts.astype(np.float32), ends.astype(np.float32)
    b, c = np.roll(a, -1, axis=1), np.roll(d, -1, axis=1)
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)


def _trunk(rng: np.random.Generator, tree: Skeleton, radii: np.ndarray, form: Form) -> np.ndarray:
    """(T, 3, 3): a trunk, not quite round, with ridges or buttresses, that runs on into the soil."""
    sides, nodes = 40, np.flatnonzero(tree.stem == 0)
    starts, ends = _rings(tree, nodes[1:], radii, sides)
    rings, axis = np.concatenate([starts[:1], ends]), tree.xyz[nodes, None]
    spread, rise = (rng.uniform(1, 4), rng.uniform(2, 6)) if rng.random() < form.buttressed else (0.3, 1.5)
    fins = np.zeros(sides)
    fins[rng.choice(sides // 4, rng.integers(3, 7), replace=False) * 4] = 1
    fins = (fins + 0.35 * (np.roll(fins, 1) + np.roll(fins, -1))) * rng.uniform(0.5, 1.2, sides)
    swell = spread * fins * np.exp(-axis[..., 2] / (rise * radii[0]))
    swell += rng.uniform(0.01, 0.07) * ripple(rng, rings * (1, 1, 0.25), 2 * radii[0], 12)
    rings = rings + (rings - axis) * swell[..., None]
    rings = np.concatenate([rings[:1] - 3 * radii[0] * UP, rings])
    return _sleeves(rings[:-1], rings[1:])


def _shaded_area(xyz: np.ndarray, cell: float) -> float:
    """The area of ground under some points."""
    columns = np.floor(xyz[:, :2] / cell)
    return len(np.unique(columns[:, 0] + 1j * columns[:, 1])) * cell**2


def _leaves(
    rng: np.random.Generator, tree: Skeleton, bearing: np.ndarray, form: Form, area: float, detail: float
) -> np.ndarray:
    """(T, 3, 3): kites of this total area, in patches of denser and thinner foliage."""
    length, aspect = between(rng, form.leaf), between(rng, form.aspect)
    count = int(np.clip(2 * area / (aspect * length**2), 1, _MOST_LEAVES * detail))
    patches = ripple(rng, tree.xyz, tree.xyz[:, 2].max() * rng.uniform(0.08, 0.3), 10)
    room = tree.lengths * bearing * np.exp(rng.uniform(0.1, 0.7) * patches)
    nodes = np.repeat(np.arange(len(tree)), rng.multinomial(count, room / room.sum()))

    def noise() -> np.ndarray:
        return rng.standard_normal((count, 3), np.float32)

    steps = tree.steps[nodes].astype(np.float32)
    bases = tree.xyz[nodes].astype(np.float32) - steps * rng.random((count, 1), np.float32) ** 1.5
    forward = unit(steps) + noise()
    if form.hanging:
        forward = unit(forward)
        forward[:, 2] -= 2
    normals = noise() * (9 if form.hanging else between(rng, form.tilt) * 0.7)
    normals[:, 2] += 1
    left = unit(np.cross(normals, forward))
    forward = unit(forward if form.hanging else np.cross(left, normals))
    bases += noise() * float(rng.uniform(0.02, 0.18) * twig_length(tree.xyz[:, 2].max()))
    sizes = rng.uniform(0.7, 1.3, (count, 1)).astype(np.float32)
    sizes *= np.sqrt(2 * area / aspect / (sizes**2).sum())
    bases += forward * sizes * rng.uniform(0.1, 0.6)
    tips, middles, half = bases + forward * sizes, bases + 0.45 * forward * sizes, left * sizes * aspect / 2
    return np.stack([bases, middles - half, tips, bases, tips, middles + half], axis=1).reshape(-1, 3, 3)
