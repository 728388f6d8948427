"""The two things that a batch can do to a cloud before it is measured."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import petiole
from petiole.batch.plantcloudfit import write_plantcloudfit
from petiole.classes import ORGAN_CLASSES
from petiole.cloud import Cloud, Unit
from petiole.errors import CloudError, UsageError
from petiole.io import WRITABLE, write
from petiole.io.fields import field_name
from petiole.models.package import ModelPackage
from petiole.result import Segmentation
from petiole.traits.labelled import from_labels

Format = Literal["ply", "las", "laz", "txt", "plantcloudfit"]


@dataclass(frozen=True)
class Segment:
    """Label a cloud with a model, and write it. The settings are those of ``petiole segment``."""

    model: ModelPackage
    units: Unit | None = None
    up: str | None = None
    format: Format | None = None
    voxel: float | None = None
    device: str = "auto"

    def check(self) -> None:
        """Raise now what would otherwise fail every input. Imports torch."""
        from petiole.nets.device import choose_device

        if self.voxel is not None and not 0 < self.voxel < math.inf:
            raise UsageError(f"--voxel must be a positive size in the file's units, not {self.voxel:g}")
        choose_device(self.device)
        self.model.network()

    def describe(self) -> dict[str, Any]:
        """The command, model and settings, for ``run.json``."""
        settings = {name: value for name, value in vars(self).items() if name != "model"}
        return {"command": "segment", "model": describe_model(self.model), "settings": settings}

    def class_names(self) -> dict[int, str]:
        """What the values of the labels mean."""
        return {label.value: label.name for label in self.model.spec.classes}

    def label(self, cloud: Cloud) -> Segmentation:
        return petiole.segment(cloud, self.model, up=self.up, voxel=self.voxel, device=self.device)

    def suffix(self, source: Path) -> str:
        """The suffix of the output for an input."""
        if self.format:
            return ".txt" if self.format == "plantcloudfit" else f".{self.format}"
        return source.suffix.lower() if source.suffix.lower() in WRITABLE else ".ply"

    def save(self, segmentation: Segmentation, path: Path) -> None:
        if self.format == "plantcloudfit":
            write_plantcloudfit(segmentation, path)
        else:
            write(segmentation.to_cloud(), path)


@dataclass(frozen=True)
class Traits:
    """Take the labels that a cloud has. The settings are those of ``petiole traits``."""

    label_field: str = "plant_organ"
    instance_field: str = "leaflet_id"
    classes: Mapping[int, str] | None = None
    units: Unit | None = None
    up: str | None = None

    def describe(self) -> dict[str, Any]:
        """The command and settings, for ``run.json``."""
        return {"command": "traits", "model": None, "settings": dict(vars(self))}

    def class_names(self) -> dict[int, str]:
        """What the values of the labels mean."""
        return dict(self.classes or {label.value: label.name for label in ORGAN_CLASSES})

    def label(self, cloud: Cloud) -> Segmentation:
        labels, leaves = (field_name(cloud, name) or name for name in (self.label_field, self.instance_field))
        result = from_labels(
            cloud, label_field=labels, instance_field=leaves, classes=self.classes, up=self.up
        )
        numbered = leaves in cloud.fields and (cloud.fields[leaves] > 0).any()
        if numbered and not self.classes and not result.instances.any():
            raise CloudError(
                f"none of the leaves in {leaves!r} is 3=leaf in {labels!r}, so its values must mean "
                "something else; say what with --classes, as in 1=stem,2=leaf"
            )
        return result


Task = Segment | Traits


def describe_model(package: ModelPackage) -> dict[str, Any]:
    """A model's name and folder, and a digest that tells its weights from any others."""
    weights = hashlib.sha256()
    for name in sorted(package.tensors):
        weights.update(package.tensors[name].tobytes())
    path = package.path and str(package.path.absolute())
    return {"name": package.spec.name, "path": path, "weights_sha256": weights.hexdigest()}
