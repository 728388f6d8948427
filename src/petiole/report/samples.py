"""A small sample of each plant's points, packed for the browser to draw."""

from base64 import b64encode
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import Role
from petiole.core.result import Segmentation
from petiole.core.surface import over_surface
from petiole.geometry.graphs import groups
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.voxels import bounds, point_spacing

MOST_POINTS = 45_000  # Of a plant. They fill its picture.
FEWEST_POINTS = 600  # Fewer show no leaves.
REPORT_POINTS = 1_200_000  # Of all plants. They make a page of 13 MB.
SOIL_SHARE = 0.3  # At most, of a plant's sample.
GRID = 1023
NO_CONFIDENCE = 255

# points.js reads this layout. A position holds ten bits each of x, y and z, with z up.
POINT = np.dtype([("position", "<u4"), ("leaf", "<u2"), ("label", "u1"), ("confidence", "u1")])


@dataclass(frozen=True)
class Sample:
    """Points of one plant in random order, so that any first part of them is a sample too.

    Attributes:
        points: Base64 of `POINT` records. A record's leaf is its place in `leaf_ids`, from 1; 0 is none.
        spacing: The usual distance between neighbours, in steps of the grid.
    """

    plant_id: int
    points: str
    leaf_ids: list[int]
    spacing: float

    def thinned(self, most: int) -> Self:
        """The same sample with at most this many points."""
        length = most // 3 * 4 * POINT.itemsize  # Three records fill a whole number of Base64 groups.
        if length >= len(self.points):
            return self
        spacing = self.spacing * (len(self.points) / length) ** 0.5
        return replace(self, points=self.points[:length], spacing=round(spacing, 2))


def points_each(plants: int) -> int:
    """How many points each of this many plants can have in a report that stays light."""
    return max(FEWEST_POINTS, min(MOST_POINTS, REPORT_POINTS // max(plants, 1)))


def sample_plants(segmentation: Segmentation, most: int = MOST_POINTS) -> list[Sample]:
    """A sample of each plant with the soil below it; of all classified points if there is no plant."""
    rng, segmentation = np.random.default_rng(0), over_surface(segmentation)
    plants = groups(segmentation.plant_ids)
    soil = np.flatnonzero(segmentation.has_role(Role.GROUND) & segmentation.cloud.measured)
    soil = _some(soil, min(len(plants) + 1, 10) * MOST_POINTS, rng)
    if not plants:
        classified = _some(np.flatnonzero(segmentation.labels), most, rng)
        return [_pack(segmentation, 0, classified)] if len(classified) else []

    most = min(most, points_each(len(plants)))
    level = segmentation.up.frame[:2].T
    floor = quick_tree(segmentation.cloud.xyz.take(soil, axis=0) @ level)
    samples = []
    for plant_id, plant in plants.items():
        plant = _some(plant, most, rng)
        below = soil[_under(floor, segmentation.cloud.xyz[plant] @ level)][: int(SOIL_SHARE * most)]
        chosen = rng.permutation(np.concatenate([plant[: most - len(below)], below]))
        samples.append(_pack(segmentation, plant_id, chosen))
    return samples


def _some(indices: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(indices, min(most, len(indices)), replace=False)


def _under(floor: KDTree, plant: np.ndarray) -> list[int]:
    """The rising rows of the floor that lie in a circle around the (P, 2) places of a plant."""
    middle = np.mean(bounds(plant), axis=0)
    return list(floor.query_ball_point(middle, 1.1 * np.hypot(*(plant - middle).T).max(), return_sorted=True))


def _pack(segmentation: Segmentation, plant_id: int, chosen: np.ndarray) -> Sample:
    xyz = segmentation.cloud.xyz[chosen] * segmentation.cloud.stretch @ segmentation.up.frame.T
    xyz -= xyz.min(axis=0)
    xyz *= GRID / (xyz.max() or 1)
    leaves = segmentation.instances[chosen]
    leaf_ids = np.union1d(leaves, [0])
    confidence = np.clip(segmentation.confidence[chosen], 0, 1) * (NO_CONFIDENCE - 1)

    points = np.empty(len(chosen), POINT)
    points["position"] = np.rint(xyz).astype(np.uint32) @ np.array([1, 1 << 10, 1 << 20], np.uint32)
    points["leaf"] = np.searchsorted(leaf_ids, leaves)
    points["label"] = segmentation.labels[chosen]
    points["confidence"] = np.rint(np.nan_to_num(confidence, nan=NO_CONFIDENCE))
    spacing = round(point_spacing(xyz), 2) if len(xyz) > 1 else 0.0
    return Sample(plant_id, b64encode(points.tobytes()).decode(), leaf_ids[1:].tolist(), spacing)
