"""The work on a plot that is too large to hold. It runs here, and its tiles go to the workers."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from petiole.batch.earlier import EarlierLabels
from petiole.batch.jobs import Job
from petiole.batch.processing import Assignment, digests, unchanged, with_gis
from petiole.batch.records import Record
from petiole.batch.tasks import Segment, Task, Traits
from petiole.core.cloud import Cloud
from petiole.core.errors import PetioleError, explain
from petiole.core.result import Segmentation
from petiole.models.spec import ModelSpec
from petiole.runtime.progress import Progress
from petiole.runtime.workers import Workers
from petiole.runtime.workers.base import attempt
from petiole.tiling import arrays
from petiole.traits.fields import measure_field
from petiole.traits.labelled import tree_labels
from petiole.traits.trees import Parts, measure_plot

if TYPE_CHECKING:
    from petiole.io.las_stream import LasStream

MOST_IN_MEMORY = 8_000_000
_STREAMED = (".las", ".laz")


def is_plot(job: Job, task: Task) -> bool:
    """Whether the task streams this input: a large LAS or LAZ, unless an option needs all of it at once."""
    if not isinstance(task, Segment | Traits) or task.grid or task.reading.circle:
        return False
    if job.path.suffix.lower() not in _STREAMED or not job.path.is_file():
        return False
    with suppress(PetioleError, OSError):  # The usual way of reading says what is wrong.
        source = _stream(job, task)
        if source.count <= MOST_IN_MEMORY:
            return False
        if isinstance(task, Traits):
            return not (task.mean_of or task.layout) and _tree_labels(source.empty, task, job) is not None
        return not task.mean_of if task.model.spec.trees else task.format != "plantcloudfit"
    return False


def process_plot(
    assignment: Assignment, task: Task, sample_points: int, workers: Workers, on_progress: Progress
) -> Record:
    """As `process`, for an input that `is_plot`."""
    from petiole.tiling.plots import label_plot, write_plot  # A run without plots need not load them.

    assert isinstance(task, Segment | Traits)
    job = assignment.job
    source = _stream(job, task)

    def progress(stage: str, done: int, total: int) -> None:
        on_progress(f"{job.file}: {stage}", done, total)

    def measured(parts: Parts, of_trees: bool) -> Record:
        unit = task.units or job.frame.get("unit") or source.empty.unit
        assignment.cache.mkdir(parents=True, exist_ok=True)
        if of_trees:
            tables, sample = measure_plot(parts, source.count, unit, task.inventory, assignment.cache)
        else:
            tables, sample = measure_field(parts, source.count, unit, task.mean_of, assignment.cache)
        names = {**source.empty.classes, **sample.to_cloud().classes}
        record = Record(job.file, job.source, job.output, names=names, given_labels=sample.model is None)
        record = record.with_results(tables, sample, sample_points)
        return with_gis(record, assignment, parts, tables, source.empty) if task.gis else record

    def labelled(task: Segment) -> Callable[..., Iterator[Segmentation]]:
        if job.earlier and job.earlier.path.suffix.lower() in _STREAMED:
            return partial(_earlier_parts, source, job.earlier, task.model.spec)
        return label_plot(
            job.path,
            task.model,
            assignment.cache,
            up=task.up,
            voxel=task.voxel,
            device=task.device,
            reading=task.reading,
            workers=workers,
            progress=progress,
        ).parts

    def work() -> Record:
        if isinstance(task, Traits):
            parts, of_trees = partial(_labelled_parts, source, task, job), True
        else:
            assert assignment.staged
            of_trees, found_parts = task.model.spec.trees is not None, labelled(task)
            write_plot(source, found_parts(), assignment.staged, progress, task.units)
            parts = partial(found_parts, with_fields=not of_trees)
        progress("Measuring", 0, 1)
        found = attempt(partial(measured, parts, of_trees))
        if isinstance(found, Exception):  # The labels are not lost by it.
            return Record(job.file, job.source, job.output, error=explain(found, job.path))
        return found

    with unchanged(job.path):
        record = work()
        of_input, of_output = digests(assignment, task)
    shutil.rmtree(assignment.cache, ignore_errors=True)  # Last, since the digests of a plot take a while.
    return replace(record, sha256=of_input, output_sha256=of_output)


def _stream(job: Job, task: Segment | Traits) -> "LasStream":
    from petiole.io.las_stream import LasStream  # Only a LAS file is worth loading laspy for.

    return LasStream(job.path, arrays.PART, task.reading)


def _earlier_parts(
    source: "LasStream", earlier: EarlierLabels, spec: ModelSpec, with_fields: bool = False
) -> Iterator[Segmentation]:
    outputs = type(source)(earlier.path, arrays.PART).clouds()
    for cloud, output in zip(source.clouds(), outputs, strict=True):
        yield earlier.on(cloud if with_fields else replace(cloud, fields={}), output, spec)


def _labelled_parts(source: "LasStream", task: Traits, job: Job) -> Iterator[Segmentation]:
    return filter(None, (_tree_labels(cloud, task, job) for cloud in source.clouds()))


def _tree_labels(cloud: Cloud, task: Traits, job: Job) -> Segmentation | None:
    cloud = task.as_remembered(cloud, job)
    return tree_labels(cloud, task.label_field, task.instance_field, task.classes, task.up)
