"""Changes that make one scan look like many: of the plant, of its setting, and of the scanner.

Lengths are in units of the typical leaf's size.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from petiole.core.classes import Role, role_of
from petiole.geometry.voxels import point_spacing
from petiole.simulation.parts import between
from petiole.simulation.shapes import heading, unit
from petiole.training.config import Augmentation
from petiole.training.specimen import MOST_POINTS, Specimen, organ_shapes
from petiole.training.staging import add_props, bench, cut_leaves, defoliate, pot, stake, tray

_FEWEST_POINTS = 100  # A change that leaves fewer is undone.
_CRUMPLED = 0.25  # Times the share that is warped.
_LEANING = 0.2  # Likewise.
_SMEARED, _SMEARED_IF_BARE = 0.1, 1.0  # Times the share with noise. Smeared twigs look like narrow leaves.
_DETACHED_HERBS = 0.1  # Times the share of grasses. Few other plants are meshed organ by organ.
_LEAVES_WITH_A_WHORL = 6
_OVERHEAD_TRAYS = 0.4  # The share of the views from above that show several pots.
_STAKED = 0.9  # Times the share with props. A plant that was cut from its soil seldom keeps its stake.
_RESCANNED, _SPARSE_SOIL, _FRAYED = 0.35, 0.07, 0.65  # Shares of the whole scenes.


def augment(
    draw: Callable[[], Specimen], chances: Augmentation, classes: Sequence[str], rng: Generator
) -> Specimen:
    """A changed copy of one drawn specimen, or a tray of several."""
    roles = np.array([role_of(name) for name in classes])
    soil, stem, leaf = (roles == role for role in (Role.GROUND, Role.STEM, Role.LEAF))
    is_overhead = rng.random() < chances.overhead

    def plant(specimen: Specimen) -> Specimen:
        is_grass = chances.detach > 0 and _is_grass(specimen, stem)
        if rng.random() < chances.detach * (1 if is_grass else _DETACHED_HERBS):
            specimen = detach(close_whorl(specimen, stem, rng) if is_grass else specimen, rng, stem)
        growing = [
            (chances.prune, prune),
            (_CRUMPLED * chances.warp, crumple),
            (chances.warp, warp),
            (_LEANING * chances.warp, lean),
        ]
        specimen = _sometimes(specimen, growing, rng)
        if is_overhead or rng.random() < chances.surroundings:
            specimen = pot(specimen, soil, stem, rng)
        specimen = add_props(specimen, soil, rng) if rng.random() < chances.props else specimen
        staked = chances.props * (_STAKED if specimen.may_be(soil).any() else _STAKED / 5)
        return stake(specimen, soil, stem, rng) if rng.random() < staked else specimen

    def lone_plant() -> Specimen:
        specimen = draw()
        return plant(first if specimen.is_staged else specimen)

    if (first := draw()).is_staged:  # Bent, its stakes and walls would be lost, and it is scanned already.
        scene = stretch(first, rng, strength=0.6) if rng.random() < chances.warp else first
        scene = fray_soil(scene, soil, rng) if rng.random() < _FRAYED else scene
        scene = thin_soil(scene, soil, rng) if rng.random() < _SPARSE_SOIL else scene
        return rescan(scene, chances, rng) if rng.random() < _RESCANNED else scene
    if rng.random() < chances.bare:
        first = defoliate(first, leaf, rng)
    smeared = _SMEARED if first.may_be(leaf).any() else _SMEARED_IF_BARE
    first = smear(first, rng) if rng.random() < smeared * chances.noise else first
    in_tray = rng.random() < (_OVERHEAD_TRAYS if is_overhead else chances.tray)
    scene = tray(lone_plant, rng) if in_tray else plant(first)
    if is_overhead and scene.upright and scene.may_be(soil).any():
        return from_above(scene, soil, rng)
    return rescan(cut_leaves(scene, soil, leaf, rng) if rng.random() < chances.cut else scene, chances, rng)


def rescan(scene: Specimen, chances: Augmentation, rng: Generator) -> Specimen:
    """The scene as another scanner might have recorded it."""
    scanning = [
        (chances.swell, swell),
        (chances.one_side, one_side),
        (chances.holes, holes),
        (chances.noise, noise),
        (chances.thin, thin),
        (chances.lines, lines),
        (chances.strays, strays),
    ]
    return _sometimes(scene, scanning, rng)


def prune(specimen: Specimen, rng: Generator) -> Specimen:
    """Lose some leaves."""
    kept = rng.random(specimen.organs.max() + 1) > rng.uniform(0.05, 0.3)
    kept[0] = True
    return specimen.take(kept[specimen.organs])


def _is_grass(specimen: Specimen, stem: np.ndarray) -> bool:
    """Whether it has one straight stem, and enough long, narrow leaves to form a whorl."""
    stalk, organs = specimen.xyz[specimen.may_be(stem)], specimen.organs[specimen.organs > 0]
    if min(len(stalk), len(organs)) < _FEWEST_POINTS or organs.max() < _LEAVES_WITH_A_WHORL:
        return False
    _, across, along = np.sqrt(np.linalg.eigvalsh(np.cov(stalk.T)).clip(0))
    _, radii, sizes = organ_shapes(specimen.xyz, specimen.organs)
    return bool(along > 5 * across and np.median(radii[organs]) > 1.8 * np.median(sizes[organs]))


def close_whorl(specimen: Specimen, stem: np.ndarray, rng: Generator) -> Specimen:
    """Count the tube of a grass's whorl as stem, as people do who then cut the blades from it."""
    on_stem = specimen.may_be(stem)
    centred = specimen.xyz - specimen.xyz[on_stem].mean(axis=0)
    axis = np.linalg.eigh(np.cov(centred[on_stem].T))[1][:, 2]
    along = centred @ axis * np.sign(centred[specimen.organs > 0].mean(axis=0) @ axis)
    aside = np.sqrt(((centred**2).sum(axis=1) - along**2).clip(0))
    length, radius = np.ptp(along[on_stem]), np.median(aside[on_stem])
    beyond = (along - along[on_stem].max()) / (rng.uniform(0.25, 0.7) * length)
    widening = 1 + (rng.uniform(1, 2) * (1 - (2 * beyond - 0.7) ** 2)).clip(0)
    tube = (specimen.organs > 0) & (np.abs(beyond) < 1) & (aside < 1.2 * radius * widening)
    allowed = np.where(tube[:, None], stem, specimen.allowed)
    return replace(specimen, allowed=allowed, organs=specimen.organs * ~tube)


