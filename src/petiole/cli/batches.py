"""What the commands that fill a results folder print."""

import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from petiole.cli.console import complain, progress, say, stage_lines, warn

if TYPE_CHECKING:
    from petiole.batch import Job, Plan, Record

_URGENT_FLAGS = {"implausible_size", "no_plant"}


def run_and_tell(
    plan: "Plan", activity: str, jobs: int | None = 1, scheduler: str | None = None, scale: str = "--units"
) -> None:
    """Run a batch with a progress bar and a line for each input. Exits with status 1 if any failed."""
    from petiole.batch import run_batch
    from petiole.runtime.workers import open_workers
    from petiole.traits import FLAGS

    for warning in plan.warnings:
        warn(warning)
    if plan.finished:
        say(f"Skipping {_plural(len(plan.finished), 'input that is', 'inputs that are')} already done.")
    with (
        ending_tidily(),
        open_workers(jobs, scheduler, warn) as workers,
        progress(activity, len(plan.jobs)) as advance,
    ):

        def tell(job: "Job", record: "Record") -> None:
            if record.error:
                complain(f"{job.path}: {record.error}")
            elif job.file not in plan.finished:
                written = f" -> {plan.folder.path / job.output}" if job.output else ""
                say(f"{job.file}{written}: {_counts([record])}")
            flags = {flag for plant in record.plants for flag in (plant["flags"] or "").split(";")}
            for flag in sorted(flags & _URGENT_FLAGS):
                warn(f"{job.file}: {FLAGS[flag]}")
            advance()

        records = run_batch(plan, workers, tell, warn, stage_lines())

    files = {job.file for job in plan.jobs}
    done = [record for record in records if record.file in files]
    failed = sum(record.error is not None for record in done)
    if len(files) > 1:
        say(f"{len(files) - failed} of {len(files)} inputs done: {_counts(done)}")
    if kept := len(records) - len(files):
        say(f"The tables and the report also hold {_plural(kept, 'input', 'inputs')} from earlier runs.")
    if any(plant["unit"] == "file" for record in done for plant in record.plants):
        say(f"Sizes are in the files' own units; give {scale} for metres.")
    tables = dict.fromkeys(name for record in records for name in record.tables)
    say("Tables: " + ", ".join(str(plan.folder.path / f"{name}.csv") for name in tables))
    say(f"Report: {plan.folder.path / 'report.html'}")
    if failed:
        raise typer.Exit(1)


@contextmanager
def ending_tidily() -> Iterator[None]:
    """Treat SIGTERM, which Slurm sends at a job's time limit, as Ctrl-C is treated. The status is 143."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _counts(records: Sequence["Record"]) -> str:
    plants = sum(plant["plant_id"] > 0 for record in records for plant in record.plants)
    leaves = sum(len(record.leaves) for record in records)
    if plants and all("ground_share" in plant for record in records for plant in record.plants):
        return _plural(plants, "tree", "trees")
    organs = Counter(organ["class"] for record in records for organ in record.tables.get("organs", ()))
    counted = (f"{count} {name}" for name, count in organs.items())
    return ", ".join([_plural(plants, "plant", "plants"), _plural(leaves, "leaf", "leaves"), *counted])


def _plural(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
