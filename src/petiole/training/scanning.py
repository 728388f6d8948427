"""What scanners do to a scene. Lengths are in units of the typical leaf's size."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from petiole.geometry.voxels import point_spacing
from petiole.simulation.parts import between
from petiole.simulation.shapes import unit
from petiole.training.distortions import waves
from petiole.training.specimen import FEWEST_POINTS, MOST_POINTS, Specimen
from petiole.training.staging import bench

THINNEST = 0.6  # In point spacings. A thinner skin has gaps.


def swell(specimen: Specimen, rng: Generator) -> Specimen:
    """Give the plant a skin of some depth, if its points are dense enough for that one."""
    depth = rng.uniform(0.04, 0.24)
    return specimen if depth < THINNEST * specimen.spacing else wrap(specimen, depth, rng)


def wrap(specimen: Specimen, depth: float, rng: Generator) -> Specimen:
    """Wrap the plant in a skin, as a phone's smoothing does: stems thicken and blades get two sides."""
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
    return specimen.take(waves(specimen.xyz, rng.uniform(1, 6), 1, rng)[:, 0] < rng.uniform(0.6, 1.4))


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


def smear(specimen: Specimen, rng: Generator, only: np.ndarray | bool = True) -> Specimen:
    """Spread the points, or `only` those under a mask, along one direction, as misaligned views do.

    Round stalks become ribbons, or double.
    """
    unevenness = (1 + 0.6 * waves(specimen.xyz, between(rng, (5, 30)), 1, rng)[:, 0]).clip(0)
    sides = rng.uniform(-1, 1, len(specimen))
    sides = np.sign(sides) * np.abs(sides) ** between(rng, (0.1, 1.5))
    shift = np.outer(only * sides * unevenness * between(rng, (0.12, 0.7)), unit(rng.normal(size=3)))
    return replace(specimen, xyz=specimen.xyz + shift.astype(np.float32))


def thin(specimen: Specimen, rng: Generator) -> Specimen:
    """Keep a random share of the points, more in some places than in others."""
    share = np.exp(rng.uniform(np.log(np.clip(1200 / len(specimen), 0.05, 0.8)), 0))
    local = share * np.exp(rng.uniform(0, 0.8) * waves(specimen.xyz, 5 * specimen.xyz.std(), 1, rng)[:, 0])
    return replace(
        specimen.take(rng.random(len(specimen)) < local), spacing=specimen.spacing / np.sqrt(share)
    )


def thin_soil(specimen: Specimen, soil: np.ndarray, rng: Generator) -> Specimen:
    """Leave so few points of the surroundings that many stand alone, as on a wide floor."""
    kept = ~specimen.may_be(soil) | (
        rng.random(len(specimen)) < np.exp(rng.uniform(np.log(0.002), np.log(0.05)))
    )
    return specimen.take(kept) if kept.sum() >= FEWEST_POINTS else specimen


def fray_soil(scene: Specimen, soil: np.ndarray, rng: Generator) -> Specimen:
    """Dent, blur and tear the surroundings in patches, as a camera does with dark and distant things."""
    rows = np.flatnonzero(scene.may_be(soil))
    xyz, wavelength = scene.xyz[rows], between(rng, (1.5, 14))
    amount = (waves(xyz, between(rng, (8, 40)), 1, rng) + rng.uniform(0.2, 1.5)).clip(0, 1)
    sight = unit(rng.normal(0, 0.3, 3) + np.array([0, 0, 1]))
    dents = waves(xyz, wavelength, 3, rng) * wavelength * rng.uniform(0.03, 0.2)
    blur = rng.normal(0, between(rng, (0.005, 0.3)), (len(rows), 1)) * sight
    frayed, kept = scene.xyz.copy(), np.ones(len(scene), bool)
    frayed[rows] += amount * (dents + blur)
    kept[rows] = (amount * waves(xyz, 1.5 * wavelength, 1, rng))[:, 0] < rng.uniform(0.1, 1.8)
    return replace(scene, xyz=frayed).take(kept) if kept.sum() >= FEWEST_POINTS else scene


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
