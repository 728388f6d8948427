"""A series of files into a results folder: a batch in time order, and then the files of its growth."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from petiole.batch import Job, Plan, Record, plan_batch, run_batch
from petiole.batch.jobs import identity
from petiole.core.errors import UsageError
from petiole.io.tables import write_csv
from petiole.tracking.curves import save_curves
from petiole.tracking.growth import Visit, tabulate_growth
from petiole.tracking.order import checked_days, in_time_order, order_warnings
from petiole.tracking.task import Track
from petiole.tracking.tracker import Tracker

GROWTH, TRACKS, CURVES = GROWTH_FILES = ("growth.csv", "tracks.csv", "growth.png")


@dataclass(frozen=True)
class SeriesPlan:
    """A batch whose jobs are in time order, the day of each, and the tracker that its task feeds."""

    batch: Plan
    days: list[float | None]
    tracker: Tracker


def plan_series(paths: Sequence[Path], output: Path, task: Track, days: Sequence[float] | None) -> SeriesPlan:
    """Decide and check everything. Nothing is written."""
    batch = plan_batch(paths, output, task)
    places = {os.path.realpath(path): place for place, path in enumerate(in_time_order(paths, output))}
    jobs = sorted(batch.jobs, key=lambda job: places[os.path.realpath(job.path)])
    if len(jobs) == 1 and not jobs[0].path.is_file():
        raise UsageError(f"there are no scans at {jobs[0].path}")
    times = checked_days(days, len(jobs))
    _refuse_growth_names(jobs, output)
    warnings = [*batch.warnings, *order_warnings([job.path for job in jobs]), *_check_earlier_series(batch)]
    order = [{"file": job.file, "day": day} for job, day in zip(jobs, times, strict=True)]
    batch = replace(batch, jobs=jobs, warnings=warnings, run=batch.run | {"series": order})
    return SeriesPlan(batch, times, task.tracker)


def run_series(
    plan: SeriesPlan,
    on_done: Callable[[Job, Record, Visit | None], None],
    on_warning: Callable[[str], None],
) -> list[Visit]:
    """Track every scan, and return those that did not fail. If interrupted, the files hold what was done."""
    visits: list[Visit] = []
    times = enumerate(plan.days, 1)

    def keep(job: Job, record: Record) -> None:
        number, day = next(times)
        if record.error:
            return on_done(job, record, None)
        visits.append(Visit(number, day, job.file, plan.tracker.latest, record.plants, record.leaves))
        on_done(job, record, visits[-1])
        for doubt in _doubts(visits[-1]):
            on_warning(f"{job.file}: {doubt}")

    def write_growth() -> None:
        for warning in _write_growth(plan.batch, visits) if visits else ():
            on_warning(warning)

    # In this process, because each scan needs the one before.
    run_batch(plan.batch, on_done=keep, on_warning=on_warning, on_end=write_growth)
    return visits


def _refuse_growth_names(jobs: Sequence[Job], output: Path) -> None:
    own = {identity(output / name) for name in GROWTH_FILES}
    for job in jobs:
        if identity(job.path) in own or str(job.output).casefold() in GROWTH_FILES:
            raise UsageError(f"the input {job.path} has the name of a table that tracking writes; rename it")


def _check_earlier_series(batch: Plan) -> Iterator[str]:
    """A folder holds one series. It may be tracked again with scans added or left out."""
    tracked = {r.file for r in batch.folder.records() if r.run["command"] == "track" and not r.error}
    left_out = tracked - {job.replaces for job in batch.jobs}
    if tracked and left_out == tracked:
        raise UsageError(
            f"{batch.folder.path} holds the growth of another series; choose another folder with -o"
        )
    if left_out:
        yield (
            f"{batch.folder.path} also holds scans that are left out now, such as {min(left_out)}; "
            "their track_id is that of the earlier run"
        )


def _doubts(visit: Visit) -> Iterator[str]:
    links = visit.links
    if len(visit.plants) > 1:
        yield f"the scan seems to hold {len(visit.plants)} plants; they are tracked as one"
    if not len(links.track_ids):
        yield "the scan has no leaves"
    elif min(links.new.sum(), links.lost) > (~links.new).sum():
        yield "most leaves match none of the scan before; is it the same plant, in the same units?"


def _write_growth(batch: Plan, visits: Sequence[Visit]) -> list[str]:
    growth = tabulate_growth(visits)
    savers: dict[str, Callable[[Path], None]] = {
        GROWTH: partial(write_csv, growth.leaves),
        TRACKS: partial(write_csv, growth.tracks),
        CURVES: partial(save_curves, growth),
    }
    return [warning for name, save in savers.items() if (warning := batch.folder.write(name, save))]
