"""Choosing the voxel from the data.

The network reports how many voxels across the leaves are, so the voxel is adjusted until that is the size it
knows best. It is judged on sample crops: a tray of plants gets the voxel that one of them would.
"""

from dataclasses import dataclass, replace

import numpy as np

from petiole.engine.crops import nearest_crop
from petiole.engine.predictor import Predictor
from petiole.geometry.voxels import point_spacing, size_for_count, voxelise
from petiole.runtime.threads import in_blocks

FINEST = 0.7
"""The finest useful voxel, in point spacings. At this size nearly every point has a voxel of its own."""

_OVERVIEW = 4000
_SAMPLE = 1500
_SAMPLES = 8
_ROUNDS = 6
_ENOUGH = 20
_SETTLED = 1.5
_CLOSER = 4
_VAST = 12
_COARSER = 1.5
_LARGE = 300_000
_PLENTY = 800_000
_REACH = 80  # Of a sample crop from its seed, in voxels.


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
    finest = FINEST * point_spacing(xyz)
    if "instances" not in predictor.spec.taught:
        return Survey(size_for_count(xyz, predictor.spec.geometry.leafless_voxels, finest))
    overview = size_for_count(xyz[:: max(1, len(xyz) // 200_000)], _OVERVIEW, finest)
    voxel, wanted, foliage, found = overview, overview, xyz[:0], Survey(overview)
    checking = False
    for _ in range(_ROUNDS):
        voxels = voxelise(_around(xyz, _seeds(foliage), _REACH * voxel), voxel)
        centres = voxels.centres[voxels.solid]  # In haze, the network takes everything for large leaves.
        sample = centres[_sample(centres, foliage)]
        prediction = predictor.predict(sample / voxel)
        leaf, stem = (predictor.class_mask(prediction.probabilities, name) for name in ("leaf", "stem"))
        if leaf.sum() < _ENOUGH:  # The plants may be too small to show among all the soil.
            if len(foliage) or voxel <= finest:
                break
            voxel = max(voxel / 2, finest)
            continue
        foliage = sample[leaf]
        change = np.exp(prediction.log_size[leaf].mean()) / predictor.spec.geometry.leaf_size
        if checking and (change > _SETTLED or stem.sum() < _ENOUGH):
            break
        if len(sample) < len(centres) and change > 1 / _SETTLED:
            change **= 0.5  # The last round saw other leaves, and has an equal say.
        wanted = voxel * change
        coarsest = 1.3 * overview * np.sqrt(len(centres) / len(voxels))  # Haze swelled the overview's count.
        voxel = float(np.clip(wanted, finest, max(finest, coarsest)))
        found = Survey(voxel, whole_plant=bool(stem.sum() >= _ENOUGH))
        settled = change > 1 / _SETTLED
        # From afar a whole plant is a blob that passes for a leaf. Only a closer look shows its stem.
        checking = settled and not found.whole_plant and voxel > _CLOSER * finest
        if checking:
            voxel /= _CLOSER
        elif settled or voxel == finest:
            break
    # Where the scan would fill over half a million voxels, a coarser one saves up to half of them.
    return replace(found, voxel=max(found.voxel, float(min(overview / _VAST, _COARSER * wanted))))


def _around(xyz: np.ndarray, seeds: np.ndarray, reach: float) -> np.ndarray:
    """Of a large cloud, the points within reach of the (S, 3) seeds or, with none, plenty for an overview."""
    if len(xyz) <= _LARGE or not len(seeds):
        return xyz[:: max(1, len(xyz) // _PLENTY)]

    def near_a_seed(block: slice) -> np.ndarray:
        columns = xyz[block].T
        return np.any([(np.abs(columns - seed[:, None]) < reach).all(axis=0) for seed in seeds], axis=0)

    return xyz.T.take(np.flatnonzero(np.concatenate(in_blocks(near_a_seed, len(xyz)))), axis=1).T


def _seeds(places: np.ndarray) -> np.ndarray:
    return places[np.linspace(0, len(places), 2 * _SAMPLES + 1, dtype=int)[1::2]] if len(places) else places


def _sample(xyz: np.ndarray, foliage: np.ndarray) -> np.ndarray:
    """The (S,) rows of sample crops of (M, 3) voxels, taken in the `foliage` if any is known."""
    if len(xyz) <= _SAMPLE * _SAMPLES:
        return np.arange(len(xyz))
    return np.unique([nearest_crop(xyz, seed, _SAMPLE) for seed in _seeds(foliage if len(foliage) else xyz)])
