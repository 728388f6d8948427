"""A coarse look that finds plain soil, which fills most of many scans and needs no closer look."""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.voxels import Voxels, voxelise
from petiole.segmentation.predictor import Predictor

_SCALE = 5.0
_PLAIN = 0.8
_HAZE = 0.02  # Of the points in a usual voxel.
_DOUBTED = 1.8  # How far doubt reaches, and context beyond it, in the glance's voxels.
_SEEN = 4.0
_EDGE = 1.2  # A thin voxel this near to a solid one is a part of it; any other is doubted.


@dataclass(frozen=True, eq=False)
class Glance:
    """What S sites look like on a coarse grid.

    Attributes:
        probabilities: (S, K) of the classes.
        doubted: (S,) bool: not plain soil, or next to something that is not.
        seen: (S,) bool: those, and enough of the soil around them to judge them by.
    """

    probabilities: np.ndarray
    doubted: np.ndarray
    seen: np.ndarray


def glance_at_soil(predictor: Predictor, sites: Voxels) -> Glance | None:
    """A glance at sites that are given in voxels; None unless it tells plain soil from something else."""
    if "soil" not in (classes := predictor.spec.network_classes):
        return None
    voxels = voxelise(sites.centres, _SCALE, sites.counts)
    # On so coarse a grid, haze would fill more voxels than the surfaces do.
    solid = voxels.counts > _HAZE * np.average(voxels.counts, weights=voxels.counts)
    centres = voxels.centres / _SCALE
    probabilities = predictor.predict(centres[solid]).probabilities
    plain = probabilities[:, classes.index("soil")] > _PLAIN
    if plain.all() or not plain.any():
        return None
    gap, nearest = quick_tree(centres[solid]).query(centres)
    away = quick_tree(centres[solid][~plain]).query(centres, distance_upper_bound=_SEEN)[0]
    away[gap > _EDGE] = 0
    inverse = voxels.inverse
    return Glance(
        probabilities[nearest].take(inverse, axis=0), (away < _DOUBTED)[inverse], (away < _SEEN)[inverse]
    )