def detach(specimen: Specimen, rng: Generator, stem: np.ndarray) -> Specimen:
    """Cut away the foot of each blade, as in meshes that are made organ by organ."""
    on_stem, gaps = specimen.may_be(stem), rng.uniform(0.3, 1, specimen.organs.max() + 1)
    on_blade = ~on_stem & (specimen.organs > 0)
    to_stem = KDTree(specimen.xyz[on_stem]).query(specimen.xyz[on_blade], distance_upper_bound=1)[0]
    kept = ~on_blade
    kept[on_blade] = to_stem > between(rng, (0.35, 0.95)) * gaps[specimen.organs[on_blade]]
    return specimen.take(kept)


def crumple(specimen: Specimen, rng: Generator) -> Specimen:
    """Wrinkle and fold each leaf or fruit by its own amount, as drought does. They stay attached."""
    loose = specimen.organs > 0
    xyz, organs = specimen.xyz[loose], specimen.organs[loose]
    sizes = organ_shapes(specimen.xyz, specimen.organs)[2]
    amounts = rng.random(len(sizes)) * np.minimum(sizes, 1)  # The waves would only shift a small leaf.
    freedom = KDTree(specimen.xyz[~loose]).query(xyz, distance_upper_bound=1)[0].clip(max=1)
    wavelengths = rng.uniform(0.8, 2), rng.uniform(2, 5)
    shift = sum(_waves(xyz, length, 3, rng) * length / (2 * np.pi) for length in wavelengths)
    crumpled = specimen.xyz.copy()
    crumpled[loose] += shift * (rng.uniform(0.5, 1.4) * amounts[organs] * freedom)[:, None]
    return replace(specimen, xyz=crumpled)


def stretch(specimen: Specimen, rng: Generator, strength: float = 1.0) -> Specimen:
    """Stretch and lean it, which leaves straight things straight."""
    matrix = np.eye(3) * np.exp(rng.normal(0, 0.15 * strength, 3)) + rng.normal(0, 0.06, (3, 3))
    return replace(specimen, xyz=specimen.xyz @ matrix.astype(np.float32))


