"""The few-shot baseline: boosted trees on the shape of each point's neighbourhood at several sizes."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from sklearn.ensemble import HistGradientBoostingClassifier

from petiole.fewshot.labelled import LabelledPlant
from petiole.geometry.voxels import point_spacing, voxelise

SPACINGS = (0.5, 1.5, 3, 6, 12)
NEIGHBOURS = 16
TRAINING_POINTS = 60_000


def local_geometry(xyz: np.ndarray) -> np.ndarray:
    """(N, 40) features that depend on neither units nor orientation."""
    xyz, columns = xyz / point_spacing(xyz), []
    for size in SPACINGS:
        voxels = voxelise(xyz, size)
        near = KDTree(voxels.centres).query(voxels.centres, range(1, min(NEIGHBOURS, len(voxels)) + 1))[1]
        patches = voxels.centres[near]
        middles = patches.mean(axis=1)
        offsets = patches - middles[:, None]
        variances, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
        small, middle, large = np.sqrt(variances.clip(1e-9))[voxels.inverse].T
        off_centre = np.einsum("ni,nij->jn", xyz - middles[voxels.inverse], axes[voxels.inverse])
        columns += [middle / large, small / large, small / middle, large, voxels.counts[voxels.inverse]]
        columns += list(np.abs(off_centre) / large)
    return np.column_stack(columns)


def fit_trees(plants: Sequence[LabelledPlant]) -> HistGradientBoostingClassifier:
    features = np.concatenate([local_geometry(plant.cloud.xyz) for plant in plants])
    labels = np.concatenate([plant.labels for plant in plants])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:TRAINING_POINTS]
    trees = HistGradientBoostingClassifier(max_iter=60, max_depth=4, class_weight="balanced", random_state=0)
    return trees.fit(features[rows], labels[rows])
