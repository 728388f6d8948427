"""A coarse pass that finds plain soil, which fills most of many scans and needs no closer look."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.core.classes import Role
from petiole.engine.predictor import Predictor
from petiole.engine.views import Views, with_role
from petiole.geometry.graphs import components
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.points import Points
from petiole.models.spec import ModelSpec
from petiole.runtime.threads import taken
from petiole.segmentation.false_soil import with_large_fruit, without_false_soil, without_soil_on_islands

SCALE = 5.0  # The coarse voxel, in fine ones. It is a whole number of sites.
AMPLE_VOXELS = 10_000  # A rig that fills far fewer fits in one crop, where it looks like a plant in a pot,
FINEST_SCALE = 3.0  # so it gets a finer grid, down to this.
SECOND_VIEW = 1.3  # In coarse voxels.
FEWEST_VOXELS = 1500  # A smaller cloud fits in a few fine crops, which see all the context that there is.
PLAIN = 0.95  # The least probability of plain soil.
PATCH = 300  # A tangle of leaves can pass for soil at this scale, but only in smaller patches than this.
CONTEXT_WEIGHT = 1.5  # Against a close view's. In a rig, the coarse views are right far more often.
SURROUNDED = 2.5  # A factor on the odds of soil, as real surroundings are more varied than simulated ones.
CONTEXT_ODDS = (0.02, 40.0)  # The limits of their say.
BEST_SEEN = 0.25  # Of the sites that are plainly plant from close by, at least this share truly are.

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
        islands: (M,) the connected pieces that touch no plain soil, from 1; 0 for the rest.
    """

    voxels: Points
    inverse: np.ndarray
    probabilities: np.ndarray
    doubted: np.ndarray
    seen: np.ndarray
    islands: np.ndarray

    def of_first(self, count: int) -> "Glance":
        """The glance for its first points alone. One voxel of theirs is always seen, as views need a site."""
        seen = self.seen.copy()
        seen[self.inverse[0]] = True
        return replace(self, inverse=self.inverse[:count], seen=seen)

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
        is_soil = with_role(spec, Role.GROUND)
        both = _with_context(close, probabilities[seen], is_soil)
        if self.doubted.all():
            return without_false_soil(both, spec.network_classes)
        both = without_soil_on_islands(both, close, self.islands[voxel[seen]], is_soil)
        np.copyto(probabilities[seen], both, where=self.doubted[voxel[seen], None])
        return probabilities


def _with_context(close: np.ndarray, afar: np.ndarray, is_soil: np.ndarray) -> np.ndarray:
    """(S, K) probabilities from `close` by, with the odds of soil multiplied by those from `afar`.

    Close by, a shred of a rig is like a leaf, and a dense crown like rough soil. From afar they differ.
    """
    soil = afar[:, is_soil].sum(axis=1, keepdims=True)
    odds = SURROUNDED * (soil / (1 - soil.clip(max=1) + 1e-6)) ** CONTEXT_WEIGHT
    # In a strange rig the plant too looks like soil from afar, though less so than the rig does.
    if (on_plant := close[:, is_soil].sum(axis=1) < 1 - PLAIN).any():
        odds /= np.quantile(odds[on_plant], BEST_SEEN).clip(1, CONTEXT_ODDS[1])
    weighted = close * np.where(is_soil, odds.clip(*CONTEXT_ODDS), 1)
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True), close.dtype)


def glance_at_soil(predictor: Predictor, points: Points, coarse: tuple[Points, np.ndarray]) -> Glance | None:
    """A glance at points, which are `coarse` at the `SCALE`; None if they are few, or all plain soil."""
    is_soil, count = with_role(predictor.spec, Role.GROUND), len(coarse[0])
    if not is_soil.any() or count < FEWEST_VOXELS:
        return None
    scale = float(np.clip(np.round(2 * SCALE * np.sqrt(count / AMPLE_VOXELS)) / 2, FINEST_SCALE, SCALE))
    voxels, inverse = coarse if scale == SCALE else points.thinned(scale)
    centres, step = voxels.xyz / SCALE, scale / SCALE
    solid = voxels.at(centres)[voxels.solid]  # On so coarse a grid, haze fills more voxels than surfaces do.
    probabilities = Views(predictor, solid, (step, step * SECOND_VIEW)).probabilities()
    plain = probabilities[:, is_soil].sum(axis=1) > PLAIN
    tree = quick_tree(solid.xyz)
    links = tree.query_pairs(step * DOUBTED, output_type="ndarray")
    patches = components(len(solid), links[plain[links].all(axis=1)].T)
    plain &= np.bincount(patches)[patches] * step**2 >= PATCH
    if plain.all():
        return None
    gap, nearest = tree.query(centres)
    away = quick_tree(solid.xyz[~plain]).query(centres, distance_upper_bound=SEEN)[0]
    away[gap > EDGE] = 0
    pieces = components(len(solid), links.T)
    islands = (pieces + 1) * (np.bincount(pieces, plain) == 0)[pieces]
    return Glance(voxels, inverse, probabilities[nearest], away < DOUBTED, away < SEEN, islands[nearest])
