"""The work on one labelled cloud of a results folder, as a worker does it."""

from dataclasses import dataclass, replace
from pathlib import Path

from petiole.batch.jobs import Job
from petiole.batch.records import Record
from petiole.batch.series.task import Track
from petiole.core.result import Segmentation
from petiole.tracking.places import with_plant_ids
from petiole.tracking.survey import Leaf, Survey, survey, with_track_ids


@dataclass(frozen=True)
class Output:
    """A job that reads an output, its record, and an absolute path at which to write the output anew."""

    job: Job
    record: Record
    staged: Path


def survey_output(task: Track, output: Output) -> Survey:
    return survey(_load(task, output), task.units)


def renumber_plants(
    task: Track, sample_points: int, work: tuple[Output, dict[int, int]]
) -> tuple[Record, Survey]:
    """Stage the output with other plant ids. It is measured again, since two of its plants may become one."""
    output, new_ids = work
    result = with_plant_ids(_load(task, output), new_ids)
    task.save(result, output.staged)
    return output.record.with_results(task.measure(result), result, sample_points), survey(result, task.units)


def add_track_ids(task: Track, work: tuple[Output, dict[Leaf, int]]) -> None:
    """Stage the output with the field ``track_id``."""
    output, tracks = work
    task.save(with_track_ids(_load(task, output), tracks), output.staged)


def _load(task: Track, output: Output) -> Segmentation:
    """The output's labels and ids as they stand, with what only its record knows."""
    reader = replace(task.for_corrections(), grid=None).with_settings(output.job.settings)
    result = reader.load(output.job, output.staged.parent, lambda warning: None)
    return replace(result, voxel=output.record.voxel, unsure_plants=output.record.unsure_plants)
