"""The work on one input, as a worker does it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from petiole.batch.gis import write_gis
from petiole.batch.jobs import Job
from petiole.batch.records import Record
from petiole.batch.tasks import Task
from petiole.core.cloud import Cloud
from petiole.core.errors import FileError, explain
from petiole.report.samples import MOST_POINTS
from petiole.runtime.store import digest
from petiole.runtime.threads import meanwhile
from petiole.runtime.workers.base import attempt
from petiole.traits import Measurements
from petiole.traits.trees import Parts


@dataclass(frozen=True)
class Assignment:
    """A job and the absolute paths that it needs, since a worker may have another working folder.

    Attributes:
        staged: Where to write the labelled cloud; None if the task writes none.
        cache: A place for intermediate results, which outlasts the run.
        staging: Where to write any other files, under their places in the results folder.
        present: Whether the input exists where the run was started.
    """

    job: Job
    staged: Path | None
    cache: Path
    staging: Path
    present: bool = True


def process(assignment: Assignment, task: Task, sample_points: int = MOST_POINTS) -> Record:
    """Read, label, write and measure one input. An error in measuring does not lose the labels."""
    job = assignment.job
    task = task.with_settings(job.settings)
    if assignment.present and not job.path.exists():
        raise FileError("the worker cannot see it; scans must be on a disk that all workers have")

    def save() -> tuple[str, str | None]:
        if assignment.staged:
            task.save(segmentation, assignment.staged)
        return digests(assignment, task)

    def measure() -> Record:
        measurements = task.measure(segmentation)
        measured = record.with_results(measurements, segmentation, sample_points)
        if task.gis:
            return with_gis(measured, assignment, lambda: [segmentation], measurements, segmentation.cloud)
        return measured

    with unchanged(job.path):
        warnings: list[str] = []
        segmentation = task.load(job, assignment.cache, warnings.append)
        labelled = segmentation.to_cloud() if segmentation.model else segmentation.cloud
        record = Record(job.file, job.source, job.output, warnings=warnings, names=dict(labelled.classes))
        record = replace(record, given_labels=segmentation.model is None)
        with meanwhile(save) as saved:
            found = attempt(measure)
            of_input, of_output = saved()
    record = replace(record, error=explain(found, job.path)) if isinstance(found, Exception) else found
    return replace(record, sha256=of_input, output_sha256=of_output)


def with_gis(
    record: Record, assignment: Assignment, parts: Parts, tables: Measurements, cloud: Cloud
) -> Record:
    """The record, once its rasters and layers are staged. `cloud` gives their coordinate system."""
    stem = assignment.staging / assignment.job.gis_stem
    written = write_gis(parts, tables.plants, cloud, stem)
    return replace(
        record, gis_files={path.relative_to(assignment.staging).as_posix(): digest(path) for path in written}
    )


def digests(assignment: Assignment, task: Task) -> tuple[str, str | None]:
    """The digests of the input, and of the output if there is one."""
    with meanwhile(lambda: digest(assignment.staged) if assignment.staged else None) as of_output:
        return task.digest(assignment.job.path), of_output()


@contextmanager
def unchanged(path: Path) -> Iterator[None]:
    """A block of work on a file, which fails if the file changes meanwhile."""
    before = _version(path)
    yield
    if _version(path) != before:
        raise FileError("the file changed while it was worked on; run this again when it is complete")


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None
