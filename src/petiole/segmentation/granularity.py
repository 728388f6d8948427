"""Choosing the voxel from the data.

The network reports how many voxels across the leaves are, so the voxel is adjusted until that is the size it
knows best. It is judged on sample crops: a tray of plants gets the voxel that one of them would.
"""

from dataclasses import dataclass, replace

import numpy as np

from petiole.core.classes import Role
from petiole.engine.crops import nearest_crop
from petiole.engine.predictor import Predictor
from petiole.engine.views import with_role
from petiole.geometry.points import Points
from petiole.geometry.voxels import FINEST, point_spacing, size_for_count
from petiole.runtime.threads import in_blocks

OVERVIEW = 4000  # The voxels that the cloud fills in the first round.
CROPS, CROP = 8, 1500  # A later round sees this many sample crops, of this many voxels.
ROUNDS = 6
ENOUGH = 20  # Fewer voxels are no evidence of a leaf or a stem.
SETTLED = 1.5  # The network's word is taken once it asks for a smaller change than this factor.
CLOSER = 4  # How many times finer the look for a stem is.
VAST, COARSER = 12, 1.5  # A voxel this many times finer than the overview's may be made this much coarser.
LARGE = 300_000  # Of more points, only those near the sample crops are put on a grid,
PLENTY = 800_000  # and an overview takes no more than about these.
REACH = 80  # Of a sample crop from its seed, in voxels.


@dataclass(frozen=True)
class Granularity:
    """The voxel for some points, and whether they showed both stem and leaves."""

    voxel: float
    whole_plant: bool = False


def choose_voxel(predictor: Predictor, xyz: np.ndarray, colours: np.ndarray | None = None) -> float:
    """The voxel for (N, 3) distinct points, in their units."""
    return find_granularity(predictor, Points(xyz, colours)).voxel


def find_granularity(predictor: Predictor, points: Points) -> Granularity:
    """Look at distinct points, first as a whole and then ever closer."""
    spec, xyz = predictor.spec, points.xyz
    finest = FINEST * point_spacing(xyz)
    if "instances" not in spec.taught:
        return Granularity(size_for_count(xyz, spec.geometry.leafless_voxels, finest))
    overview = size_for_count(xyz[:: max(1, len(xyz) // 200_000)], OVERVIEW, finest)
    voxel, wanted, foliage, found = overview, overview, xyz[:0], Granularity(overview)
    checking = False
    for _ in range(ROUNDS):
        voxels = _around(points, _seeds(foliage), REACH * voxel).thinned(voxel)[0]
        solid = voxels[voxels.solid]  # In haze, the network takes everything for large leaves.
        sample = solid[_sample(solid.xyz, foliage)]
        prediction = predictor.predict(sample.xyz / voxel, sample.colours)
        likeliest = prediction.probabilities.argmax(axis=1)
        leaf, stem = (with_role(spec, role)[likeliest] for role in (Role.LEAF, Role.STEM))
        if leaf.sum() < ENOUGH:  # The plants may be too small to show among all the soil.
            if len(foliage) or voxel <= finest:
                break
            voxel = max(voxel / 2, finest)
            continue
        foliage = sample.xyz[leaf]
        change = np.exp(prediction.log_size[leaf].mean()) / spec.geometry.leaf_size
        if checking and (change > SETTLED or stem.sum() < ENOUGH):
            break
        if len(sample) < len(solid) and change > 1 / SETTLED:
            change **= 0.5  # The last round saw other leaves, and has an equal say.
        wanted = voxel * change
        coarsest = 1.3 * overview * np.sqrt(len(solid) / len(voxels))  # Haze swelled the overview's count.
        voxel = float(np.clip(wanted, finest, max(finest, coarsest)))
        found = Granularity(voxel, whole_plant=bool(stem.sum() >= ENOUGH))
        settled = change > 1 / SETTLED
        # From afar a whole plant is a blob that passes for a leaf. Only a closer look shows its stem.
        checking = settled and not found.whole_plant and voxel > CLOSER * finest
        if checking:
            voxel /= CLOSER
        elif settled or voxel == finest:
            break
    # Where the scan would fill over half a million voxels, a coarser one saves up to half of them.
    return replace(found, voxel=max(found.voxel, float(min(overview / VAST, COARSER * wanted))))


def _around(points: Points, seeds: np.ndarray, reach: float) -> Points:
    """Of a large cloud, the points within reach of the (S, 3) seeds or, with none, plenty for an overview."""
    if len(points) <= LARGE or not len(seeds):
        return points[:: max(1, len(points) // PLENTY)]

    def near_a_seed(block: slice) -> np.ndarray:
        columns = points.xyz[block].T
        return np.any([(np.abs(columns - seed[:, None]) < reach).all(axis=0) for seed in seeds], axis=0)

    return points[np.concatenate(in_blocks(near_a_seed, len(points)))]


def _seeds(places: np.ndarray) -> np.ndarray:
    return places[np.linspace(0, len(places), 2 * CROPS + 1, dtype=int)[1::2]] if len(places) else places


def _sample(xyz: np.ndarray, foliage: np.ndarray) -> np.ndarray:
    """The (S,) rows of sample crops of (M, 3) voxels, taken in the `foliage` if any is known."""
    if len(xyz) <= CROP * CROPS:
        return np.arange(len(xyz))
    return np.unique([nearest_crop(xyz, seed, CROP) for seed in _seeds(foliage if len(foliage) else xyz)])
