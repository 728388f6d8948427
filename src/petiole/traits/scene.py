"""A segmentation as the traits need it: upright, in the unit of the results, and parted into plants."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import Role
from petiole.core.cloud import METRES_PER_UNIT, Unit
from petiole.core.result import Segmentation
from petiole.geometry.graphs import groups, subsample
from petiole.traits.fruits import split_fruits
from petiole.traits.organ import real_organs
from petiole.traits.soil import Soil, are_specks

SOIL_SAMPLE = 100_000  # Points. They fill the cells around a lone plant many times over.
SOIL_PER_PLANT = 500  # A large tray's sample is larger, so that each pot is still seen.
MOST_SPECK_POINTS = 20_000  # More are a plant, however vast the soil.
SPECK_SHARE = 0.1  # Of the soil's points. Mistaken labels are never more.


@dataclass(frozen=True)
class Members:
    """The rows in the cloud of one plant's parts.

    Attributes:
        blades: By leaflet id.
        organs: By the name of their class, then by id; without specks.
    """

    shoot: np.ndarray
    stem: np.ndarray
    foliage: np.ndarray
    blades: dict[int, np.ndarray]
    organs: dict[str, dict[int, np.ndarray]]


class Scene:
    """The plants of a cloud, and the soil around them.

    Attributes:
        shoots: The rows of each plant, by its id; none if there are only specks among the soil.
        soil_counts: How many points of each class of ground there are, by its name.
        counted: The id fields of the classes whose organs are counted, other than leaves, by name.
    """

    def __init__(self, result: Segmentation, stated: Unit | None) -> None:
        self.result = result
        self.unit, self.scale = ("m", METRES_PER_UNIT[stated]) if stated else ("file", 1.0)
        self.xyz, self._frame = result.cloud.true_xyz, result.up.frame
        self.labels = result.labels * result.cloud.measured
        self.counted = {label.name: label.id_field for label in result.classes if label.role is Role.ORGAN}
        self._leaf_ids = result.instances
        self._origin = self.xyz[self.labels.argmax()] if self.labels.any() else np.zeros(3)
        self._has_role = {role: result.has_role(role) for role in (Role.GROUND, Role.STEM, Role.LEAF)}

        is_soil = self._has_role[Role.GROUND] & (self.labels > 0)
        self.shoots = groups(result.plant_ids * ((self.labels > 0) & ~is_soil))
        soil = np.flatnonzero(is_soil)
        counts = self.count_classes(soil)
        self.soil_counts = {c.name: counts[c.name] for c in result.classes if c.role is Role.GROUND}
        self._soil_xyz = self.upright(soil, max(SOIL_SAMPLE, SOIL_PER_PLANT * len(self.shoots)))
        if all(self._is_specks(rows, soil) for rows in self.shoots.values()):
            self.shoots = {}

        glimpses = [self.upright(rows[:: 1 + len(rows) // 200]) for rows in self.shoots.values()]
        sizes = [np.ptp(xyz, axis=0).max() for xyz in glimpses]
        self.soil = Soil(self._soil_xyz, float(np.median(sizes or [0])))
        self._centres = np.reshape([xyz[:, :2].mean(axis=0) for xyz in glimpses], (-1, 2))

    def members(self, plant_id: int) -> Members:
        shoot = self.shoots[plant_id]
        labels = self.labels.take(shoot)
        stem, foliage = (shoot[self._has_role[role].take(shoot)] for role in (Role.STEM, Role.LEAF))
        organs = {}
        for name, id_field in self.counted.items():
            rows = shoot[np.isin(labels, [c.value for c in self.result.classes if c.name == name])]
            is_numbered = id_field in self.result.ids
            ids = (
                self.result.ids[id_field][rows] if id_field and is_numbered else split_fruits(self.xyz[rows])
            )
            organs[name] = real_organs(_by_id(rows, ids), len(shoot))
        return Members(shoot, stem, foliage, _by_id(foliage, self._leaf_ids.take(foliage)), organs)

    def upright(self, rows: np.ndarray, most: int | None = None) -> np.ndarray:
        """(N, 3) points with z up, in the unit of the results: those in these rows, or a sample of them."""
        if most and len(rows) > most:
            rows = rows[subsample(len(rows), most)]
        return self.to_upright(self.xyz.take(rows, axis=0))

    def to_upright(self, true_xyz: np.ndarray) -> np.ndarray:
        return np.asarray((true_xyz - self._origin) @ (self._frame.T * self.scale))

    def to_file(self, position: np.ndarray) -> np.ndarray:
        """An upright (3,) position in the file's coordinates."""
        return np.asarray((position / self.scale @ self._frame + self._origin) / self.result.cloud.stretch)

    def count_classes(self, rows: np.ndarray) -> dict[str, int]:
        """How many of these rows each class has, by its name."""
        by_value = np.bincount(self.labels.take(rows), minlength=256)
        counts = {label.name: 0 for label in self.result.classes}
        for label in self.result.classes:
            counts[label.name] += int(by_value[label.value])
        return counts

    def share_soil(self) -> list[dict[str, int]]:
        """Each plant's part of `soil_counts`: by how much of the soil is nearest to it, seen from above."""
        plants = len(self._centres)
        if plants < 2 or not len(self._soil_xyz):
            return [self.soil_counts] * plants
        nearest = KDTree(self._centres).query(self._soil_xyz[:, :2])[1]
        so_far = np.bincount(nearest, minlength=plants).cumsum()
        shares = {
            name: np.diff(so_far * count // len(nearest), prepend=0).tolist()
            for name, count in self.soil_counts.items()
        }
        return [{name: counts[plant] for name, counts in shares.items()} for plant in range(plants)]

    def _is_specks(self, shoot: np.ndarray, soil: np.ndarray) -> bool:
        may_be = len(shoot) < min(MOST_SPECK_POINTS, SPECK_SHARE * len(soil))
        return may_be and are_specks(self.upright(shoot), self._soil_tree)

    @cached_property
    def _soil_tree(self) -> KDTree:
        return KDTree(self._soil_xyz, balanced_tree=False)


def _by_id(rows: np.ndarray, ids: np.ndarray) -> dict[int, np.ndarray]:
    return {number: rows[at] for number, at in groups(ids).items()}
