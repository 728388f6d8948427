"""What a batch can do to an input before it is measured."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import petiole
from petiole.batch.jobs import Job
from petiole.batch.plantcloudfit import write_plantcloudfit
from petiole.core.classes import ORGAN_CLASSES, TREE_CLASSES
from petiole.core.cloud import Cloud, Unit
from petiole.core.errors import UsageError
from petiole.core.result import Segmentation
from petiole.io import WRITABLE, read, write
from petiole.models.package import ModelPackage
from petiole.runtime.store import digest
from petiole.traits.labelled import from_labels

Format = Literal["ply", "las", "laz", "txt", "plantcloudfit"]

_BYTES_PER_POINT = 400  # At the peak of labelling and measuring.


class Task(ABC):
    """How an input becomes a segmentation. It is pickled for workers in other processes."""

    writes: ClassVar[bool] = True  # Whether each input gives a labelled cloud.
    independent: ClassVar[bool] = True  # Whether an input's results are the same whatever the others are.
    units: Unit | None

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The ``command``, ``model`` and ``settings``, for ``run.json``. A change redoes inputs."""

    @abstractmethod
    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        """The job's input, labelled. The folder `cache` is this input's own, and may not exist yet."""

    def check(self) -> None:  # noqa: B027 (most tasks have nothing to check)
        """Raise now what would otherwise fail every input."""

    def class_names(self) -> dict[int, str]:
        """What the values of the labels mean."""
        return {label.value: label.name for label in ORGAN_CLASSES}

    def digest(self, path: Path) -> str:
        """A digest of an input's content."""
        return digest(path)

    def memory(self, path: Path) -> int:
        """About the most bytes that work on an input takes, judged by the size of its file."""
        with suppress(OSError):
            return path.stat().st_size // (4 if path.suffix.lower() == ".laz" else 12) * _BYTES_PER_POINT
        return 0

    def save(self, segmentation: Segmentation, path: Path) -> None:
        write(segmentation.to_cloud(), path)


class CloudTask(Task):
    """A task whose inputs are point clouds."""

    @abstractmethod
    def label(self, cloud: Cloud) -> Segmentation:
        """The cloud's labels."""

    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        return self.label(self.read(job))

    def read(self, job: Job) -> Cloud:
        """The job's cloud. Where the file does not name its classes, its results folder may."""
        cloud = read(job.path)
        return replace(cloud, classes={**job.names, **cloud.classes})


@dataclass(frozen=True)
class Segment(CloudTask):
    """Label a cloud with a model, and write it. The settings are those of ``petiole segment``."""

    model: ModelPackage
    units: Unit | None = None
    up: str | None = None
    format: Format | None = None
    voxel: float | None = None
    device: str = "auto"

    def check(self) -> None:
        from petiole.engine.predictor import Predictor

        if self.voxel is not None and not 0 < self.voxel < math.inf:
            raise UsageError(f"--voxel must be a positive size in the file's units, not {self.voxel:g}")
        if self.format == "plantcloudfit" and self.model.spec.output_field == "wood_class":
            raise UsageError("--format plantcloudfit needs numbered leaves, which a model of trees lacks")
        Predictor(self.model, self.device)

    def describe(self) -> dict[str, Any]:
        settings = {name: value for name, value in vars(self).items() if name != "model"}
        return {"command": "segment", "model": describe_model(self.model), "settings": settings}

    def class_names(self) -> dict[int, str]:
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
            super().save(segmentation, path)


@dataclass(frozen=True)
class Traits(CloudTask):
    """Take the labels that a cloud has. The settings are those of ``petiole traits``."""

    writes: ClassVar[bool] = False

    label_field: str | None = None
    instance_field: str = "leaflet_id"
    classes: Mapping[int, str] | None = None
    units: Unit | None = None
    up: str | None = None

    def describe(self) -> dict[str, Any]:
        return {"command": "traits", "model": None, "settings": dict(vars(self))}

    def class_names(self) -> dict[int, str]:
        if not self.classes and (self.label_field or "").lower().removeprefix("scalar_") == "wood_class":
            return {label.value: label.name for label in TREE_CLASSES}
        return dict(self.classes or super().class_names())

    def label(self, cloud: Cloud) -> Segmentation:
        return from_labels(
            cloud,
            label_field=self.label_field,
            instance_field=self.instance_field,
            classes=self.classes,
            up=self.up,
        )


def describe_model(package: ModelPackage) -> dict[str, Any]:
    """A model's name and folder, and digests that tell its weights and its description from any others."""
    weights = hashlib.sha256()
    for name in sorted(package.tensors):
        weights.update(package.tensors[name].tobytes())
    path = package.path and str(package.path.absolute())
    spec = hashlib.sha256(package.spec.model_dump_json().encode())
    return {
        "name": package.spec.name,
        "path": path,
        "weights_sha256": weights.hexdigest(),
        "spec_sha256": spec.hexdigest(),
    }
