"""A batch from start to end. Workers write to the staging area; only this process changes the results."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from petiole.batch.consistency import inconsistencies
from petiole.batch.corrections import is_damaged
from petiole.batch.jobs import Job
from petiole.batch.keeping import Keeper
from petiole.batch.planning import Plan
from petiole.batch.plots import is_plot, process_plot
from petiole.batch.processing import Assignment, process
from petiole.batch.records import Record
from petiole.batch.summary import write_summary
from petiole.batch.tasks import Segment, Task, Traits
from petiole.core.errors import UsageError, explain
from petiole.report.samples import points_each
from petiole.runtime.progress import Progress, reporting
from petiole.runtime.workers import Workers
from petiole.runtime.workers.base import attempt

_MOST_CHECKS = 8


def run_batch(
    plan: Plan,
    workers: Workers | None = None,
    on_done: Callable[[Job, Record], None] = lambda job, record: None,
    on_warning: Callable[[str], None] = lambda warning: None,
    on_progress: Progress = lambda stage, done, total: None,
    before_summary: Callable[[], None] = lambda: None,
) -> list[Record]:
    """Do every job that is not finished, and return all the folder's records.

    If the run is interrupted, the tables hold what was done.

    Args:
        workers: By default the work is done in this process, in order.
        on_done: Called for each job, first for those that an earlier run finished.
        on_progress: Called with the stage, and its steps done and in all, within an input that takes long.
        before_summary: Called after the last job, while no other run can write. It may amend records.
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
        keeper = Keeper(plan, on_done, on_warning)
        try:
            keeper.follow_renamed_scans()
            for job in plan.jobs:
                if job.file in plan.finished:
                    keeper.keep(job, plan.finished[job.file])
            pending = _measure_corrections(plan, pending, keeper, workers, on_progress)
            for job, staged, outcome in _outcomes(plan, plan.task, pending, workers, on_progress):
                keeper.receive(job, staged, outcome)
            before_summary()
        finally:
            records = keeper.all_records()
            for warning in [*write_summary(folder, records, plan.run), *inconsistencies(records, plan.run)]:
                on_warning(warning)
    return records


def _check_remotely(plan: Plan, workers: Workers) -> None:
    """A login node may lack the GPU that its workers have, so they check the task, several at once."""
    token = plan.folder.stage("")
    token.mkdir(parents=True)
    workers.shared = [token]
    list(workers.map(partial(_check, plan.task), range(min(len(plan.jobs), _MOST_CHECKS))))


def _check(task: Task, _: int) -> None:
    task.check()


def _measure_corrections(
    plan: Plan, jobs: Sequence[Job], keeper: Keeper, workers: Workers, on_progress: Progress
) -> list[Job]:
    """Measure the outputs that the user has edited, in place of their scans. Returns the other jobs."""
    corrections = [plan.corrections[job.file] for job in jobs if job.file in plan.corrections]
    measured = set()
    for job, _, outcome in _outcomes(plan, plan.task.for_corrections(), corrections, workers, on_progress):
        error = explain(outcome, job.path.absolute()) if isinstance(outcome, Exception) else outcome.error
        if error and is_damaged(job.path):
            keeper.warn(f"{job.path} was changed and cannot be measured, so it is made again: {error}")
        else:
            keeper.receive(job, None, outcome)
            measured.add(job.file)
    return [job for job in jobs if job.file not in measured]


def _assign(plan: Plan, job: Job) -> Assignment:
    staged = plan.folder.stage(job.output) if job.writes and job.output else None
    there = replace(job, path=job.path.absolute())
    present = os.path.exists(job.path)  # noqa: PTH110 (Path.exists may raise)
    return Assignment(there, staged, plan.folder.cache(job.file), plan.folder.staging, present)


def _outcomes(
    plan: Plan, task: Task, jobs: Sequence[Job], workers: Workers, on_progress: Progress
) -> Iterator[tuple[Job, Path | None, Record | Exception]]:
    """Each job with its staged output and its outcome.

    Inputs go to the workers whole. Plots come last, one by one, and their tiles go to the workers.
    """
    sample_points, by_name = points_each(len(plan.jobs)), {job.file: job for job in jobs}
    streams = type(task) in (Segment, Traits)  # Tasks that derive from these label in their own way.
    plots = {job.file: job for job in jobs if streams and is_plot(job, task.with_settings(job.settings))}
    whole = [_assign(plan, job) for job in jobs if job.file not in plots]
    memory = max((task.memory(one.job.path) for one in whole), default=0)
    work = partial(process, task=task, sample_points=sample_points)
    with reporting(on_progress):
        for one, outcome in workers.attempts(work, whole, memory=memory):
            yield by_name[one.job.file], one.staged, outcome
    for job in plots.values():
        one, own_task = _assign(plan, job), task.with_settings(job.settings)
        outcome = attempt(partial(process_plot, one, own_task, sample_points, workers, on_progress))
        if isinstance(outcome, UsageError):  # The workers are unfit, which is no fault of this input.
            raise outcome
        yield job, one.staged, outcome
