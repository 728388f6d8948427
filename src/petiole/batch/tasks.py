"""What a batch can do to an input before it is measured."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Literal, Self, get_args

from petiole.batch.gis import require_gis
from petiole.batch.jobs import Job
from petiole.batch.plantcloudfit import write_plantcloudfit
from petiole.core.classes import ORGAN_CLASSES, TREE_CLASSES
from petiole.core.cloud import METRES_PER_UNIT, Cloud, Unit
from petiole.core.errors import FileError, UsageError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io import Reading, bare_name, output_suffix, read, stated_unit, write
from petiole.io.labels import named_layout
from petiole.models.package import ModelPackage
from petiole.runtime.store import digest, digest_of
from petiole.segmentation.scaling import scaled_by_circle
from petiole.tracking.grid import Grid
from petiole.traits import Measurements, measure
from petiole.traits.inventory import FieldTree, Inventory
from petiole.traits.labelled import Direction, from_labels
from petiole.traits.measuring import measure_result

Format = Literal["ply", "las", "laz", "txt", "plantcloudfit"]

_FOLDER_CLOUD = "plant.ply"
_BYTES_PER_POINT = 400  # At the peak of labelling and measuring.


class Task(ABC):
    """How an input becomes a segmentation. It is pickled for workers in other processes."""

    writes: ClassVar[bool] = True  # Whether each input gives a labelled cloud.
    shaping: ClassVar[tuple[str, ...]] = ()  # The settings that decide that cloud's coordinates.
    units: Unit | None
    up: Direction | None
    gis: bool = False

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
        if path.is_dir():
            return digest_of({file.name: digest(file) for file in sorted(path.iterdir()) if file.is_file()})
        return digest(path)

    def output_names(self, file: str, source: Path, alone: bool) -> Iterator[str]:
        """The names that the cloud of a folder or a video may have, best first."""
        name = file.removesuffix(source.suffix) if source.is_file() else file
        if alone:
            yield _FOLDER_CLOUD
        yield f"{name}/{_FOLDER_CLOUD}"
        yield from (f"{name}_{number}/{_FOLDER_CLOUD}" for number in count(2))

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """The task for an input that has these settings of its own."""
        return self

    def is_metric(self, job: Job) -> bool | None:
        """Whether a job's sizes will be in metres; None if its input cannot be read."""
        return self.units is not None

    def for_corrections(self) -> "Traits":
        """The task that measures this one's outputs after they were corrected."""
        return Traits(units=self.units)

    def measure(self, segmentation: Segmentation) -> Measurements:
        return measure(segmentation, self.units)

    def memory(self, path: Path) -> int:
        """About the most bytes that work on an input takes, judged by the size of its file."""
        with suppress(OSError):
            return path.stat().st_size // (4 if path.suffix.lower() == ".laz" else 12) * _BYTES_PER_POINT
        return 0

    def save(self, segmentation: Segmentation, path: Path) -> None:
        """Write the labelled cloud, which states its units if they are known."""
        cloud = segmentation.to_cloud()
        write(replace(cloud, unit=self.units or cloud.unit), path)


