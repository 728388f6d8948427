"""The work on a plot of trees that is too large to hold. It runs here, and its tiles go to the workers."""

import shutil
from contextlib import suppress
from dataclasses import asdict, replace

from petiole.batch.jobs import Job
from petiole.batch.processing import Assignment, with_digests
from petiole.batch.records import Record
from petiole.batch.tasks import Segment, Task, Traits
from petiole.core.cloud import Cloud
from petiole.core.errors import PetioleError, explain
from petiole.core.result import Segmentation
from petiole.io.fields import field_name
from petiole.report.samples import sample_plants
from petiole.runtime.workers import Workers
from petiole.runtime.workers.base import attempt
from petiole.tiling import Progress, arrays
from petiole.traits.labelled import tree_labels
from petiole.traits.trees import Parts, measure_plot

MOST_IN_MEMORY = 8_000_000


def is_plot(job: Job, task: Task) -> bool:
    """Whether the task streams this input: a large LAS or LAZ of trees that are not measured one by one."""
    for_trees = isinstance(task, Traits) or (isinstance(task, Segment) and task.model.spec.trees)
    if not (for_trees and job.path.suffix.lower() in (".las", ".laz") and job.path.is_file()):
        return False
    from petiole.io.las_stream import LasStream  # Only a LAS file is worth loading laspy for.

    with suppress(PetioleError, OSError):  # The usual way of reading says what is wrong.
        source = LasStream(job.path, arrays.PART)
        if source.count > MOST_IN_MEMORY and isinstance(task, Traits):
            return not field_name(source.empty, "plant_id") and bool(_read(source.empty, task, job))
        return source.count > MOST_IN_MEMORY
    return False


def process_plot(
    assignment: Assignment, task: Task, sample_points: int, workers: Workers, on_progress: Progress
) -> Record:
    """As `process`, for an input that `is_plot`."""
    from petiole.io.las_stream import LasStream
    from petiole.tiling.plots import label_plot

    job = assignment.job

    def progress(stage: str, done: int, total: int) -> None:
        on_progress(f"{job.file}: {stage}", done, total)

    def measured(source: LasStream, parts: Parts) -> Record:
        progress("Measuring", 0, 1)
        record = Record(job.file, job.source, job.output)
        found = attempt(lambda: measure_plot(parts, source.count, task.units or source.empty.unit))
        if isinstance(found, Exception):
            return replace(record, error=explain(found, job.path))
        measurements, sample = found
        return replace(
            record,
            plants=measurements.plants.to_dicts(),
            samples=sample_plants(sample, sample_points),
            classes=[asdict(label) for label in sample.classes],
            names=dict(sample.to_cloud().classes),
        )

    def work() -> Record:
        if isinstance(task, Traits):
            source = LasStream(job.path, arrays.PART)
            return measured(source, lambda: filter(None, (_read(c, task, job) for c in source.clouds())))
        assert isinstance(task, Segment) and assignment.staged
        plot = label_plot(
            job.path,
            task.model,
            assignment.cache,
            up=task.up,
            voxel=task.voxel,
            device=task.device,
            workers=workers,
            progress=progress,
        )
        plot.write(assignment.staged, progress)
        return measured(plot.source, plot.parts)

    record = with_digests(work, assignment, task)
    shutil.rmtree(assignment.cache, ignore_errors=True)  # Last, since the digests of a plot take a while.
    return record


def _read(cloud: Cloud, task: Traits, job: Job) -> Segmentation | None:
    cloud = replace(cloud, classes={**job.names, **cloud.classes})
    return tree_labels(cloud, task.label_field, task.instance_field, task.classes, task.up)
