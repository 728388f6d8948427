"""The work of a batch: one function for each file, and the loop around it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

from petiole.batch.folder import ResultsFolder, digest
from petiole.batch.jobs import Job
from petiole.batch.planning import Plan
from petiole.batch.records import Record
from petiole.batch.summary import write_summary
from petiole.batch.tasks import Segment, Task
from petiole.batch.workers import explain, work_through
from petiole.io import read
from petiole.report.samples import MOST_POINTS, points_each, sample_plants
from petiole.traits import measure


def process(job: Job, task: Task, folder: ResultsFolder, sample_points: int = MOST_POINTS) -> Record:
    """Read, label, write and measure one file. Labels are saved first, so no later error loses them."""
    segmentation, sha256 = task.label(read(job.path)), digest(job.path)
    warning = None
    if isinstance(task, Segment) and job.output:
        warning = folder.write(job.output, partial(task.save, segmentation))
    measurements = measure(segmentation, task.units)
    return Record(
        job.file,
        job.source,
        job.output,
        sha256=sha256,
        warning=warning,
        plants=measurements.plants.to_dicts(),
        leaves=measurements.leaves.to_dicts(),
        samples=sample_plants(segmentation, sample_points),
        classes=[asdict(label) for label in segmentation.classes],
    )


def run_batch(
    plan: Plan,
    processes: int = 1,
    on_done: Callable[[Job, Record], None] = lambda job, record: None,
    on_warning: Callable[[str], None] = lambda warning: None,
) -> list[Record]:
    """Do every job, and return all the folder's records. If interrupted, the tables hold what was done."""
    if isinstance(plan.task, Segment):
        plan.task.check()
    plan.folder.create()
    for file in plan.obsolete:
        plan.folder.forget(file)
    work = partial(process, task=plan.task, folder=plan.folder, sample_points=points_each(len(plan.jobs)))
    try:
        for job, record in work_through(work, plan.jobs, processes):
            if isinstance(record, Exception):
                record = Record(job.file, job.source, job.output, error=explain(record, job.path))
            _keep(plan, job, record)
            if record.warning:
                on_warning(record.warning)
            on_done(job, record)
    finally:
        records = _with_metadata(plan)
        for warning in write_summary(plan.folder, records, plan.run):
            on_warning(warning)
    return records


def _keep(plan: Plan, job: Job, record: Record) -> None:
    plan.folder.keep(replace(record, run=plan.run, metadata=plan.metadata.get(job.file, {})))
    if job.replaces and all(job.replaces != other.file for other in plan.jobs):
        plan.folder.forget(job.replaces)


def _with_metadata(plan: Plan) -> list[Record]:
    """The folder's records, after those of earlier runs have taken this run's metadata."""
    records = plan.folder.records()
    for index, record in enumerate(records):
        if plan.metadata.get(record.file, record.metadata) != record.metadata:
            records[index] = replace(record, metadata=plan.metadata[record.file])
            plan.folder.keep(records[index])
    return records
