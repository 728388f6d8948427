"""Which changes are made to a scan, so that it looks like many: of the plant, its setting and its scanner."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from petiole.core.classes import Role, role_of
from petiole.simulation.parts import between
from petiole.training import scanning, staging
from petiole.training.config import Augmentation
from petiole.training.distortions import (
    close_whorl,
    crumple,
    detach,
    has_stem_and_blades,
    is_grass,
    lean,
    prune,
    stretch,
    warp,
    widen_collars,
)
from petiole.training.overhang import overhang
from petiole.training.specimen import FEWEST_POINTS, Specimen

_CRUMPLED = 0.25  # Times the share that is warped.
_LEANING = 0.2  # Likewise.
_SMEARED, _SMEARED_IF_BARE = 0.05, 1.3  # Times the share with noise. Smeared twigs look like narrow leaves.
_TWIGS = (0.3, 0.9)  # So small, they are thinner than a laser's error in range, and become flat ribbons.
_WEBBED = 0.6  # Likewise, of fruit alone: a mesh spans the branches of a tassel.
_DETACHED_HERBS = 0.1  # Times the share of grasses. Few other plants are meshed organ by organ.
_SKIN = (0.04, 0.13)  # The depths that hide the leaves of a whorl. A phone's is about 0.06.
_OVERHEAD_TRAYS = 0.4  # The share of the views from above that show several pots.
_GAPS = (0.22, 1.3)  # In crown widths, from a drilled row's to a bench's.
_GAPS_FROM_ABOVE = (0.4, 1.4)  # Without their feet, closer plants look like one.
_STAKED = 0.9  # Times the share with props. A plant that was cut from its soil seldom keeps its stake.
_ON_A_FLOOR = 0.5  # Likewise, of potted plants.
_FLOORS = (0.2, 6.0)  # Their margins, from a table's to a hall's.
_RESCANNED, _SPARSE_SOIL, _FRAYED = 0.35, 0.07, 0.65  # Shares of the whole scenes.


def augment(
    draw: Callable[[], Specimen], chances: Augmentation, classes: Sequence[str], rng: Generator
) -> Specimen:
    """A changed copy of one drawn specimen, or a tray of several."""
    roles = np.array([role_of(name) for name in classes])
    soil, stem, leaf, fruit = (roles == role for role in (Role.GROUND, Role.STEM, Role.LEAF, Role.ORGAN))
    is_overhead = rng.random() < chances.overhead

    def plant(specimen: Specimen) -> Specimen:
        specimen = _regrown(_remodelled(specimen, chances, stem, leaf, rng), chances, rng)
        if rng.random() < chances.overhang:
            specimen = overhang(specimen, soil, leaf, rng)
        if is_overhead or rng.random() < chances.surroundings:
            specimen = staging.pot(specimen, soil, stem, rng)
        specimen = staging.add_props(specimen, soil, rng) if rng.random() < chances.props else specimen
        staked = chances.props * (_STAKED if specimen.may_be(soil).any() else _STAKED / 5)
        return staging.stake(specimen, soil, stem, rng) if rng.random() < staked else specimen

    def lone_plant() -> Specimen:
        specimen = draw()
        return plant(first if specimen.is_staged else specimen)

    if (first := draw()).is_staged:
        return _whole_scene(first, chances, soil, rng)
    if rng.random() < chances.bare:
        first = staging.defoliate(first, leaf, rng)
    is_bare = not first.may_be(leaf).any()
    if rng.random() < chances.noise * (_SMEARED_IF_BARE if is_bare else _SMEARED):
        first = scanning.smear(staging.zoomed(first, between(rng, _TWIGS)) if is_bare else first, rng)
    elif rng.random() < chances.noise * _WEBBED:
        first = scanning.smear(first, rng, first.may_be(fruit) & ~first.may_be(stem))
    in_tray = rng.random() < (_OVERHEAD_TRAYS if is_overhead else chances.tray)
    gaps = _GAPS_FROM_ABOVE if is_overhead else _GAPS
    scene = staging.tray(lone_plant, rng, gaps) if in_tray else plant(first)
    if is_overhead and scene.upright and scene.may_be(soil).any():
        return scanning.from_above(scene, soil, rng)
    on_a_floor = chances.props * _ON_A_FLOOR if scene.may_be(soil).any() else chances.floor
    if scene.upright and soil.any() and rng.random() < on_a_floor:
        scene = staging.bench(scene, soil, rng, _FLOORS)
    elif rng.random() < chances.cut:
        scene = staging.cut_leaves(scene, soil, leaf, rng)
    return rescan(scene, chances, rng)


def rescan(scene: Specimen, chances: Augmentation, rng: Generator) -> Specimen:
    """The scene as another scanner might have recorded it."""
    changes = [
        (chances.swell, scanning.swell),
        (chances.one_side, scanning.one_side),
        (chances.holes, scanning.holes),
        (chances.noise, scanning.noise),
        (chances.thin, scanning.thin),
        (chances.lines, scanning.lines),
        (chances.strays, scanning.strays),
    ]
    return _sometimes(scene, changes, rng)


def _whole_scene(scene: Specimen, chances: Augmentation, soil: np.ndarray, rng: Generator) -> Specimen:
    """Bent, its stakes and walls would be lost, and it is scanned already, so it is changed less."""
    scene = stretch(scene, rng, strength=0.6) if rng.random() < chances.warp else scene
    scene = staging.drape(scene, soil, rng) if rng.random() < chances.props else scene
    scene = scanning.fray_soil(scene, soil, rng) if rng.random() < _FRAYED else scene
    scene = scanning.thin_soil(scene, soil, rng) if rng.random() < _SPARSE_SOIL else scene
    return rescan(scene, chances, rng) if rng.random() < _RESCANNED else scene


def _remodelled(
    specimen: Specimen, chances: Augmentation, stem: np.ndarray, leaf: np.ndarray, rng: Generator
) -> Specimen:
    """Perhaps as a mesh or a phone gives it.

    People call a grass's whorl leaf where they see its blades, and stem where they do not. So it is closed
    only together with a change that shows why.
    """
    if chances.skin and rng.random() < chances.skin and has_stem_and_blades(specimen, stem):
        sheathed = widen_collars(close_whorl(specimen, stem, leaf, rng), stem, rng)
        return scanning.wrap(sheathed, max(rng.uniform(*_SKIN), scanning.THINNEST * specimen.spacing), rng)
    if rng.random() >= chances.detach:
        return specimen
    if is_grass(specimen, stem):
        return detach(close_whorl(specimen, stem, leaf, rng), rng, stem)
    return detach(specimen, rng, stem) if rng.random() < _DETACHED_HERBS else specimen


def _regrown(specimen: Specimen, chances: Augmentation, rng: Generator) -> Specimen:
    changes = [
        (chances.prune, prune),
        (_CRUMPLED * chances.warp, crumple),
        (chances.warp, warp),
        (_LEANING * chances.warp, lean),
    ]
    return _sometimes(specimen, changes, rng)


def _sometimes(
    specimen: Specimen,
    changes: Sequence[tuple[float, Callable[[Specimen, Generator], Specimen]]],
    rng: Generator,
) -> Specimen:
    for chance, change in changes:
        if rng.random() < chance and len(changed := change(specimen, rng)) >= FEWEST_POINTS:
            specimen = changed
    return specimen
