"""A batch from start to end. Workers write to the staging area; only this process changes the results."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from petiole.batch.jobs import Job
from petiole.batch.planning import Plan
from petiole.batch.plots import is_plot, process_plot
from petiole.batch.processing import Assignment, explain, process
from petiole.batch.records import Record
from petiole.batch.summary import write_summary
from petiole.batch.tasks import Task
from petiole.core.errors import FileError, UsageError
from petiole.report.samples import points_each
from petiole.runtime.workers import Workers
from petiole.runtime.workers.base import attempt
from petiole.tiling import Progress

_MOST_CHECKS = 8


def run_batch(
    plan: Plan,
    workers: Workers | None = None,
    on_done: Callable[[Job, Record], None] = lambda job, record: None,
    on_warning: Callable[[str], None] = lambda warning: None,
    on_progress: Progress = lambda stage, done, total: None,
    before_summary: Callable[[], None] = lambda: None,
    on_end: Callable[[], None] = lambda: None,
) -> list[Record]:
    """Do every job that is not finished, and return all the folder's records.

    If the run is interrupted, the tables hold what was done.

    Args:
        workers: By default the work is done in this process, in order.
        on_done: Called for each job, first for those that an earlier run finished.
        on_progress: Called with the stage, and its steps done and in all, within an input that takes long.
        before_summary: Called after the last job, while no other run can write. It may amend records.
        on_end: Called last, while no other run can write to the folder, also after an interruption.
    """
    workers, folder = workers or Workers(), plan.folder
    pending = [job for job in plan.jobs if job.file not in plan.finished]
    if pending and not workers.remote:
        plan.task.check()
    with folder.held(plan.state):
        if pending and workers.remote:
            _check_remotely(plan, workers)
        for file in plan.obsolete:
            folder.forget(file)
        keeper = _Keeper(plan, on_done, on_warning)
        try:
            for job in plan.jobs:
                if job.file in plan.finished:
                    keeper.keep(job, plan.finished[job.file])
            assignments = [_assign(plan, job) for job in pending]
            jobs = {job.file: job for job in pending}
            for assignment, outcome in _outcomes(plan, assignments, workers, on_progress):
                keeper.receive(jobs[assignment.job.file], assignment, outcome)
            before_summary()
        finally:
            records = _with_metadata(plan)
            for warning in write_summary(folder, records, plan.run):
                on_warning(warning)
            on_end()
    return records


def _check_remotely(plan: Plan, workers: Workers) -> None:
    """A login node may lack the GPU that its workers have, so they check the task, several at once."""
    token = plan.folder.stage("")
    token.mkdir(parents=True)
    workers.shared = [token]
    list(workers.map(partial(_check, plan.task), range(min(len(plan.jobs), _MOST_CHECKS))))


def _check(task: Task, _: int) -> None:
    task.check()


def _assign(plan: Plan, job: Job) -> Assignment:
    staged = plan.folder.stage(job.output) if plan.task.writes and job.output else None
    there = replace(job, path=job.path.absolute())
    return Assignment(there, staged, plan.folder.cache(job.file), present=os.path.exists(job.path))  # noqa: PTH110


def _outcomes(
    plan: Plan, assignments: Sequence[Assignment], workers: Workers, on_progress: Progress
) -> Iterator[tuple[Assignment, Record | Exception]]:
    """Inputs go to the workers whole. Plots come last, one by one, and their tiles go to the workers."""
    task, sample_points = plan.task, points_each(len(plan.jobs))
    plots = [one for one in assignments if is_plot(one.job, task)]
    whole = [one for one in assignments if one not in plots]
    memory = max((task.memory(one.job.path) for one in whole), default=0)
    yield from workers.attempts(
        partial(process, task=task, sample_points=sample_points), whole, memory=memory
    )
    for one in plots:
        outcome = attempt(partial(process_plot, one, task, sample_points, workers, on_progress))
        if isinstance(outcome, UsageError):  # The workers are unfit, which is no fault of this input.
            raise outcome
        yield one, outcome


@dataclass(frozen=True)
class _Keeper:
    """Puts results into the folder. The record goes last, so a job is finished only if all else is there."""

    plan: Plan
    on_done: Callable[[Job, Record], None]
    on_warning: Callable[[str], None]

    def receive(self, job: Job, assignment: Assignment, outcome: Record | Exception) -> None:
        staged = assignment.staged
        if isinstance(outcome, Record) and staged and job.output and outcome.output_sha256:
            try:
                self._warn(self.plan.folder.adopt(staged, job.output, outcome.output_sha256))
            except FileError as error:
                outcome = error
        if isinstance(outcome, Exception):
            reason = explain(outcome, assignment.job.path)
            if staged and job.output:
                staged.unlink(missing_ok=True)
                reason = reason.replace(str(staged), str(self.plan.folder.path / job.output))
            outcome = Record(job.file, job.source, job.supersedes or job.output, error=reason)
        elif job.supersedes and (left := self.plan.folder.path / job.supersedes).is_file():
            self._warn(f"{left} is kept, but the tables and the report now describe {job.output}")
        if not outcome.output_sha256 and job.replaces and (old := self.plan.folder.record(job.replaces)):
            # Its earlier output stands, and so does what is known of that.
            made = {"run": old.run, "sha256": old.sha256, "output_sha256": old.output_sha256}
            origin = made if old.output_sha256 else old.origin
            outcome = replace(outcome, names={**old.names, **outcome.names}, origin=origin)
        self.keep(job, outcome)

    def keep(self, job: Job, record: Record) -> None:
        plan = self.plan
        corrected = plan.task.writes and record.origin and not record.error  # Its rows are not this model's.
        record = replace(
            record,
            source=job.source,
            run=record.run if corrected else plan.run,
            metadata=plan.metadata.get(job.file, {}),
        )
        plan.folder.keep(record)
        if job.replaces and job.replaces != job.file and all(job.replaces != j.file for j in plan.jobs):
            plan.folder.forget(job.replaces)
        for warning in record.warnings:
            self._warn(f"{job.file}: {warning}")
        self.on_done(job, record)

    def _warn(self, warning: str | None) -> None:
        if warning:
            self.on_warning(warning)


def _with_metadata(plan: Plan) -> list[Record]:
    """The folder's records, after those of earlier runs have taken this run's metadata."""
    records = plan.folder.records()
    for index, record in enumerate(records):
        if plan.metadata.get(record.file, record.metadata) != record.metadata:
            records[index] = replace(record, metadata=plan.metadata[record.file])
            plan.folder.keep(records[index])
    return records
