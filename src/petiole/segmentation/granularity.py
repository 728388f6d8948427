"""Choosing the voxel from the data.

The network reports how many voxels across the leaves are, so the voxel is adjusted until that is the size it
knows best. It is judged on sample crops: a tray of plants gets the voxel that one of them would.
"""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.crops import nearest_crop
from petiole.geometry.graphs import subsample
from petiole.geometry.voxels import point_spacing, size_for_count, voxelise
from petiole.segmentation.predictor import Prediction, Predictor

FINEST = 0.7
"""The finest useful voxel, in point spacings. At this size nearly every point has a voxel of its own."""

_OVERVIEW = 4000
_SAMPLE = 3000
_SAMPLES = 4
_ROUNDS = 5
_ENOUGH = 20
_SETTLED = 1.5
_FEWEST_POINTS = 200_000
_POINTS_PER_VOXEL = 16  # More would hardly move a voxel's centre.


@dataclass(frozen=True)
class Survey:
    """The voxel for some points, and whether they showed both stem and leaves."""

    voxel: float
    whole_plant: bool = False


def choose_voxel(predictor: Predictor, xyz: np.ndarray) -> float:
    """The voxel for (N, 3) distinct points, in their units."""
    return survey(predictor, xyz).voxel


def survey(predictor: Predictor, xyz: np.ndarray) -> Survey:
    """Look at (N, 3) distinct points, first as a whole and then ever closer."""
    spacing = point_spacing(xyz)
    finest = FINEST * spacing
    if "instances" not in predictor.spec.taught:
        return Survey(size_for_count(xyz, predictor.spec.geometry.leafless_voxels, finest))
    overview = size_for_count(xyz[:: max(1, len(xyz) // 200_000)], _OVERVIEW, finest)
    voxel, foliage, found = overview, xyz[:0], Survey(overview)
    for _ in range(_ROUNDS):
        enough = max(_FEWEST_POINTS, int(_POINTS_PER_VOXEL * len(xyz) * (spacing / voxel) ** 2))
        centres = voxelise(xyz[subsample(len(xyz), enough)] if 2 * enough < len(xyz) else xyz, voxel).centres
        sample, prediction = _sample(predictor, centres / voxel, foliage / voxel)
        leaf, stem = (predictor.class_mask(prediction.probabilities, name) for name in ("leaf", "stem"))
        if leaf.sum() < _ENOUGH:  # The plants may be too small to show among all the soil.
            if len(foliage) or voxel <= finest:
                break
            voxel = max(voxel / 2, finest)
            continue
        foliage = sample[leaf] * voxel
        change = np.exp(prediction.log_size[leaf].mean()) / predictor.spec.geometry.leaf_size
        voxel = float(np.clip(voxel * change, finest, max(finest, 1.3 * overview)))
        found = Survey(voxel, whole_plant=bool(stem.sum() >= _ENOUGH))
        if change > 1 / _SETTLED or voxel == finest:
            break
    return found


def _sample(predictor: Predictor, xyz: np.ndarray, foliage: np.ndarray) -> tuple[np.ndarray, Prediction]:
    """The (S, 3) voxels of sample crops, taken in the `foliage` if any is known, and their prediction."""
    if len(xyz) > _SAMPLE * _SAMPLES:
        places = foliage if len(foliage) else xyz
        seeds = places[np.linspace(0, len(places), 2 * _SAMPLES + 1, dtype=int)[1::2]]
        xyz = xyz[np.unique([nearest_crop(xyz, seed, _SAMPLE) for seed in seeds])]
    return xyz, predictor.predict(xyz)
