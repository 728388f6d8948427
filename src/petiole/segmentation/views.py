"""Several looks at one cloud, each on its own grid, and what they say together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from petiole.engine.predictor import Prediction, Predictor
from petiole.geometry.hierarchy import blend, quick_tree
from petiole.geometry.rotations import random_rotation
from petiole.geometry.voxels import point_spacing, transformed, voxelise
from petiole.runtime.threads import in_threads, thread_count
from petiole.segmentation.false_soil import with_large_fruit, without_false_soil
from petiole.segmentation.glance import glance_at_soil
from petiole.segmentation.granularity import FINEST

_SCALES = (1.0, 1.3, 0.8, 1.15, 0.9, 1.5)
_VOXEL_BUDGET = 30_000
_SITE = 0.5
_SURE = 0.99
_DENSE = 1.5  # Points to a site, at which even the finest view has enough of them.
_ORIGIN = np.zeros(3)


@dataclass(frozen=True, eq=False)
class _Grid:
    """A grid turned by `rotation` and `scale` times as coarse.

    Attributes:
        centres: (M, 3) of its voxels, along its own axes and in its own voxels.
        tree: The same places in the frame of the sites.
        inverse: (S,) the voxel of each site.
    """

    scale: float
    rotation: np.ndarray
    centres: np.ndarray
    tree: KDTree
    inverse: np.ndarray

    @classmethod
    def of(cls, sites: np.ndarray, counts: np.ndarray, scale: float, seed: int) -> "_Grid":
        rotation = random_rotation(np.random.default_rng(seed))
        voxels = voxelise(transformed(sites, _ORIGIN, rotation), scale, counts)
        tree = quick_tree(transformed(voxels.centres, _ORIGIN, rotation.T))
        return cls(scale, rotation, voxels.centres / scale, tree, voxels.inverse)

    def nearest(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) the voxel that is nearest to each of (N, 3) places."""
        return np.asarray(self.tree.query(xyz, workers=thread_count())[1])


class Views:
    """The network's averaged answers about (N, 3) points, given in units of the chosen voxel.

    A small cloud gets up to six views and a large one two. The points of each of the `sites`, which are
    half a voxel wide, share their answers. In a large cloud, soil that is plain at a glance gets no view.
    """

    def __init__(self, predictor: Predictor, xyz: np.ndarray, count: int | None = None) -> None:
        self._predictor = predictor
        self._glance = glance_at_soil(predictor, xyz)
        if self._glance:
            self.sites, self._within = self._glance.sites(xyz, _SITE)
            seen = int(self._glance.seen[self._within].sum())
        else:
            self.sites = voxelise(xyz, _SITE)
            seen = len(self.sites)
        centres, counts = self.sites.centres[:seen], self.sites.counts[:seen]
        finest = FINEST * point_spacing(xyz) if counts.mean() < _DENSE else 0
        grids = [_Grid.of(centres, counts, 1.0, 0)]
        # Beside a few-shot head, the views only number the leaves.
        budget, fewest = (_VOXEL_BUDGET // 3, 1) if predictor.spec.few_shot else (_VOXEL_BUDGET, 2)
        count = count or int(np.clip(budget // grids[0].tree.n, fewest, len(_SCALES)))
        grids += in_threads(lambda i: _Grid.of(centres, counts, max(_SCALES[i], finest), i), range(1, count))
        self._views = list(zip(grids, predictor.predict_each([grid.centres for grid in grids]), strict=True))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(S, K) class probabilities of the sites."""

        def of_view(view: tuple[_Grid, Prediction]) -> np.ndarray:
            """A sure voxel answers for its sites. The others are blended from the voxels around them."""
            grid, known = view[0], view[1].probabilities
            found, unsure = known.take(grid.inverse, axis=0), (known.max(axis=1) < _SURE)[grid.inverse]
            found[unsure] = blend(grid.tree, known, self.sites.centres[np.flatnonzero(unsure)])
            return found

        mean = np.asarray(sum(in_threads(of_view, self._views))) / len(self._views)
        glance, classes = self._glance, self._predictor.spec.network_classes
        if glance is None:
            return without_false_soil(mean, classes)
        probabilities = glance.probabilities.take(self._within, axis=0)
        mean = with_large_fruit(mean, probabilities[: len(mean)], classes)
        if glance.doubted.all():
            return without_false_soil(mean, classes)
        np.copyto(probabilities[: len(mean)], mean, where=glance.doubted[self._within[: len(mean)], None])
        return probabilities

    @cached_property
    def classes(self) -> np.ndarray:
        """(S,) the sites' likeliest classes, as indices."""
        return np.asarray(self.probabilities.argmax(axis=1))

    def mask(self, name: str) -> np.ndarray:
        """(S,) bool: the sites of the class with this name."""
        return (np.array(self._predictor.spec.network_classes) == name)[self.classes]

    def votes(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) centroid and (N,) radius of the organ at each of (N, 3) places."""
        centroids, log_radius = np.zeros_like(xyz), np.zeros(len(xyz))
        for grid, prediction in self._views:
            index = grid.nearest(xyz)
            centroids += grid.tree.data[index] + grid.scale * prediction.offset[index] @ grid.rotation.T
            log_radius += prediction.log_radius[index] + np.log(grid.scale)
        return centroids / len(self._views), np.exp(log_radius / len(self._views))

    def links(self, xyz: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """(P,) probabilities that (P, 2) pairs of the (N, 3) places lie on the same organ."""
        links = [
            self._predictor.links(prediction, grid.nearest(xyz)[pairs]) for grid, prediction in self._views
        ]
        return np.asarray(np.mean(links, axis=0))

    def up(self) -> np.ndarray:
        """(3,) the mean estimate of up. The plant and its soil have equal say, whatever their sizes."""
        total = np.zeros(3)
        if "up" not in self._predictor.spec.taught:
            return total
        for grid, prediction in self._views:
            soil = self._predictor.class_mask(prediction.probabilities, "soil")
            for part in (soil, ~soil):
                total += prediction.up[part].sum(axis=0) @ grid.rotation.T / (part.sum() + 300)
        return total / len(self._views)
