"""What the commands that fill a results folder print. It loads the library, so commands import it late."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import typer

from petiole.batch import Job, Plan, Record
from petiole.batch.api import Listener
from petiole.batch.metadata import cell
from petiole.cli.console import complain, ending_tidily, progress, say, stage_lines, warn


@contextmanager
def telling(activity: str, scale: str = "--units") -> Iterator[Listener]:
    """A listener that shows a progress bar and a line for each input. Exits with status 1 if any failed.

    Args:
        scale: The options that give sizes in metres.
    """
    with ending_tidily(), ExitStack() as bar:
        listener = _Printer(activity, scale, bar)
        yield listener
    if listener.failed:
        raise typer.Exit(1)


class _Printer(Listener):
    def __init__(self, activity: str, scale: str, bar: ExitStack) -> None:
        self.activity, self.scale, self.bar = activity, scale, bar
        self.failed = 0
        self.tell_stage = stage_lines()

    def on_start(self, plan: Plan) -> None:
        if plan.finished:
            say(f"Skipping {_plural(len(plan.finished), 'input that is', 'inputs that are')} already done.")
        self.plan = plan
        self.advance = self.bar.enter_context(progress(self.activity, len(plan.jobs)))

    def on_progress(self, stage: str, done: int, total: int) -> None:
        self.tell_stage(stage, done, total)

    def on_done(self, job: Job, record: Record) -> None:
        if record.error:
            self.failed += 1
            complain(f"{job.path}: {record.error}")
        elif job.file not in self.plan.finished:
            output = self.plan.folder.path / str(job.output)
            place = f", as corrected in {output}" if record.is_correction else f" -> {output}"
            say(f"{job.file}{place if job.output else ''}: {_counts([record])}")
        self.advance()

    def on_warning(self, message: str) -> None:
        warn(message)

    def on_end(self, plan: Plan, records: Sequence[Record]) -> None:
        self.bar.close()
        files = {job.file for job in plan.jobs}
        done = [record for record in records if record.file in files]
        if len(files) > 1:
            say(f"{len(files) - self.failed} of {len(files)} inputs done: {_counts(done)}")
        if kept := len(records) - len(files):
            say(f"The tables and the report also hold {_plural(kept, 'input', 'inputs')} from earlier runs.")
        if any(record.plants for record in done) and not any(record.is_metric for record in records):
            say(f"Sizes are in the files' own units; give {self.scale} for metres.")
        tables = dict.fromkeys(name for record in records for name in record.tables)
        say("Tables: " + ", ".join(str(plan.folder.path / f"{name}.csv") for name in tables))
        say(f"Report: {plan.folder.path / 'report.html'}")


def _counts(records: Sequence[Record]) -> str:
    seen = [
        (cell(record.metadata, "plant") or record.file, plant["plant_id"])
        for record in records
        for plant in record.plants
        if "no_plant" not in (plant["flags"] or "")
    ]
    plants = len(set(seen))
    if plants and all("wood_share" in plant for record in records for plant in record.plants):
        return _plural(plants, "tree", "trees")
    if plants < len(seen):  # Totals would count the organs of one plant again on each day.
        return _plural(plants, "plant", "plants")
    leaves = sum(len(record.leaves) for record in records)
    organs = Counter(organ["class"] for record in records for organ in record.tables.get("organs", ()))
    counted = (f"{count} {name}" for name, count in organs.items())
    return ", ".join([_plural(plants, "plant", "plants"), _plural(leaves, "leaf", "leaves"), *counted])


def _plural(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
