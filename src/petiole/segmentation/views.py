"""Several looks at one cloud, each on its own grid, and what they say together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.hierarchy import blend
from petiole.geometry.rotations import random_rotation
from petiole.geometry.voxels import point_spacing, voxelise
from petiole.segmentation.granularity import FINEST
from petiole.segmentation.predictor import Prediction, Predictor

_SCALES = (1.0, 1.3, 0.8, 1.15, 0.9, 1.5)
_VOXEL_BUDGET = 30_000
_SITE = 0.5


@dataclass(frozen=True, eq=False)
class _View:
    """A prediction on a grid turned by `rotation` and `scale` times as coarse; `tree` holds its centres."""

    tree: KDTree
    scale: float
    rotation: np.ndarray
    prediction: Prediction


class Views:
    """The network's averaged answers about (N, 3) points, given in units of the chosen voxel.

    A small cloud gets up to six views and a large one two. The points of each of the `sites`, which are
    half a voxel wide, share their answers.
    """

    def __init__(self, predictor: Predictor, xyz: np.ndarray, count: int | None = None) -> None:
        self._predictor = predictor
        self.sites, finest = voxelise(xyz, _SITE), FINEST * point_spacing(xyz)
        self._views = [self._look(1.0, 0)]
        # Beside a few-shot head, the views only number the leaves.
        budget, fewest = (_VOXEL_BUDGET // 3, 1) if predictor.spec.few_shot else (_VOXEL_BUDGET, 2)
        count = count or int(np.clip(budget // self._views[0].tree.n, fewest, len(_SCALES)))
        self._views += [self._look(max(_SCALES[i], finest), i) for i in range(1, count)]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(S, K) class probabilities of the sites."""
        xyz = self.sites.centres
        total = np.zeros((len(xyz), len(self._predictor.spec.network_classes)), np.float32)
        for view in self._views:
            total += blend(view.tree, view.prediction.probabilities, xyz)
        return total / len(self._views)

    def mask(self, name: str) -> np.ndarray:
        """(S,) bool: the sites of the class with this name."""
        return self._predictor.class_mask(self.probabilities, name)

    def votes(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) centroid and (N,) radius of the organ at each of (N, 3) places."""
        centroids, log_radius = np.zeros_like(xyz), np.zeros(len(xyz))
        for view in self._views:
            index = view.tree.query(xyz)[1]
            centroids += view.tree.data[index] + view.scale * view.prediction.offset[index] @ view.rotation.T
            log_radius += view.prediction.log_radius[index] + np.log(view.scale)
        return centroids / len(self._views), np.exp(log_radius / len(self._views))

    def links(self, xyz: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """(P,) probabilities that (P, 2) pairs of the (N, 3) places lie on the same organ."""
        links = [self._predictor.links(v.prediction, v.tree.query(xyz)[1][pairs]) for v in self._views]
        return np.asarray(np.mean(links, axis=0))

    def up(self) -> np.ndarray:
        """(3,) the mean estimate of up. The plant and its soil have equal say, whatever their sizes."""
        total = np.zeros(3)
        if "up" not in self._predictor.spec.taught:
            return total
        for view in self._views:
            soil = self._predictor.class_mask(view.prediction.probabilities, "soil")
            for part in (soil, ~soil):
                total += view.prediction.up[part].sum(axis=0) @ view.rotation.T / (part.sum() + 300)
        return total / len(self._views)

    def _look(self, scale: float, seed: int) -> _View:
        rotation = random_rotation(np.random.default_rng(seed))
        centres = voxelise(self.sites.centres @ rotation, scale, self.sites.counts).centres
        return _View(KDTree(centres @ rotation.T), scale, rotation, self._predictor.predict(centres / scale))
