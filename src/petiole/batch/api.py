"""The commands that fill a results folder, as functions."""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Unpack

from petiole.batch.jobs import Job
from petiole.batch.options import CloudOptions, cloud_settings, load_model
from petiole.batch.planning import Plan, plan_batch
from petiole.batch.records import Record
from petiole.batch.running import run_batch
from petiole.batch.tables import make_tables
from petiole.batch.tasks import Format, Segment, Traits
from petiole.core.arguments import PathLike, as_path, as_paths
from petiole.core.classes import parse_classes
from petiole.core.cloud import Unit
from petiole.core.errors import UsageError, as_arguments
from petiole.models.registry import ModelLike
from petiole.runtime.workers import Workers, open_workers
from petiole.traits import FLAGS, Measurements
from petiole.traits.labelled import Direction

_URGENT_FLAGS = {"implausible_size", "no_plant"}
_QUIET_SECONDS = 10


class Listener:
    """Hears how a run goes. This one issues Python's warnings, and in a long run prints its progress."""

    _inputs, _done, _last_line = 0, 0, math.inf

    def on_start(self, plan: Plan) -> None:
        """The work is decided, and about to begin."""
        self._inputs, self._done, self._last_line = len(plan.jobs), 0, time.monotonic()

    def on_progress(self, stage: str, done: int, total: int) -> None:
        """A step within an input that takes long."""
        if time.monotonic() - self._last_line > _QUIET_SECONDS:
            self._last_line = time.monotonic()
            print(f"{stage}: {done} of {total}", file=sys.stderr)

    def on_done(self, job: Job, record: Record) -> None:
        """An input is finished, has failed, or was found to be done already."""
        self._done += 1
        self.on_progress("Inputs done", self._done, self._inputs)
        if record.error:
            self.on_warning(f"{job.path} failed: {record.error}")

    def on_warning(self, message: str) -> None:
        warnings.warn(as_arguments(message), stacklevel=2)

    def on_end(self, plan: Plan, records: Sequence[Record]) -> None:
        """The tables are written. `records` are all that the folder holds."""


def process(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    model: ModelLike | None = None,
    units: Unit | None = None,
    up: Direction | None = None,
    format: Format | None = None,
    voxel: float | None = None,
    device: str = "auto",
    metadata: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
    **options: Unpack[CloudOptions],
) -> Measurements:
    """Label and measure files into a results folder, as ``petiole segment`` does, and return its tables.

    An input that fails gets a warning and a row with the status ``failed``; the others still run.

    Args:
        inputs: Files or folders.
        out: The results folder. What it holds of other scans is kept, and finished scans are skipped.
        model: A model's name, its folder or a loaded package. By default ``organs``.
        units: Those of the coordinates. Sizes are then in metres.
        up: A signed axis or a vector. By default it is found for each scan.
        format: That of the labelled clouds. By default the input's, or else PLY.
        voxel: The granularity, in the files' units. By default it is chosen.
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
        metadata: A table of your own, such as genotypes, whose columns are joined to the results.
        jobs: How many files to work on at once. By default as many as the cores and memory allow.
        scheduler: The address of a dask scheduler, or its scheduler file.
        options: ``columns``, ``intrinsics``, ``scale``, ``crop`` and the others of `CloudOptions`.
    """
    settings = cloud_settings(**options)
    task = Segment(
        load_model(model), units, up, format, voxel, device, model_is_default=model is None, **settings
    )
    return as_tables(execute(_plan(inputs, out, task, metadata), jobs, scheduler, listener))


def process_labelled(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    label_field: str | None = None,
    instance_field: str = "leaflet_id",
    classes: Mapping[int, str] | str | None = None,
    layout: str | None = None,
    units: Unit | None = None,
    up: Direction | None = None,
    metadata: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
    **options: Unpack[CloudOptions],
) -> Measurements:
    """Measure files that have labels into a results folder, as ``petiole traits`` does. See `process`.

    Args:
        label_field: The field of each point's class. By default ``plant_organ`` or ``wood_class``.
        instance_field: The field of each point's leaf number.
        classes: Names by value, as in ``{1: "stem", 2: "leaf"}``.
        layout: The labels of a public data set, such as ``pheno4d-tomato``.
    """
    names = None if classes is None else parse_classes(classes)
    task = Traits(label_field, instance_field, names, units, up, layout, **cloud_settings(**options))
    return as_tables(execute(_plan(inputs, out, task, metadata), jobs, scheduler, listener))


def execute(
    plan: Plan,
    jobs: int | None,
    scheduler: str | None,
    listener: Listener | None,
    before_summary: Callable[[Workers], None] = lambda workers: None,
) -> list[Record]:
    """Do what is planned on so many workers, and return all the folder's records. See `run_batch`."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"--jobs must be at least 1, not {jobs}")
    told = listener or Listener()

    def on_done(job: Job, record: Record) -> None:
        told.on_done(job, record)
        for flag in sorted(_flags(record) & _URGENT_FLAGS):
            told.on_warning(f"{job.file}: {FLAGS[flag]}")

    for warning in plan.warnings:
        told.on_warning(warning)
    told.on_start(plan)
    with open_workers(jobs, scheduler, told.on_warning) as workers:
        records = run_batch(
            plan, workers, on_done, told.on_warning, told.on_progress, partial(before_summary, workers)
        )
    told.on_end(plan, records)
    return records


def _flags(record: Record) -> set[str]:
    """The flags of a record's plants. An empty position is nothing amiss while others are filled."""
    plants = [plant for plant in record.plants if plant.get("points")] or record.plants
    return {flag for plant in plants for flag in (plant["flags"] or "").split(";")}


def _plan(
    inputs: PathLike | Iterable[PathLike], out: PathLike, task: Segment | Traits, metadata: PathLike | None
) -> Plan:
    table = None if metadata is None else as_path("metadata", metadata)
    return plan_batch(as_paths("inputs", inputs), as_path("out", out), task, table)


def as_tables(records: Sequence[Record]) -> Measurements:
    return Measurements(**make_tables(records))
