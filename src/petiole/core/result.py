"""The result of segmenting a cloud, whichever model or person made it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from petiole.core.classes import FRUIT_ID, LEAF_ID, ORGAN_CLASSES, PLANT_ID, TREE_CLASSES, LabelClass, Role
from petiole.core.cloud import ClassNames, Cloud
from petiole.core.field_names import CONFIDENCE, make_room
from petiole.core.notebook import Pictured
from petiole.core.up import Up


@dataclass(frozen=True, eq=False)
class Segmentation(Pictured):
    """Labels for every point of a cloud. All arrays are (N,), in the cloud's order.

    Attributes:
        labels: uint8 class values; 0 is not classified.
        confidence: float32 probability that the label is right; NaN for labels made elsewhere.
        ids: int32 numbers, 1..N with 0 for none, by the name of their field: ``plant_id``, and the
            `id_field` of each class that was counted. Organs are numbered from the lowest centroid up.
        voxel: The granularity that the model worked at, in the cloud's units.
        model: The model's name; None for labels made elsewhere.
        unsure_plants: The plants whose parting from their neighbours is in doubt.
    """

    cloud: Cloud
    labels: np.ndarray
    confidence: np.ndarray
    ids: Mapping[str, np.ndarray]
    up: Up
    classes: tuple[LabelClass, ...] = ORGAN_CLASSES
    field: Literal["plant_organ", "wood_class"] = "plant_organ"
    voxel: float | None = None
    model: str | None = None
    unsure_plants: frozenset[int] = frozenset()

    __iter__ = None  # It is indexed like an array, but is one result and no sequence of them.

    def __repr__(self) -> str:
        counts = (f"{name}: {np.count_nonzero(np.unique(ids))}" for name, ids in self.ids.items())
        return f"<Segmentation of {len(self.labels):,} points, with {self.up.name} up; {', '.join(counts)}>"

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> "Segmentation":
        """The points that a mask, a slice or row numbers choose, with their fields, labels and ids."""
        cloud = self.cloud[rows]
        ids = {name: values[rows] for name, values in self.ids.items()}
        return replace(self, cloud=cloud, labels=self.labels[rows], confidence=self.confidence[rows], ids=ids)

    @property
    def instances(self) -> np.ndarray:
        """(N,) int32 leaves; 0 is none."""
        return self._ids(LEAF_ID)

    @property
    def plant_ids(self) -> np.ndarray:
        """(N,) int32 plants; 0 is none."""
        return self._ids(PLANT_ID)

    @property
    def fruit_ids(self) -> np.ndarray:
        """(N,) int32 fruits; 0 is none."""
        return self._ids(FRUIT_ID)

    def with_ids(self, **ids: np.ndarray) -> "Segmentation":
        """A copy with these ids, by the name of their field, in place of any of the same name."""
        return replace(self, ids={**self.ids, **ids})

    def take(self, rows: np.ndarray) -> "Segmentation":
        """These rows of the result, without the cloud's fields."""
        bare = Cloud(self.cloud.xyz, unit=self.cloud.unit, stretch=self.cloud.stretch)
        return replace(self, cloud=bare)[rows]

    def has_role(self, role: Role) -> np.ndarray:
        """(N,) bool: the points of every class with this role."""
        return np.isin(self.labels, [c.value for c in self.classes if c.role is role])

    def mask(self, name: str) -> np.ndarray:
        """(N,) bool: the points of the class with this name; none if there is no such class."""
        return np.isin(self.labels, [c.value for c in self.classes if c.name == name])

    @property
    def output_fields(self) -> dict[str, np.ndarray]:
        """The fields that an output gains, in their order."""
        if self.field == "wood_class":
            return {
                self.field: self.labels,
                CONFIDENCE: self.confidence,
                PLANT_ID: self.plant_ids,
                **self.ids,
            }
        return {
            self.field: self.labels,
            LEAF_ID: self.instances,
            CONFIDENCE: self.confidence,
            PLANT_ID: self.plant_ids,
            FRUIT_ID: self.fruit_ids,
            **self.ids,
        }

    def to_cloud(self) -> Cloud:
        """The input cloud with the output fields.

        They replace those of an earlier run. A user's own field of such a name stays, as ``input_NAME``.
        """
        added = self.output_fields
        kept = {new: self.cloud.fields[old] for old, new in make_room(self.cloud, added).items()}
        usual = TREE_CLASSES if self.field == "wood_class" else ORGAN_CLASSES
        return replace(self.cloud, fields=kept | added, classes=self._names(usual))

    def _ids(self, name: str) -> np.ndarray:
        return self.ids[name] if name in self.ids else np.zeros(len(self.labels), np.int32)

    def _names(self, usual: tuple[LabelClass, ...]) -> ClassNames:
        """The cloud's `classes`, with those of these labels unless they are the `usual` ones."""
        others = {field: names for field, names in self.cloud.classes.items() if field != self.field}
        own = {label.value: label.name for label in self.classes}
        is_usual = own.items() <= {(label.value, label.name) for label in usual}
        return others if is_usual else others | {self.field: own}