@dataclass(frozen=True, kw_only=True)
class CloudTask(Task):
    """A task whose inputs are point clouds.

    Attributes:
        mean_of: The fields whose means are wanted.
        grid: The positions of a tray, by which plants are numbered.
        inventory: The rules of a forest plot's inventory.
        gis: Whether to write rasters and a layer of plants for each input.
    """

    shaping: ClassVar[tuple[str, ...]] = ("columns", "intrinsics")

    reading: Reading = field(default_factory=Reading)
    mean_of: Sequence[str] = ()
    grid: Grid | None = None
    inventory: Inventory | None = None
    gis: bool = False

    def check(self) -> None:
        if self.units not in (None, *METRES_PER_UNIT):
            raise UsageError(f"--units must be one of {', '.join(METRES_PER_UNIT)}, not {self.units!r}")
        try:
            Up.given("z" if self.up is None else self.up)
        except UsageError:
            raise UsageError(f"--up takes a signed axis such as z or -y, or X,Y,Z, not {self.up!r}") from None
        if self.gis:
            require_gis()

    @abstractmethod
    def label(self, cloud: Cloud) -> Segmentation:
        """The cloud's labels."""

    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        return self._scaled_and_numbered(self.label(self.read(job)))

    def _scaled_and_numbered(self, result: Segmentation) -> Segmentation:
        result = scaled_by_circle(result, self.reading)
        return self.grid.number(result) if self.grid else result

    def read(self, job: Job) -> Cloud:
        return self.as_remembered(read(job.path, self.reading), job)

    def as_remembered(self, cloud: Cloud, job: Job) -> Cloud:
        """The job's cloud. What an editor has dropped from an earlier output, its results folder knows."""
        if "stretch" in job.frame:
            cloud = replace(cloud, unit=job.frame["unit"], stretch=tuple(job.frame["stretch"]))
            cloud = Reading(scale=self.reading.scale).apply(cloud)
        return replace(cloud, classes={**job.names, **cloud.classes})

    def is_metric(self, job: Job) -> bool | None:
        if self.units or "stretch" in job.frame:
            return bool(self.units or job.frame["unit"])
        with suppress(FileError):
            return stated_unit(job.path, self.reading) is not None
        return None

    def settings(self) -> dict[str, Any]:
        """The settings as plain values, by the names of their options."""
        own = {name: value for name, value in vars(self).items() if name not in ("model", "reading")}
        if not isinstance(self.up, str | None):
            own["up"] = Up.given(self.up).vector
        own["grid"] = self.grid and str(self.grid)
        own["inventory"] = self.inventory and _stored_inventory(self.inventory)
        return own | asdict(self.reading)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        if not settings:
            return self
        of_reading = {name: value for name, value in settings.items() if hasattr(self.reading, name)}
        if "scale" in of_reading:
            of_reading |= {"circle": None, "circle_diameter": None}
        others = {name: value for name, value in settings.items() if name not in of_reading}
        if "grid" in others:
            others["grid"] = Grid.parse(others["grid"])
        if "inventory" in others:
            others["inventory"] = _restored_inventory(others["inventory"])
        return replace(self, reading=replace(self.reading, **of_reading), **others)

    def for_corrections(self) -> "Traits":
        shared = {setting.name: getattr(self, setting.name) for setting in fields(CloudTask)}
        shared["reading"] = replace(self.reading, columns=None, intrinsics=None)
        return Traits(units=self.units, up=self.up, **shared)

    def measure(self, segmentation: Segmentation) -> Measurements:
        tables = measure_result(segmentation, self.units, self.mean_of, self.inventory)
        return replace(tables, plants=self.grid.with_empty_positions(tables.plants)) if self.grid else tables


