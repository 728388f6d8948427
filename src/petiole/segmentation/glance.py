"""A coarse pass that finds plain soil, which fills most of many scans and needs no closer look."""

from dataclasses import dataclass

import numpy as np

from petiole.core.classes import Role
from petiole.engine.predictor import Predictor
from petiole.engine.views import Views, with_role
from petiole.geometry.graphs import components
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.points import Points
from petiole.models.spec import ModelSpec
from petiole.runtime.threads import taken
from petiole.segmentation.false_soil import with_large_fruit, without_false_soil

SCALE = 5.0  # The coarse voxel, in fine ones. It is a whole number of sites.
SECOND_VIEW = 1.3  # In coarse voxels.
FEWEST_VOXELS = 1500  # A smaller cloud fits in a few fine crops, which see all the context that there is.
PLAIN = 0.95  # The least probability of plain soil.
PATCH = 300  # A tangle of leaves can pass for soil at this scale, but only in smaller patches than this.
CONTEXT_WEIGHT = 1.5  # Against a close view's. In a rig, the coarse views are right far more often.
SURROUNDED = 2.5  # A factor on the odds of soil, as real surroundings are more varied than simulated ones.
CONTEXT_ODDS = (0.02, 40.0)  # The limits of their say.
LONE = 10.0  # A point with fewer than three others within this many voxels is beyond the network's reach.
LONE_SHARE, FEWEST_DENSE = 0.03, 100  # Lone points are surroundings if this share, beside this many others.

# In coarse voxels:
DOUBTED = 1.8  # How far doubt reaches from what is not plain soil,
SEEN = 4.0  # and how far the context that it is judged in.
EDGE = 1.2  # A thin voxel this near to a solid one is a part of it; any other is doubted.


@dataclass(frozen=True, eq=False)
class Glance:
    """What N points look like on a coarse grid of M voxels.

    Attributes:
        inverse: (N,) the voxel of each point.
        probabilities: (M, K) of the classes.
        doubted: (M,) bool: not plain soil, or next to something that is not.
        seen: (M,) bool: those, and enough of the soil around them to judge them by.
    """

    voxels: Points
    inverse: np.ndarray
    probabilities: np.ndarray
    doubted: np.ndarray
    seen: np.ndarray

    def sites(self, points: Points, size: float) -> tuple[Points, Points, np.ndarray, np.ndarray]:
        """Sites of this size where the points are seen; and all S sites: those, then the other voxels whole.

        Also the (N,) site of each point, and the (S,) coarse voxel of each site.
        """
        rows, unseen = np.flatnonzero(taken(self.seen, self.inverse)), np.flatnonzero(~self.seen)
        near, near_site = points[rows].thinned(size)
        inverse = taken(len(near) - 1 + np.cumsum(~self.seen, dtype=np.int32), self.inverse)
        inverse[rows] = near_site
        voxel = np.append(np.zeros(len(near), int), unseen)
        voxel[near_site] = self.inverse[rows]
        sites = Points.joined([near, self.voxels[unseen]])
        return sites[: len(near)], sites, inverse, voxel

    def with_close_up(self, close: np.ndarray, voxel: np.ndarray, spec: ModelSpec) -> np.ndarray:
        """(S, K) probabilities of the `sites`, from those of the seen ones and each one's coarse voxel."""
        probabilities, seen = self.probabilities.take(voxel, axis=0), slice(len(close))
        close = with_large_fruit(close, probabilities[seen], spec.network_classes)
        close = _with_context(close, probabilities[seen], with_role(spec, Role.GROUND))
        if self.doubted.all():
            return without_false_soil(close, spec.network_classes)
        np.copyto(probabilities[seen], close, where=self.doubted[voxel[seen], None])
        return probabilities


def _with_context(close: np.ndarray, afar: np.ndarray, is_soil: np.ndarray) -> np.ndarray:
    """(S, K) probabilities from `close` by, with the odds of soil multiplied by those from `afar`.

    Close by, a shred of a rig is like a leaf, and a dense crown like rough soil. From afar they differ.
    """
    soil = afar[:, is_soil].sum(axis=1, keepdims=True)
    odds = SURROUNDED * (soil / (1 - soil.clip(max=1) + 1e-6)) ** CONTEXT_WEIGHT
    # Thin or small plants do not show from afar. If many plain ones are missed, soil gains next to nothing.
    on_plant = close[:, is_soil].sum(axis=1) < 1 - PLAIN
    agreement = np.mean(soil[on_plant] < 0.5) if on_plant.any() else 1.0
    odds = odds.clip(CONTEXT_ODDS[0], CONTEXT_ODDS[1] ** (agreement**4))
    weighted = close * np.where(is_soil, odds, 1)
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True), close.dtype)


def sparse_surroundings(cells: Points, cell_of: np.ndarray) -> np.ndarray:
    """(N,) bool: the points of a wide floor or a shell of sky, which stand alone, from their coarse voxels.

    A few such points are only noise around a plant, and none is marked.
    """
    third_nearest = quick_tree(cells.xyz).query(cells.xyz, [4], distance_upper_bound=LONE)[0][:, 0]
    is_thin = cells.weights < 3
    lone_share = np.average(np.isinf(third_nearest) & is_thin, weights=cells.weights)
    if lone_share < LONE_SHARE or cells.weights[~is_thin].sum() < FEWEST_DENSE:
        return np.zeros(len(cell_of), bool)
    # Some of such points have neighbours by chance, so all go that lie away from everything dense.
    to_dense = quick_tree(cells.xyz[~is_thin]).query(cells.xyz, distance_upper_bound=LONE)[0]
    return taken(np.isinf(to_dense), cell_of)


def glance_at_soil(predictor: Predictor, voxels: Points, inverse: np.ndarray) -> Glance | None:
    """A glance at points, as `thinned` to the `SCALE`; None if they are few, or all plain soil."""
    is_soil = with_role(predictor.spec, Role.GROUND)
    if not is_soil.any() or len(voxels) < FEWEST_VOXELS:
        return None
    centres = voxels.xyz / SCALE
    solid = voxels.at(centres)[voxels.solid]  # On so coarse a grid, haze fills more voxels than surfaces do.
    probabilities = Views(predictor, solid, (1.0, SECOND_VIEW)).probabilities()
    plain = probabilities[:, is_soil].sum(axis=1) > PLAIN
    links = quick_tree(solid.xyz[plain]).query_pairs(DOUBTED, output_type="ndarray").T
    patches = components(int(plain.sum()), links)
    plain[plain] = np.bincount(patches)[patches] >= PATCH
    if plain.all():
        return None
    gap, nearest = quick_tree(solid.xyz).query(centres)
    away = quick_tree(solid.xyz[~plain]).query(centres, distance_upper_bound=SEEN)[0]
    away[gap > EDGE] = 0
    return Glance(voxels, inverse, probabilities[nearest], away < DOUBTED, away < SEEN)
