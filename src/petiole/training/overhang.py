"""A plant whose lowest leaves lie on the rim of its pot and hang over it, as those of wheat in a pot do.

Simulated leaves end at the soil's level, and real plants were cut from their pots, so no scan shows this.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from petiole.geometry.rotations import turn_about_z
from petiole.simulation.parts import between
from petiole.simulation.shapes import footprint, heading, lathe, triangulate
from petiole.simulation.surroundings import build
from petiole.training.distortions import NARROW
from petiole.training.specimen import Specimen, organ_shapes
from petiole.training.staging import laid_flat, sampled, shaded

_POT = (0.5, 1.3)  # Its width, in the plant's reach.
_LOWERED = (0.15, 0.6)  # The share of the leaves.
_MOST_LOWERED = 20
_ELEVATIONS = (-0.6, 0.25)  # Of a lowered leaf's middle from its base, in radians.
_STIFFNESS = (0.4, 2.5)  # How far a leaf reaches past the rim before it hangs, in widths of the pot.
_SUPPORTS = 120  # Points of the soil and the rim that leaves rest on.
_FEWEST_ON_A_BLADE = 60  # A sparser one is not copied.
_WITHERED_LENGTHS, _WITHERED_WIDTHS = (12, 40), (0.5, 1.8)  # In sizes of a typical leaf.
_MOST_ON_A_WITHERED = 700

# Shares of the pots:
_FLANGED = 0.45
_DARK = 0.4  # Their soil and their walls return no light.
_SHADED = 0.6  # The leaves hide them from a scanner above.


def overhang(specimen: Specimen, soil: np.ndarray, leaf: np.ndarray, rng: Generator) -> Specimen:
    """Pot a bare, upright plant, and lower some leaves over the rim. `soil` and `leaf` mark (K,) classes."""
    blades = specimen.organs * specimen.may_be(leaf)
    if not (specimen.upright and soil.any() and blades.any()) or specimen.may_be(soil).any():
        return specimen
    kept = specimen.xyz[:, 2] >= specimen.xyz[blades > 0, 2].min() - rng.uniform(0, 1.5)
    specimen, blades = specimen.take(kept), blades[kept]
    xyz = specimen.xyz - np.median(specimen.xyz[np.argsort(specimen.xyz[:, 2])[:20]], axis=0)
    lowered = _lower_leaves(xyz, blades, rng)
    plant = replace(specimen, xyz=xyz)
    for withered in _withered_leaves(plant, blades, rng):
        lowered.append(len(plant) + np.arange(len(withered)))
        plant = plant.beside(withered)

    xyz = plant.xyz
    width = float(np.quantile(np.hypot(xyz[:, 0], xyz[:, 1]), 0.97)) * between(rng, _POT)
    pot = _pot(width, plant.spacing, rng)
    supports = rng.choice(pot[pot[:, 2] >= np.quantile(pot[:, 2], 0.7)], _SUPPORTS)
    for rows in lowered:
        fall = cdist(xyz[rows, :2], supports[:, :2], "sqeuclidean") / (width * between(rng, _STIFFNESS))
        resting = (supports[:, 2] - fall).max(axis=1) + width * between(rng, (0.005, 0.08))
        xyz[rows, 2] = np.maximum(xyz[rows, 2], resting + 0.15 * (xyz[rows, 2] - np.median(xyz[rows, 2])))
    if rng.random() < _SHADED:
        pot = pot[~shaded(pot, xyz[xyz[:, 2] > 0], plant.spacing * rng.uniform(1, 2.5))]
    return replace(plant, plants=np.minimum(plant.plants, 1)).plus(pot, soil)


def _pot(width: float, spacing: float, rng: Generator) -> np.ndarray:
    """(M, 3) points of a pot, whose soil is at the origin."""
    shape = build(rng, "pot", 1.0).triangles
    shape *= width / np.ptp(shape[..., :2], axis=(0, 1)).max()
    low, high = shape.min(axis=(0, 1)), shape.max(axis=(0, 1))
    middle = np.append((low[:2] + high[:2]) / 2, 0)
    if rng.random() < _FLANGED:
        flange = [(width * rng.uniform(0.35, 0.45), high[2]), (width * rng.uniform(0.5, 0.56), high[2])]
        shape = np.concatenate([shape, triangulate(lathe(footprint(rng, 2), flange)) + middle])
    if rng.random() < _DARK:
        heights = shape[..., 2].min(axis=1)
        shape = shape[heights > heights.max() - width * rng.uniform(0.01, 0.06)]
    return sampled(shape, spacing, rng, most=20_000)


def _lower_leaves(xyz: np.ndarray, blades: np.ndarray, rng: Generator) -> list[np.ndarray]:
    """Turn the leaves that start nearest to the origin down about their bases, in place. Their rows."""
    nearest_first = np.argsort(np.linalg.norm(xyz, axis=1))
    nearest_first = nearest_first[blades[nearest_first] > 0]
    bases = nearest_first[np.sort(np.unique(blades[nearest_first], return_index=True)[1])]
    count = min(int(np.ceil(len(bases) * rng.uniform(*_LOWERED))), _MOST_LOWERED)
    lowered = [np.flatnonzero(blades == blades[base]) for base in bases[:count]]
    for base, rows in zip(xyz[bases[:count]], lowered, strict=True):
        x, y, z = xyz[rows].mean(axis=0) - base
        angle = max(0, np.arctan2(z, np.hypot(x, y)) - rng.uniform(*_ELEVATIONS))
        turn = Rotation.from_rotvec(angle * heading(np.arctan2(y, x) + np.pi / 2, 0.0))
        xyz[rows] = base + turn.apply(xyz[rows] - base)
    return lowered


def _withered_leaves(plant: Specimen, blades: np.ndarray, rng: Generator) -> list[Specimen]:
    """Thin, limp copies of a grass's blades, which lie all round its foot. Other plants get none."""
    _, radii, sizes = organ_shapes(plant.xyz, blades)
    is_model = (radii > NARROW * sizes) & (np.bincount(blades) >= _FEWEST_ON_A_BLADE)
    if is_model[blades[blades > 0]].mean() < 0.5:
        return []
    length, width, leaves = between(rng, _WITHERED_LENGTHS), between(rng, _WITHERED_WIDTHS), []
    for number in rng.choice(np.flatnonzero(is_model), rng.integers(4, _MOST_LOWERED)):
        blade = plant.take(rng.permutation(np.flatnonzero(blades == number))[:_MOST_ON_A_WITHERED])
        along, across, _ = laid_flat(blade.xyz, rng, askew=0).T
        along = (along - along.min()) / np.ptp(along) * length * rng.uniform(0.4, 1)
        across = (across - np.polyval(np.polyfit(along, across, 2), along)) / across.std() * width / 3
        twist = rng.normal(0, 0.4) + rng.normal(0, 1) * along / length
        arch = length * rng.uniform(0, 0.2) + along * rng.uniform(-0.1, 0.5) - along**2 / length
        sway = rng.normal(0, 0.15) * along**2 / length
        xyz = np.column_stack([along, sway + across * np.cos(twist), arch + across * np.sin(twist)])
        foot = np.append(rng.normal(0, length / 15, 2), 0)
        leaves.append(replace(blade, xyz=foot + xyz @ turn_about_z(rng.uniform(0, 2 * np.pi))))
    return leaves