def lean(specimen: Specimen, rng: Generator) -> Specimen:
    """Bend the plant over by up to 35 degrees. Its leaves still face the sky."""
    heights = specimen.xyz[:, 2] - specimen.xyz[:, 2].min()
    top = max(heights.max(), 1e-6)
    aside = rng.uniform(0.1, 0.7) * top * (heights / top) ** rng.uniform(1, 2)
    shift = np.outer(aside, heading(rng.uniform(0, 2 * np.pi), 0.0))
    return replace(specimen, xyz=specimen.xyz + shift.astype(np.float32))


def warp(specimen: Specimen, rng: Generator, strength: float = 1.0) -> Specimen:
    """Stretch, lean, bend and ruffle the plant."""
    xyz = stretch(specimen, rng, strength).xyz
    extent = float(xyz.std())
    for wavelength, slope in ((extent * 6, 0.25), (extent * 2.5, 0.2), (rng.uniform(1, 4), 0.2)):
        xyz = xyz + _waves(xyz, wavelength, 3, rng) * np.float32(
            rng.uniform(0, slope * strength) * wavelength / (2 * np.pi)
        )
    return replace(specimen, xyz=xyz)


def swell(specimen: Specimen, rng: Generator) -> Specimen:
    """Wrap the plant in a skin, as a phone's smoothing does: stems thicken and blades get two sides."""
    depth = rng.uniform(0.04, 0.24)
    if depth < 0.6 * specimen.spacing:
        return specimen
    copies = specimen.take(rng.integers(len(specimen), size=min(8 * len(specimen), MOST_POINTS)))
    direction = rng.normal(size=copies.xyz.shape)
    skin = copies.xyz + depth * direction / np.linalg.norm(direction, axis=1, keepdims=True)
    outside = np.isinf(KDTree(specimen.xyz).query(skin, distance_upper_bound=0.8 * depth)[0])
    return replace(copies, xyz=skin.astype(np.float32)).take(outside)


def one_side(specimen: Specimen, rng: Generator) -> Specimen:
    """Keep what one camera, level with the plant or above it, would see."""
    towards = rng.normal(size=3)
    towards[2] = abs(towards[2]) * 1.5
    return _in_sight(specimen, towards, 1.5 * specimen.spacing)


def from_above(scene: Specimen, soil: np.ndarray, rng: Generator) -> Specimen:
    """Keep what a camera over a bench would see, in which each pot's soil is an island."""
    pixel = 2 * max(scene.spacing, point_spacing(scene.xyz[scene.may_be(soil)]))
    return _in_sight(bench(scene, soil, rng), np.append(rng.normal(0, 0.07, 2), 1), pixel)


def _in_sight(specimen: Specimen, towards: np.ndarray, pixel: float) -> Specimen:
    axes = np.linalg.qr(towards[:, None], mode="complete")[0]
    depth = specimen.xyz @ (-towards / np.linalg.norm(towards))
    column, row = np.floor(specimen.xyz @ axes[:, 1:] / pixel).astype(np.int64).T
    pixels = np.unique(column * 2**31 + row, return_inverse=True)[1]
    front = np.full(len(specimen), np.inf)
    np.minimum.at(front, pixels, depth)
    return specimen.take(depth < front[pixels] + pixel)


def holes(specimen: Specimen, rng: Generator) -> Specimen:
    """Cut out patches."""
    return specimen.take(_waves(specimen.xyz, rng.uniform(1, 6), 1, rng)[:, 0] < rng.uniform(0.6, 1.4))


