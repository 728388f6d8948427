"""Changes to a plant's shape. Lengths are in units of the typical leaf's size."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from petiole.simulation.parts import between
from petiole.simulation.shapes import heading
from petiole.training.specimen import FEWEST_POINTS, Specimen, organ_shapes

_LEAVES_WITH_A_WHORL = 5
_COLLAR = (0.2, 0.55)  # A phone's maize is labelled stem this far up its blades and its whorl.
NARROW = 2.0  # The radius of a blade, in sizes. Nine tomatoes in ten have under 1.9.


def prune(specimen: Specimen, rng: Generator) -> Specimen:
    """Lose some leaves."""
    kept = rng.random(specimen.organs.max() + 1) > rng.uniform(0.05, 0.3)
    kept[0] = True
    return specimen.take(kept[specimen.organs])


def has_stem_and_blades(specimen: Specimen, stem: np.ndarray) -> bool:
    """Whether there is enough of both to tell their shapes."""
    return bool(min(specimen.may_be(stem).sum(), np.count_nonzero(specimen.organs)) >= FEWEST_POINTS)


def is_grass(specimen: Specimen, stem: np.ndarray) -> bool:
    """Whether it has one straight stem, and enough long, narrow leaves to form a whorl."""
    if not has_stem_and_blades(specimen, stem) or specimen.organs.max() < _LEAVES_WITH_A_WHORL:
        return False
    stalk, organs = specimen.xyz[specimen.may_be(stem)], specimen.organs[specimen.organs > 0]
    _, across, along = np.sqrt(np.linalg.eigvalsh(np.cov(stalk.T)).clip(0))
    _, radii, sizes = organ_shapes(specimen.xyz, specimen.organs)
    return bool(along > 3 * across and np.median(radii[organs]) > NARROW * np.median(sizes[organs]))


def close_whorl(specimen: Specimen, stem: np.ndarray, leaf: np.ndarray, rng: Generator) -> Specimen:
    """Count the tube of a grass's whorl as stem, as people do who then cut the blades from it."""
    on_stem = specimen.may_be(stem)
    if not specimen.may_be(leaf)[specimen.organs > 0].all():  # In flower, it has no whorl.
        return specimen
    centred = specimen.xyz - specimen.xyz[on_stem].mean(axis=0)
    axis = np.linalg.eigh(np.cov(centred[on_stem].T))[1][:, 2]
    along = centred @ axis * np.sign(centred[specimen.organs > 0].mean(axis=0) @ axis)
    aside = np.sqrt(((centred**2).sum(axis=1) - along**2).clip(0))
    length, radius = np.ptp(along[on_stem]), np.median(aside[on_stem])
    beyond = (along - along[on_stem].max()) / (rng.uniform(0.2, 0.55) * length)
    widening = 1 + (rng.uniform(1, 2) * (1 - (2 * beyond - 0.7) ** 2)).clip(0)
    tube = (specimen.organs > 0) & (np.abs(beyond) < 1) & (aside < 1.2 * radius * widening)
    return _as_stem(specimen, tube, stem)


def widen_collars(specimen: Specimen, stem: np.ndarray, rng: Generator) -> Specimen:
    """Count the foot of each blade as stem, as people do where a thick skin hides the sheath's edge."""
    to_stem = KDTree(specimen.xyz[specimen.may_be(stem)]).query(specimen.xyz, distance_upper_bound=1)[0]
    return _as_stem(specimen, (specimen.organs > 0) & (to_stem < rng.uniform(*_COLLAR)), stem)


def _as_stem(specimen: Specimen, chosen: np.ndarray, stem: np.ndarray) -> Specimen:
    allowed = np.where(chosen[:, None], stem, specimen.allowed)
    return replace(specimen, allowed=allowed, organs=specimen.organs * ~chosen)


def detach(specimen: Specimen, rng: Generator, stem: np.ndarray) -> Specimen:
    """Cut away the foot of each blade, as in meshes that are made organ by organ."""
    on_stem, gaps = specimen.may_be(stem), rng.uniform(0.5, 1, specimen.organs.max() + 1)
    on_blade = ~on_stem & (specimen.organs > 0)
    to_stem = KDTree(specimen.xyz[on_stem]).query(specimen.xyz[on_blade], distance_upper_bound=1)[0]
    kept = ~on_blade
    kept[on_blade] = to_stem > between(rng, (0.55, 0.95)) * gaps[specimen.organs[on_blade]]
    return specimen.take(kept)


def crumple(specimen: Specimen, rng: Generator) -> Specimen:
    """Wrinkle and fold each leaf or fruit by its own amount, as drought does. They stay attached."""
    loose = specimen.organs > 0
    xyz, organs = specimen.xyz[loose], specimen.organs[loose]
    sizes = organ_shapes(specimen.xyz, specimen.organs)[2]
    amounts = rng.random(len(sizes)) * np.minimum(sizes, 1)  # The waves would only shift a small leaf.
    freedom = KDTree(specimen.xyz[~loose]).query(xyz, distance_upper_bound=1)[0].clip(max=1)
    wavelengths = rng.uniform(0.8, 2), rng.uniform(2, 5)
    shift = sum(waves(xyz, length, 3, rng) * length / (2 * np.pi) for length in wavelengths)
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
        xyz = xyz + waves(xyz, wavelength, 3, rng) * np.float32(
            rng.uniform(0, slope * strength) * wavelength / (2 * np.pi)
        )
    return replace(specimen, xyz=xyz)


def waves(xyz: np.ndarray, wavelength: float, channels: int, rng: Generator) -> np.ndarray:
    """(N, channels) smooth random fields of about unit amplitude."""
    frequencies = rng.standard_normal((3, 6), np.float32) * np.float32(2 * np.pi / wavelength / np.sqrt(3))
    phases = rng.random(6, np.float32) * np.float32(2 * np.pi)
    return np.asarray(
        np.sin(xyz @ frequencies + phases) @ rng.standard_normal((6, channels), np.float32) / 2.5
    )
