"""Choosing the voxel from the data.

The network reports how many voxels across the leaves are, so the voxel is adjusted until that is the size it
knows best. It is judged on sample crops: a tray of plants gets the voxel that one of them would.
"""

import numpy as np

from petiole.geometry.crops import nearest_crop
from petiole.geometry.voxels import point_spacing, size_for_count, voxelise
from petiole.segmentation.predictor import Predictor

FINEST = 0.7
"""The finest useful voxel, in point spacings. At this size nearly every point has a voxel of its own."""

_OVERVIEW = 4000
_SAMPLE = 3000
_SAMPLES = 4
_ROUNDS = 5
_ENOUGH_LEAF = 20
_SETTLED = 1.5


def choose_voxel(predictor: Predictor, xyz: np.ndarray) -> float:
    """The voxel for (N, 3) distinct points, in their units."""
    finest = FINEST * point_spacing(xyz)
    overview = size_for_count(xyz[:: max(1, len(xyz) // 200_000)], _OVERVIEW, finest)
    if "instances" not in predictor.spec.taught:
        return size_for_count(xyz, predictor.spec.geometry.leafless_voxels, finest)
    voxel, foliage = overview, xyz[:0]
    for _ in range(_ROUNDS):
        found, log_sizes = _survey(predictor, voxelise(xyz, voxel).centres / voxel, foliage / voxel)
        if len(found) < _ENOUGH_LEAF:  # The plants may be too small to show among all the soil.
            if len(foliage) or voxel <= finest:
                break
            voxel = max(voxel / 2, finest)
            continue
        foliage = found * voxel
        change = np.exp(log_sizes.mean()) / predictor.spec.geometry.leaf_size
        voxel = float(np.clip(voxel * change, finest, max(finest, 1.3 * overview)))
        if change > 1 / _SETTLED or voxel == finest:
            break
    return voxel if len(foliage) else overview


def _survey(predictor: Predictor, xyz: np.ndarray, foliage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (L, 3) leaf voxels in sample crops, taken in the `foliage` if any is known, and their (L,) log sizes."""
    if len(xyz) > _SAMPLE * _SAMPLES:
        places = foliage if len(foliage) else xyz
        seeds = places[np.linspace(0, len(places), 2 * _SAMPLES + 1, dtype=int)[1::2]]
        xyz = xyz[np.unique([nearest_crop(xyz, seed, _SAMPLE) for seed in seeds])]
    prediction = predictor.predict(xyz)
    leaf = predictor.class_mask(prediction.probabilities, "leaf")
    return xyz[leaf], prediction.log_size[leaf]