def noise(specimen: Specimen, rng: Generator) -> Specimen:
    """Shake the points; in a dense copy, enough to make surfaces several voxels thick."""
    copies = 1
    sigma = specimen.spacing * rng.uniform(0.05, 0.45)
    if rng.random() < 0.35:
        copies = int(np.clip(MOST_POINTS // len(specimen), 1, rng.integers(2, 6)))
        sigma = max(sigma, rng.uniform(0.01, 0.08))
    dense = specimen.take(np.tile(np.arange(len(specimen)), copies))
    shaken = dense.xyz + np.float32(sigma) * rng.standard_normal(dense.xyz.shape, np.float32)
    return replace(dense, xyz=shaken, spacing=specimen.spacing / copies**0.25)


def smear(specimen: Specimen, rng: Generator) -> Specimen:
    """Spread the points along one direction, as misaligned views do. Round stalks become ribbons."""
    amount = (1 + 0.6 * _waves(specimen.xyz, between(rng, (5, 30)), 1, rng)).clip(0) * between(
        rng, (0.15, 0.8)
    )
    shift = rng.uniform(-1, 1, (len(specimen), 1)) * amount * unit(rng.normal(size=3))
    return replace(specimen, xyz=specimen.xyz + shift.astype(np.float32))


def thin(specimen: Specimen, rng: Generator) -> Specimen:
    """Keep a random share of the points, more in some places than in others."""
    share = np.exp(rng.uniform(np.log(np.clip(1200 / len(specimen), 0.05, 0.8)), 0))
    local = share * np.exp(rng.uniform(0, 0.8) * _waves(specimen.xyz, 5 * specimen.xyz.std(), 1, rng)[:, 0])
    return replace(
        specimen.take(rng.random(len(specimen)) < local), spacing=specimen.spacing / np.sqrt(share)
    )


def thin_soil(specimen: Specimen, soil: np.ndarray, rng: Generator) -> Specimen:
    """Leave so few points of the surroundings that many stand alone, as on a wide floor."""
    kept = ~specimen.may_be(soil) | (
        rng.random(len(specimen)) < np.exp(rng.uniform(np.log(0.002), np.log(0.05)))
    )
    return specimen.take(kept) if kept.sum() >= _FEWEST_POINTS else specimen


def fray_soil(scene: Specimen, soil: np.ndarray, rng: Generator) -> Specimen:
    """Dent, blur and tear the surroundings in patches, as a camera does with dark and distant things."""
    rows = np.flatnonzero(scene.may_be(soil))
    xyz, wavelength = scene.xyz[rows], between(rng, (1.5, 14))
    amount = (_waves(xyz, between(rng, (8, 40)), 1, rng) + rng.uniform(0.2, 1.5)).clip(0, 1)
    sight = unit(rng.normal(0, 0.3, 3) + np.array([0, 0, 1]))
    dents = _waves(xyz, wavelength, 3, rng) * wavelength * rng.uniform(0.03, 0.2)
    blur = rng.normal(0, between(rng, (0.005, 0.3)), (len(rows), 1)) * sight
    frayed, kept = scene.xyz.copy(), np.ones(len(scene), bool)
    frayed[rows] += amount * (dents + blur)
    kept[rows] = (amount * _waves(xyz, 1.5 * wavelength, 1, rng))[:, 0] < rng.uniform(0.1, 1.8)
    return replace(scene, xyz=frayed).take(kept) if kept.sum() >= _FEWEST_POINTS else scene


def lines(specimen: Specimen, rng: Generator) -> Specimen:
    """Gather the points into parallel slices, as a line scanner leaves them."""
    normal, gap = unit(rng.standard_normal(3, np.float32)), specimen.spacing * rng.uniform(1.2, 2.5)
    along = specimen.xyz @ normal
    return replace(specimen, xyz=specimen.xyz + np.outer(np.round(along / gap) * gap - along, normal))


def strays(specimen: Specimen, rng: Generator) -> Specimen:
    """Scatter unlabelled points around the plant."""
    count = int(len(specimen) * np.exp(rng.uniform(np.log(0.001), np.log(0.03))))
    scatter = rng.normal(size=(count, 3)) * np.exp(rng.uniform(np.log(0.1), np.log(3), (count, 1)))
    near = specimen.xyz[rng.integers(len(specimen), size=count)]
    return specimen.plus(near + scatter, np.zeros(specimen.allowed.shape[1], bool))


def _sometimes(
    specimen: Specimen,
    changes: Sequence[tuple[float, Callable[[Specimen, Generator], Specimen]]],
    rng: Generator,
) -> Specimen:
    for chance, change in changes:
        if rng.random() < chance and len(changed := change(specimen, rng)) >= _FEWEST_POINTS:
            specimen = changed
    return specimen


def _waves(xyz: np.ndarray, wavelength: float, channels: int, rng: Generator) -> np.ndarray:
    """(N, channels) smooth random fields of about unit amplitude."""
    frequencies = rng.standard_normal((3, 6), np.float32) * np.float32(2 * np.pi / wavelength / np.sqrt(3))
    phases = rng.random(6, np.float32) * np.float32(2 * np.pi)
    return np.asarray(
        np.sin(xyz @ frequencies + phases) @ rng.standard_normal((6, channels), np.float32) / 2.5
    )
