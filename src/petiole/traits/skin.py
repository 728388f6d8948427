"""Leaf areas in scans that wrap the plant in a thick, closed skin, as phone apps do.

Such a skin bridges folds and fills the whorl, so a sheet through it is a poor likeness of the blade. But it
covers both faces evenly, and a blade is half of the skin around it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.cleaning import distinct_points
from petiole.traits.blade import Blade

THICK = 0.04  # The spread about the sheet, as a share of the width, from which a blade may be in a skin.
FEWEST_STEM_POINTS = 50
NEAR, FAR = 2, 8  # Neighbours. The ring between them has the same area whether points are even or random.
HOLLOW = 0.8  # The next ring has as much area a point on a surface, and two thirds as much in a solid.
AGREEMENT = 1.35  # Sheet and skin usually agree within this factor. They differ twofold if one face is seen.


def with_skin_areas(
    blades: Sequence[Blade | None], clouds: Sequence[np.ndarray], stem: np.ndarray
) -> Sequence[Blade | None]:
    """A plant's blades, each with half its skin's area if the scan is of that kind, and otherwise unchanged.

    Args:
        clouds, stem: All the (N, 3) points of each blade, and of the stem.
    """
    measured = [(blade, xyz) for blade, xyz in zip(blades, clouds, strict=True) if blade]
    if not measured or len(stem) < FEWEST_STEM_POINTS:
        return blades
    sheets = np.array([blade.area for blade, _ in measured])
    if np.average([blade.spread / blade.width for blade, _ in measured], weights=sheets) < THICK:
        return blades
    area_per_point = _area_per_point(stem)
    halves = np.array([len(distinct_points(xyz)[0]) for _, xyz in measured]) * area_per_point / 2
    if not np.average(np.abs(np.log(halves / sheets)), weights=sheets) < np.log(AGREEMENT):
        return blades
    areas = iter(halves.tolist())
    return [blade and replace(blade, area=next(areas)) for blade in blades]


def _area_per_point(stem: np.ndarray) -> float:
    """On the stem, whose sides are too far apart to be confused; NaN unless its points lie on a surface."""
    stem = stem[distinct_points(stem)[0]]
    if len(stem) < FEWEST_STEM_POINTS:
        return np.nan
    ranks = np.array([NEAR, FAR, 3 * FAR])
    radii = KDTree(stem, balanced_tree=False).query(stem[:: 1 + len(stem) // 1000], ranks + 1)[0]
    radii = radii[radii[:, 1] < 2 * np.median(radii[:, 1])]  # Not those of stray points.
    inner_ring, outer_ring = np.pi * np.diff((radii**2).mean(axis=0)) / np.diff(ranks)
    return float(inner_ring) if HOLLOW < outer_ring / inner_ring < 1 / HOLLOW else np.nan
