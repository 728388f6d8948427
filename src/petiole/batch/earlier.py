"""The labels in an earlier output. A run that only measures otherwise needs no network."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from petiole.batch.records import Record
from petiole.core.classes import PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.field_names import CONFIDENCE
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io.fields import find_field
from petiole.models.spec import ModelSpec


@dataclass(frozen=True)
class EarlierLabels:
    """An output that is as it was written, and what only its record knows.

    Attributes:
        voxel: In the file's coordinates, without any scale.
        on_grid: Whether its plants have the numbers of their positions.
    """

    path: Path
    up: Up
    voxel: float | None
    unsure_plants: frozenset[int]
    on_grid: bool

    @classmethod
    def of(cls, record: Record, path: Path) -> "EarlierLabels":
        up = Up(tuple(record.frame["up"]), record.frame["up_source"])
        voxel = record.voxel and record.voxel / record.frame["stretch"][0]
        on_grid = bool(record.own_run["settings"].get("grid"))
        return cls(path.absolute(), up, voxel, record.unsure_plants, on_grid)

    def on(self, cloud: Cloud, output: Cloud, spec: ModelSpec) -> Segmentation:
        """The model's result for some points of the scan, from the same points of the output."""
        return Segmentation(
            cloud,
            labels=find_field(output, spec.output_field).astype(np.uint8),
            confidence=find_field(output, CONFIDENCE).astype(np.float32),
            ids={name: find_field(output, name).astype(np.int32) for name in (*spec.organ_fields, PLANT_ID)},
            up=self.up,
            classes=spec.classes,
            field=spec.output_field,
            voxel=self.voxel and self.voxel * cloud.stretch[0],
            model=spec.name,
            unsure_plants=self.unsure_plants,
        )
