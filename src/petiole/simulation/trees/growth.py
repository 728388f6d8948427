"""From Helios's regular scaffold to a tree that has lived: uneven, crooked, and dense with twigs."""

from dataclasses import replace

import numpy as np

from petiole.simulation.parts import between
from petiole.simulation.shapes import heading, ripple, unit
from petiole.simulation.trees.forms import Form, Grown
from petiole.simulation.trees.skeleton import Skeleton

UP = np.array([0.0, 0.0, 1.0])
_MOST_BRANCHLETS = 3_000
_TWIGS_PER_BRANCHLET = 5


def twig_length(height: float) -> float:
    """Tall trees bear longer twigs, though not in proportion."""
    return float(0.06 * np.sqrt(height))


def grow(rng: np.random.Generator, tree: Skeleton, form: Form, height: float, detail: float) -> Skeleton:
    """A scaffold, grown to about ``height`` metres. With less ``detail`` it has fewer twigs."""
    if isinstance(form.scaffold, Grown):
        return _crooked(rng, tree, form).scaled(height)
    tree = _crooked(rng, _weathered(rng, tree, form), form)
    if rng.random() < form.flat_top:
        tree = _flat_topped(rng, tree)
    twig = twig_length(height) * between(rng, form.twig)
    tree = _leaning(rng, tree.scaled(max(height - 2 * twig, height / 2) / tree.xyz[:, 2].max()))
    level, droop = rng.uniform(*form.level), rng.uniform(*form.droop)
    tree = _with_bole_shoots(rng, tree, form, twig)

    branchlets = int(_MOST_BRANCHLETS * detail)
    for length, nodes, most in ((2.4 * twig, 3, branchlets), (twig, 1, _TWIGS_PER_BRANCHLET * branchlets)):
        room = tree.lengths * tree.alive * (tree.carried < 4 * length)
        count = min(most, int(room.sum() / (0.45 * length)) + 1)
        bases = rng.choice(len(tree), count, p=room / room.sum())
        tree = tree.with_stems(bases, _shoots(rng, tree.steps[bases], length, nodes, level, droop))
    return tree


def _weathered(rng: np.random.Generator, tree: Skeleton, form: Form) -> Skeleton:
    """Limbs of unequal vigour, longer on the sunny side, that have shed their inner branches."""
    limbs = tree.starts & (tree.stem[tree.parent] == 0)
    sunny = unit(tree.steps) @ heading(rng.uniform(0, 2 * np.pi), 0.0)
    vigour = rng.normal(0, rng.uniform(0.06, 0.2), len(tree)) + rng.uniform(0, 0.35) * sunny
    leaders = tree.carried > 0.1 * tree.carried[0]
    tree = tree.scaled(np.exp(tree.from_foot(vigour * tree.starts * np.where(leaders, 0.3, 1)))[:, None])
    inner = tree.along[tree.parent] < rng.uniform(*form.shed) * rng.uniform(0.5, 1.4, len(tree))
    lost = rng.random(len(tree)) < rng.uniform(0, 0.15)
    tree = tree.without(tree.starts & ~leaders & (lost | inner & ~limbs))
    low = tree.xyz[:, 2] < np.quantile(tree.xyz[tree.starts, 2], 0.15)
    dead = tree.starts & low & (tree.carried < 0.03 * tree.carried[0]) & (rng.random(len(tree)) < 0.25)
    return replace(tree, alive=tree.from_foot(dead.astype(int)) == 0)


def _crooked(rng: np.random.Generator, tree: Skeleton, form: Form) -> Skeleton:
    """Each stem wanders on its own, the less the more it carries. The finest level out."""
    places = tree.xyz + rng.uniform(0, 50, (tree.stem.max() + 1, 3))[tree.stem]
    bends = np.column_stack([ripple(rng, places, 0.3) + 0.7 * ripple(rng, places, 0.07) for _ in range(3)])
    bends += rng.normal(size=(tree.stem.max() + 1, 3))[tree.stem]
    load = tree.carried / tree.carried[0]
    amount = between(rng, form.crook) * np.interp(load, [0.02, 0.25, 1], [1, 0.55, 0.08])
    amount[tree.stem == 0] *= rng.uniform(0.3, 1)
    directions = unit(tree.steps) + amount[:, None] * (0.6 * bends + rng.normal(0, 0.3, bends.shape))
    side_branch = (tree.stem != 0) & (tree.from_foot(tree.starts.astype(int)) > 1) & (tree.carried < 0.12)
    directions[side_branch, 2] *= 1 - 0.8 * rng.uniform(*form.level)
    return replace(tree, steps=unit(directions) * tree.lengths[:, None])


def _flat_topped(rng: np.random.Generator, tree: Skeleton) -> Skeleton:
    """The top pressed down and outwards, like an umbrella."""
    xyz = tree.xyz.copy()
    excess = np.maximum(xyz[:, 2] - np.quantile(xyz[:, 2], rng.uniform(0.25, 0.55)), 0)
    xyz[:, 2] -= excess - 0.12 * np.tanh(excess / 0.2)
    xyz[:, :2] *= 1 + excess[:, None]
    return replace(tree, steps=xyz - xyz[tree.parent])


def _leaning(rng: np.random.Generator, tree: Skeleton) -> Skeleton:
    lean, sweep = rng.normal(0, rng.choice([0.02, 0.02, 0.04, 0.11]), (2, 3)) * (1, 1, 0)
    rise = tree.xyz[:, 2:] / tree.xyz[:, 2].max()
    return replace(tree, steps=tree.steps + tree.steps[:, 2:] * (lean + sweep * (rise - 0.5)))


def _with_bole_shoots(rng: np.random.Generator, tree: Skeleton, form: Form, twig: float) -> Skeleton:
    """Dead branches and leafy suckers on the trunk, below the crown and in it."""
    heights = tree.xyz[:, 2] / tree.xyz[:, 2].max()
    for most, alive in ((form.snags, False), (form.suckers, True)):
        bole = np.flatnonzero((tree.stem[: len(heights)] == 0) & (heights < 0.75))
        bole = bole[heights[bole] >= heights[bole].max() * rng.uniform(0.05, 0.7)]
        bases = rng.choice(bole, int(most * rng.random() ** 2))
        steps = _shoots(rng, tree.steps[bases], twig * rng.uniform(2, 6), 5, 0.9, 0.0 if alive else 0.3)
        tree = tree.with_stems(bases, steps, alive)
    return tree


def _shoots(
    rng: np.random.Generator, axes: np.ndarray, length: float, nodes: int, level: float, droop: float
) -> np.ndarray:
    """(S, nodes, 3) steps of shoots that leave stems with these (S, 3) directions."""
    axes = unit(axes)
    directions = 0.8 * axes + unit(np.cross(axes, rng.normal(size=axes.shape)))
    directions = unit(directions * (1, 1, 1 - level))[:, None]
    sag = droop * np.linspace(1.3, 0.5, nodes)[::-1, None] * UP
    steps = unit(directions - sag + rng.normal(0, 0.17, (len(axes), nodes, 3)))
    return steps * (length / nodes * rng.uniform(0.4, 1.5, (len(axes), 1, 1)))
