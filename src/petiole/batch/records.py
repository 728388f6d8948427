"""What a run keeps of each input, and the tables made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from petiole.core.cloud import ClassNames
from petiole.report.samples import Sample
from petiole.traits import LEAF_COLUMNS, PLANT_COLUMNS, TREE_COLUMNS

Row = dict[str, Any]

FORMAT_VERSION = 2

OWN_COLUMNS = frozenset({"file", "output", "error", *PLANT_COLUMNS, *TREE_COLUMNS, *LEAF_COLUMNS})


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
        classes: The value, name and colour of each class.
        metadata: The user's own values, by title.
        names: The labelled cloud's `Cloud.classes`, which text cannot hold and an editor may drop.
        origin: The ``run``, ``sha256`` and ``output_sha256`` of the output, if a later run made this.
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

    @property
    def status(self) -> str:
        return "ok" if self.error is None else "failed"


def restore_record(stored: Row) -> Record | None:
    """A record from its JSON; None if that is of an unknown format version."""
    version = stored.pop("format_version")
    if version == 1:
        del stored["warning"]  # It told of a backup that was made then.
        stored["names"] = _names_in_version_1(stored)
    elif version != FORMAT_VERSION:
        return None
    stored["samples"] = [Sample(**sample) for sample in stored["samples"]]
    stored["names"] = {name: {int(k): v for k, v in own.items()} for name, own in stored["names"].items()}
    return Record(**stored)


def _names_in_version_1(stored: Row) -> Row:
    """What the labels meant to the run that made a record: the classes that it was given, or its model's."""
    settings = stored["run"]["settings"]
    if settings.get("classes"):
        return {settings["label_field"]: settings["classes"]}
    own = {label["value"]: label["name"] for label in stored["classes"]}
    return {"plant_organ": own} if own else {}


def plant_table(records: Sequence[Record]) -> pl.DataFrame:
    """A row per plant, or per failed input."""
    rows: list[Row] = []
    for record in records:
        shared = {**record.metadata, "file": record.file, "status": record.status, "error": record.error}
        rows += [shared | plant | {"output": record.output} for plant in record.plants] or [shared]
    counts = {
        name: TREE_COLUMNS.get(name, pl.Int64)
        for record in records
        for plant in record.plants
        for name in plant
    }
    added = {name: kind for name, kind in counts.items() if name not in PLANT_COLUMNS}
    return _table(rows, {**PLANT_COLUMNS, **added, "output": pl.String, "error": pl.String}, records)


def leaf_table(records: Sequence[Record]) -> pl.DataFrame:
    """A row per blade."""
    rows = [{**record.metadata, "file": record.file, **leaf} for record in records for leaf in record.leaves]
    return _table(rows, LEAF_COLUMNS, records)


def metadata_titles(records: Sequence[Record]) -> list[str]:
    """The titles of the user's own columns."""
    return list(dict.fromkeys(title for record in records for title in record.metadata))


def _table(rows: Sequence[Row], columns: dict[str, Any], records: Sequence[Record]) -> pl.DataFrame:
    schema = {"file": pl.String, **columns, **dict.fromkeys(metadata_titles(records), pl.String)}
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema, strict=False)
