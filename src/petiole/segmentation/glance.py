"""A coarse look that finds plain soil, which fills most of many scans and needs no closer look."""

from dataclasses import dataclass

import numpy as np

from petiole.engine.predictor import Predictor
from petiole.geometry.graphs import components
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.voxels import Voxels, voxelise

_SCALE = 5.0  # A whole number of sites.
_FEWEST_POINTS = 60_000
_FEWEST = 1500  # Voxels of the glance. A smaller cloud is quick to see whole.
_PLAIN = 0.8
_PATCH = 300
_DOUBTED = 1.8  # How far doubt reaches, and context beyond it, in the glance's voxels.
_SEEN = 4.0
_EDGE = 1.2  # A thin voxel this near to a solid one is a part of it; any other is doubted.


@dataclass(frozen=True, eq=False)
class Glance:
    """What points look like on a coarse grid of M voxels.

    Attributes:
        probabilities: (M, K) of the classes.
        doubted: (M,) bool: not plain soil, or next to something that is not.
        seen: (M,) bool: those, and enough of the soil around them to judge them by.
    """

    voxels: Voxels
    probabilities: np.ndarray
    doubted: np.ndarray
    seen: np.ndarray

    def sites(self, xyz: np.ndarray, size: float) -> tuple[Voxels, np.ndarray]:
        """S sites of the points: cells of this size where they are seen, then the other voxels whole.

        Also the (S,) voxel of each site.
        """
        voxels, unseen = self.voxels, np.flatnonzero(~self.seen)
        rows = np.flatnonzero(self.seen[voxels.inverse])
        fine = voxelise(xyz.T.take(rows, axis=1).T, size)
        inverse = (len(fine) - 1 + np.cumsum(~self.seen))[voxels.inverse]
        inverse[rows] = fine.inverse
        within = np.append(np.zeros(len(fine), int), unseen)
        within[fine.inverse] = voxels.inverse[rows]
        centres = np.concatenate([fine.centres, voxels.centres[unseen]])
        return Voxels(centres, inverse, np.append(fine.counts, voxels.counts[unseen])), within


def glance_at_soil(predictor: Predictor, xyz: np.ndarray) -> Glance | None:
    """A glance at (N, 3) points in voxels; None if they are few, or all plain soil."""
    if "soil" not in (classes := predictor.spec.network_classes) or len(xyz) < _FEWEST_POINTS:
        return None
    voxels = voxelise(xyz, _SCALE)
    if len(voxels) < _FEWEST:
        return None
    # On so coarse a grid, haze would fill more voxels than the surfaces do.
    solid = voxels.solid
    centres = voxels.centres / _SCALE
    probabilities = predictor.predict(centres[solid]).probabilities
    plain = probabilities[:, classes.index("soil")] > _PLAIN
    # A tangle of leaves can pass for soil at this scale, but only in small patches.
    links = quick_tree(centres[solid][plain]).query_pairs(_DOUBTED, output_type="ndarray").T
    patches = components(int(plain.sum()), links)
    plain[plain] = np.bincount(patches)[patches] >= _PATCH
    if plain.all():
        return None
    gap, nearest = quick_tree(centres[solid]).query(centres)
    away = quick_tree(centres[solid][~plain]).query(centres, distance_upper_bound=_SEEN)[0]
    away[gap > _EDGE] = 0
    return Glance(voxels, probabilities[nearest], away < _DOUBTED, away < _SEEN)