@dataclass(frozen=True)
class Segment(CloudTask):
    """Label a cloud with a model, and write it. The settings are those of ``petiole segment``.

    Attributes:
        model_is_default: Whether the user named no model.
    """

    model: ModelPackage
    units: Unit | None = None
    up: Direction | None = None
    format: Format | None = None
    voxel: float | None = None
    device: str = "auto"
    model_is_default: bool = field(default=False, kw_only=True)

    def check(self) -> None:
        from petiole.engine.predictor import Predictor

        super().check()
        if self.format not in (None, *get_args(Format)):
            raise UsageError(f"--format must be one of {', '.join(get_args(Format))}, not {self.format!r}")
        if self.voxel is not None and not 0 < self.voxel < math.inf:
            raise UsageError(f"--voxel must be a positive size in the file's units, not {self.voxel:g}")
        if self.format == "plantcloudfit" and self.model.spec.output_field == "wood_class":
            raise UsageError("--format plantcloudfit needs numbered leaves, which a model of trees lacks")
        Predictor(self.model, self.device)

    def describe(self) -> dict[str, Any]:
        return {"command": "segment", "model": describe_model(self.model), "settings": self.settings()}

    def class_names(self) -> dict[int, str]:
        return {label.value: label.name for label in self.model.spec.classes}

    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        if not job.earlier:
            return super().load(job, cache, warn)
        result = job.earlier.on(self.read(job), read(job.earlier.path), self.model.spec)
        return (replace(self, grid=None) if job.earlier.on_grid else self)._scaled_and_numbered(result)

    def label(self, cloud: Cloud) -> Segmentation:
        from petiole.segmentation.pipeline import segment  # A run that has nothing to do need not load it.

        model = None if self.model_is_default else self.model
        return segment(cloud, model, up=self.up, voxel=self.voxel, device=self.device)

    def output_names(self, file: str, source: Path, alone: bool) -> Iterator[str]:
        suffix = f".{self.format.replace('plantcloudfit', 'txt')}" if self.format else output_suffix(source)
        path = PurePosixPath(file)
        own_suffix = path.name.removeprefix(bare_name(path))
        stem = file.removesuffix(own_suffix)
        yield stem + suffix
        stem += "_segmented" if own_suffix.lower() == suffix else own_suffix.replace(".", "_")
        yield stem + suffix
        yield from (f"{stem}_{number}{suffix}" for number in count(2))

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
    up: Direction | None = None
    layout: str | None = None

    def check(self) -> None:
        super().check()
        if self.layout:
            named_layout(self.layout, self.label_field, None, self.classes)

    def describe(self) -> dict[str, Any]:
        return {"command": "traits", "model": None, "settings": self.settings()}

    def class_names(self) -> dict[int, str]:
        if not self.classes and (self.label_field or "").lower().removeprefix("scalar_") == "wood_class":
            return {label.value: label.name for label in TREE_CLASSES}
        return dict(self.classes or super().class_names())

    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        # The circle is where it was in the scan, even if the user has deleted the pot since.
        if diameter := job.frame.get("circles", {}).get(self.reading.circle):
            scale = float(self.reading.circle_diameter or 0) / diameter
            return self.with_settings({"scale": scale}).load(job, cache, warn)
        result = self.label(self.read(job), warn)
        if "up" in job.settings:  # It is the scan's, and was found or given as that was.
            result = replace(result, up=Up(tuple(job.frame["up"]), job.frame["up_source"]))
        return self._scaled_and_numbered(result)

    def label(self, cloud: Cloud, warn: Callable[[str], None] = lambda warning: None) -> Segmentation:
        return from_labels(
            cloud,
            label_field=self.label_field,
            instance_field=self.instance_field,
            classes=self.classes,
            up=self.up,
            layout=self.layout,
            on_unlisted=warn,
        )


def _stored_inventory(inventory: Inventory) -> dict[str, Any]:
    """An inventory as plain values, without the NaN of sizes that are not known."""
    trees = [
        {name: value for name, value in vars(tree).items() if value == value}
        for tree in inventory.field_trees
    ]
    return vars(inventory) | {"field_trees": trees}


def _restored_inventory(stored: Mapping[str, Any]) -> Inventory:
    circle = stored["circle"] and tuple(stored["circle"])
    trees = tuple(FieldTree(**tree) for tree in stored["field_trees"])
    return Inventory(circle, tuple(map(tuple, stored["corners"])), stored["min_dbh"], trees)


def describe_model(package: ModelPackage) -> dict[str, Any]:
    """A model's name and folder, and digests that tell its weights and its description from any others."""
    path = package.path and str(package.path.absolute())
    spec = hashlib.sha256(package.spec.model_dump_json().encode())
    return {
        "name": package.spec.name,
        "path": path,
        "weights_sha256": package.digest(),
        "spec_sha256": spec.hexdigest(),
    }
