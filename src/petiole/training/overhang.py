"""A plant whose lowest leaves lie on the rim of its pot and hang over it, as those of wheat in a pot do.

Simulated leaves end at the soil's level, and real plants were cut from their pots, so no scan shows this.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from petiole.simulation.parts import between
from petiole.simulation.shapes import heading
from petiole.simulation.surroundings import build
from petiole.training.specimen import Specimen
from petiole.training.staging import sampled

_POT = (0.5, 1.4)  # Its width, in the plant's reach.
_LOWERED = (0.15, 0.6)  # The share of the leaves.
_MOST_LOWERED = 20
_ELEVATIONS = (-0.6, 0.25)  # Of a lowered leaf's middle from its base, in radians.
_STIFFNESS = (0.3, 1.5)  # How far a leaf reaches past the rim before it hangs, in widths of the pot.
_SUPPORTS = 120  # Points of the soil and the rim that leaves rest on.
_DARK_SOIL = 0.35  # The share of pots whose soil returns no light.
_CROPPED = 0.35  # The share of scans that end just under the rim.


def overhang(specimen: Specimen, soil: np.ndarray, leaf: np.ndarray, rng: Generator) -> Specimen:
    """Pot a bare, upright plant, and lower some leaves over the rim. `soil` and `leaf` mark (K,) classes."""
    blades = specimen.organs * specimen.may_be(leaf)
    if not (specimen.upright and soil.any() and blades.any()) or specimen.may_be(soil).any():
        return specimen
    kept = specimen.xyz[:, 2] >= specimen.xyz[blades > 0, 2].min() - rng.uniform(0, 1.5)
    specimen, blades = specimen.take(kept), blades[kept]
    xyz = specimen.xyz - np.median(specimen.xyz[np.argsort(specimen.xyz[:, 2])[:20]], axis=0)
    lowered = _lower_leaves(xyz, blades, rng)

    width = np.quantile(np.hypot(xyz[:, 0], xyz[:, 1]), 0.97) * between(rng, _POT)
    shape = build(rng, "pot", 1.0).triangles
    shape *= width / np.ptp(shape[..., :2], axis=(0, 1)).max()
    pot = sampled(shape, specimen.spacing, rng, most=20_000)
    supports = rng.choice(pot[pot[:, 2] >= np.quantile(pot[:, 2], 0.7)], _SUPPORTS)
    for rows in lowered:
        fall = cdist(xyz[rows, :2], supports[:, :2], "sqeuclidean") / (width * between(rng, _STIFFNESS))
        resting = (supports[:, 2] - fall).max(axis=1) + width * between(rng, (0.005, 0.08))
        xyz[rows, 2] = np.maximum(xyz[rows, 2], resting + 0.15 * (xyz[rows, 2] - np.median(xyz[rows, 2])))

    if rng.random() < _DARK_SOIL:
        pot = pot[np.linalg.norm(pot[:, :2] - supports[:, :2].mean(axis=0), axis=1) > 0.4 * width]
    scene = replace(specimen, xyz=xyz).plus(pot, soil)
    if rng.random() < _CROPPED:
        scene = scene.take(scene.xyz[:, 2] > -width * rng.uniform(0.05, 0.3))
    return scene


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
