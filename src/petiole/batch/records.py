"""What a run keeps of each input."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from petiole.core.cloud import ClassNames
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.report.samples import Sample, sample_plants
from petiole.traits import Measurements

Row = dict[str, Any]

FORMAT_VERSION = 3


@dataclass(frozen=True)
class Record:
    """The results of one input, small enough to store as JSON and to send between processes.

    Attributes:
        file: The input's name in the tables, unique in its results folder.
        source: The input's absolute path.
        output: The labelled cloud's place in the results folder, if it has one.
        run: The version, model and settings that made these results.
        sha256: The digest of the input; `output_sha256` is that of the labelled cloud.
        error: Why the input failed; None if it did not.
        more_tables: The rows of each table beside `plants` and `leaves` that has any, by its name.
        classes: The value, name and colour of each class.
        metadata: The user's own values, by title. `plant_metadata` has those of single plants, by their id.
        metadata_from: The table that they came from, as a path from the results folder.
        names: The labelled cloud's `Cloud.classes`, which text cannot hold and an editor may drop.
        origin: The ``run``, ``sha256`` and ``output_sha256`` of the output, if a later run made this.
        settings: Those that this input has in place of its run's.
        frame: The scan's ``unit``, ``stretch``, ``up`` and ``up_source``, which an editor may drop.
        given_labels: Whether the labels came with the input, and not from the run's model.
        gis_files: The digest of each of its rasters and layers, by its place in the results folder.
    """

    file: str
    source: str
    output: str | None
    run: dict[str, Any] = field(default_factory=dict)
    sha256: str | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    plants: list[Row] = field(default_factory=list)
    leaves: list[Row] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    classes: list[Row] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    output_sha256: str | None = None
    names: ClassNames = field(default_factory=dict)
    origin: Row | None = None
    more_tables: dict[str, list[Row]] = field(default_factory=dict)
    plant_metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    metadata_from: str | None = None
    settings: Row = field(default_factory=dict)
    frame: Row = field(default_factory=dict)
    given_labels: bool = False
    gis_files: dict[str, str] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return "ok" if self.error is None else "failed"

    @property
    def is_metric(self) -> bool:
        """Whether it has rows, and their sizes are in metres."""
        return any(plant.get("unit") == "m" for plant in self.plants)

    @property
    def tables(self) -> dict[str, list[Row]]:
        """The rows of every table, by its name."""
        return {"plants": self.plants, "leaves": self.leaves, **self.more_tables}

    @property
    def voxel(self) -> float | None:
        """That of its labels. Only its rows hold it, as they do the `unsure_plants`."""
        return self.plants[0].get("voxel") if self.plants else None

    @property
    def unsure_plants(self) -> frozenset[int]:
        return frozenset(row["plant_id"] for row in self.plants if "unsure_parting" in (row["flags"] or ""))

    @property
    def own_run(self) -> dict[str, Any]:
        """The run that made the rows, with this input's own settings."""
        return with_own_settings(self.run, self.settings)

    @property
    def maker(self) -> dict[str, Any]:
        """The run that wrote the output or, if there is none, made the rows."""
        return self.origin["run"] if self.origin else self.own_run

    @property
    def scan_sha256(self) -> str | None:
        """The digest of the file at `source`, also when the rows are those of a correction."""
        return self.origin["sha256"] if self.origin else self.sha256

    @property
    def written_sha256(self) -> str | None:
        """The digest of the output as its run left it."""
        return self.origin["output_sha256"] if self.origin else self.output_sha256

    @property
    def is_correction(self) -> bool:
        """Whether the rows are those of an output that the user has edited."""
        return bool(self.origin) and self.sha256 not in (None, self.scan_sha256, self.written_sha256)

    def with_tables(self, tables: dict[str, list[Row]]) -> "Record":
        """A copy with these rows in place of all that it has."""
        filled = {name: rows for name, rows in tables.items() if rows}
        plants, leaves = filled.pop("plants", []), filled.pop("leaves", [])
        return replace(self, plants=plants, leaves=leaves, more_tables=filled)

    def with_results(self, measurements: Measurements, labels: Segmentation, sample_points: int) -> "Record":
        """A copy with these measurements, and pictures of the labels with at most so many points a plant."""
        tables = {name: table.to_dicts() for name, table in measurements.tables().items()}
        return replace(
            self.with_tables(tables),
            samples=sample_plants(labels, sample_points),
            classes=[asdict(label) for label in labels.classes],
            frame={"unit": labels.cloud.unit, "stretch": labels.cloud.stretch, **_up_of_frame(labels.up)},
        )


def with_own_settings(run: Row, settings: Row) -> Row:
    """A run as it is for an input that has these settings of its own."""
    return run | {"settings": run.get("settings", {}) | settings}


def as_stored(value: object) -> Any:
    """A value as it reads after being stored, with lists for tuples and text for keys."""
    return json.loads(json.dumps(value))


def restore_record(stored: Row) -> Record | None:
    """A record from its JSON; None if that is of an unknown format version."""
    version = stored.pop("format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        return None
    if version < 2:
        del stored["warning"]  # It told of a backup that was made then.
        stored["names"] = _names_in_version_1(stored)
    if version < 3:
        stored["frame"] = _frame_in_version_2(stored)
        stored["metadata_from"] = stored["run"]["settings"].get("metadata")
    stored["samples"] = [Sample(**sample) for sample in stored["samples"]]
    stored["names"] = {name: {int(k): v for k, v in own.items()} for name, own in stored["names"].items()}
    return Record(**stored)


def _up_of_frame(up: Up) -> Row:
    return {"up": up.vector, "up_source": up.source}


def _frame_in_version_2(stored: Row) -> Row:
    """The up direction, which only the rows held."""
    if not stored["plants"]:
        return {}
    plant = stored["plants"][0]
    return _up_of_frame(replace(Up.given(plant["up"]), source=plant["up_source"]))


def _names_in_version_1(stored: Row) -> Row:
    """What the labels meant to the run that made a record: the classes that it was given, or its model's."""
    settings = stored["run"]["settings"]
    if settings.get("classes"):
        return {settings["label_field"]: settings["classes"]}
    own = {label["value"]: label["name"] for label in stored["classes"]}
    return {"plant_organ": own} if own else {}
