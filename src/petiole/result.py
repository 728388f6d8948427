"""The result of segmenting a cloud, whichever model or person made it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from petiole.classes import ORGAN_CLASSES, TREE_CLASSES, LabelClass
from petiole.cloud import ClassNames, Cloud
from petiole.up import Up

OUTPUT_FIELDS = ("plant_organ", "leaflet_id", "label_confidence", "plant_id", "fruit_id")


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels for every point of a cloud. All arrays are (N,), in the cloud's order.

    Attributes:
        labels: uint8 class values; 0 is not classified.
        instances: int32 leaves, 1..N from the lowest centroid up; 0 is none.
        confidence: float32 probability that the label is right; NaN for labels made elsewhere.
        plant_ids: int32 plants, 1..N; 0 is none.
        fruit_ids: int32 fruits, 1..N; 0 is none.
        voxel: The granularity that the model worked at, in the cloud's units.
        model: The model's name; None for labels made elsewhere.
    """

    cloud: Cloud
    labels: np.ndarray
    instances: np.ndarray
    confidence: np.ndarray
    plant_ids: np.ndarray
    fruit_ids: np.ndarray
    up: Up
    classes: tuple[LabelClass, ...] = ORGAN_CLASSES
    field: Literal["plant_organ", "wood_class"] = "plant_organ"
    voxel: float | None = None
    model: str | None = None

    def mask(self, name: str) -> np.ndarray:
        """(N,) bool: the points of the class with this name; none if there is no such class."""
        return np.isin(self.labels, [c.value for c in self.classes if c.name == name])

    def to_cloud(self) -> Cloud:
        """The input cloud with the output fields, which replace those of an earlier run."""
        if self.field == "wood_class":  # Trees are not numbered, so a plot keeps the ids that it came with.
            added = {self.field: self.labels, "label_confidence": self.confidence}
            return replace(
                self.cloud, fields={**self.cloud.fields, **added}, classes=self._names(TREE_CLASSES)
            )
        kept = {name: values for name, values in self.cloud.fields.items() if name not in OUTPUT_FIELDS}
        added = {
            self.field: self.labels,
            "leaflet_id": self.instances,
            "label_confidence": self.confidence,
            "plant_id": self.plant_ids,
            "fruit_id": self.fruit_ids,
        }
        return replace(self.cloud, fields={**kept, **added}, classes=self._names(ORGAN_CLASSES))

    def _names(self, usual: tuple[LabelClass, ...]) -> ClassNames:
        """The cloud's `classes`, with those of these labels unless they are the `usual` ones."""
        others = {field: names for field, names in self.cloud.classes.items() if field != self.field}
        own = {label.value: label.name for label in self.classes}
        is_usual = own.items() <= {(label.value, label.name) for label in usual}
        return others if is_usual else others | {self.field: own}
