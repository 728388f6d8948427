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
from petiole.traits.whorl import skin_shares

THICK = 0.04  # The spread about the sheet, as a share of the width, from which a blade may be in a skin.
FEWEST_STEM_POINTS = 50  # Twice the neighbours that `_area_per_point` looks at.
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
    sheets = [blade for blade in blades if blade]
    if not sheets or len(stem) < FEWEST_STEM_POINTS:
        return blades
    sheet_areas = np.array([blade.area for blade in sheets])
    if np.average([blade.spread / blade.width for blade in sheets], weights=sheet_areas) < THICK:
        return blades

    parts = [xyz[distinct_points(xyz)[0]] for xyz in (stem, *clouds)]
    counts = np.array([len(xyz) for xyz in parts])
    skin = np.vstack(parts)
    half_point = _area_per_point(parts[0], skin) / 2
    is_measured = [blade is not None for blade in blades]
    disagreement = np.abs(np.log(counts[1:][is_measured] * half_point / sheet_areas))
    if not np.average(disagreement, weights=sheet_areas) < np.log(AGREEMENT):
        return blades
    areas = half_point * skin_shares(skin, np.repeat(np.arange(len(parts)), counts))
    return [blade and replace(blade, area=area) for blade, area in zip(blades, areas.tolist(), strict=True)]


def _area_per_point(stem: np.ndarray, skin: np.ndarray) -> float:
    """On the stem, whose sides are too far apart to be confused; NaN unless its points lie on a surface.

    Neighbours are sought in the whole skin, or those at the stem's borders would lack half of theirs.
    """
    if len(stem) < FEWEST_STEM_POINTS:
        return np.nan
    ranks = np.array([NEAR, FAR, 3 * FAR])
    radii = KDTree(skin, balanced_tree=False).query(stem[:: 1 + len(stem) // 1000], ranks + 1)[0]
    radii = radii[radii[:, 1] < 2 * np.median(radii[:, 1])]  # Not those of stray points.
    inner_ring, outer_ring = np.pi * np.diff((radii**2).mean(axis=0)) / np.diff(ranks)
    return float(inner_ring) if HOLLOW < outer_ring / inner_ring < 1 / HOLLOW else np.nan
