"""An experiment from its plan to its tables and figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from petiole.batch.api import Listener, execute
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import identity
from petiole.batch.joining import mismatches
from petiole.batch.metadata import read_metadata
from petiole.batch.planning import Plan, plan_batch
from petiole.batch.series.design import Design, entries_of, plan_design
from petiole.batch.series.edits import TableIds, ids_in_table
from petiole.batch.series.linking import Linker
from petiole.batch.series.task import Track
from petiole.core.errors import UsageError
from petiole.io.tables import write_csv
from petiole.runtime.store import digest
from petiole.runtime.workers import Workers
from petiole.tracking.dates import When
from petiole.tracking.figures import FIGURES, OVERVIEW, plan_figures, save_figure
from petiole.tracking.growth import Growth, doubts, tabulate_growth

GROWTH = "growth.csv"
TABLES = {GROWTH: "leaves", "tracks.csv": "tracks", "rates.csv": "rates", "summary.csv": "summary"}
_FEW_FIGURES = 12  # They are drawn in the time that a worker takes to load Matplotlib and the rest.


@dataclass(frozen=True)
class SeriesPlan:
    """A batch, the design of its scans, and the ids in a ``growth.csv`` that the user has edited."""

    batch: Plan
    task: Track
    design: Design
    edited: TableIds


def plan_series(
    paths: Sequence[Path],
    output: Path,
    task: Track,
    metadata: Path | None = None,
    days: Sequence[When] | None = None,
    group_by: str | Sequence[str] | None = None,
) -> SeriesPlan:
    """Decide and check everything. Nothing is written."""
    batch = plan_batch(paths, output, task, metadata)
    jobs = batch.jobs
    if len(jobs) == 1 and not jobs[0].path.is_file():
        raise UsageError(f"there are no scans at {jobs[0].path}")
    _refuse_growth_names(batch, metadata)
    sources = [Path(job.source) for job in jobs]
    table = read_metadata(metadata, sources, task.grid is not None) if metadata else None
    kept = [batch.metadata[job.file] for job in jobs]
    design = plan_design(entries_of(sources, paths), sources, table, days, group_by, kept)

    scans = {jobs[scan.row].file: scan for scan in design}
    warnings = batch.warnings
    if table:  # Rows that name plants have found more scans, now that those are known.
        warnings = [warning for warning in warnings if not warning.startswith(f"{table.path} ")]
        warnings += mismatches(table, jobs, {file: scan.values for file, scan in scans.items()})
    order = [{"file": file, "plant": scan.slot.plant, "day": scan.slot.day} for file, scan in scans.items()]
    metadata_by_file = batch.metadata | {
        file: replace(batch.metadata[file], of_file=scan.metadata, of_plants=scan.values.of_plants)
        for file, scan in scans.items()
    }
    batch = replace(
        batch,
        metadata=metadata_by_file,
        warnings=[*warnings, *_check_earlier_series(batch)],
        run=batch.run | {"series": order, "group_by": design.group_by},
    )
    return SeriesPlan(batch, task, design, ids_in_table(batch.folder, output / GROWTH))


def run_series(plan: SeriesPlan, jobs: int | None, scheduler: str | None, listener: Listener) -> Growth:
    """Label, link and tabulate. If every scan fails, the tables are empty and are not written."""
    growth = tabulate_growth([])

    def link(workers: Workers) -> None:
        nonlocal growth
        linker = Linker(plan.batch, plan.task, workers, listener.on_progress)
        if visits := linker.link(plan.design, plan.edited):
            growth = tabulate_growth(visits, plan.design.group_by)
            linker.keep_growth(growth)
            for warning in filter(
                None, [*doubts(visits), *_write_growth(plan.batch.folder, growth, workers)]
            ):
                listener.on_warning(warning)

    execute(plan.batch, jobs, scheduler, listener, link)
    return growth


def _refuse_growth_names(batch: Plan, metadata: Path | None) -> None:
    own = {identity(batch.folder.path / name) for name in (*TABLES, OVERVIEW)}
    clashes = [
        job.path for job in batch.jobs if identity(job.path) in own or str(job.output).casefold() in TABLES
    ]
    if clashes := clashes + [path for path in [metadata] if path and identity(path) in own]:
        raise UsageError(f"the input {clashes[0]} has the name of a table that tracking writes; rename it")


def _check_earlier_series(batch: Plan) -> Iterator[str]:
    """A folder holds one experiment. It may be tracked again with scans added or left out."""
    tracked = {
        one.file for one in batch.folder.records() if one.maker["command"] == "track" and not one.error
    }
    left_out = tracked - {job.replaces for job in batch.jobs}
    if tracked and left_out == tracked:
        raise UsageError(
            f"{batch.folder.path} holds the growth of another series; track both together, or choose another "
            "folder with -o"
        )
    if left_out:
        yield (
            f"{batch.folder.path} also holds scans that are left out now, such as {min(left_out)}; "
            "they are not in the growth tables, and their track_id is that of the earlier run"
        )


def _write_growth(folder: ResultsFolder, growth: Growth, workers: Workers) -> Iterator[str | None]:
    """Write the tables and the figures. Yields any warnings about files of the user's that they replace."""
    for name, table in TABLES.items():
        yield folder.write(name, partial(write_csv, getattr(growth, table)))
    figures = {name: (draw, folder.stage(name)) for name, draw in plan_figures(growth).items()}
    workers = workers if len(figures) > _FEW_FIGURES else Workers()
    for name, staged in zip(figures, workers.map(_save, list(figures.values())), strict=True):
        yield folder.adopt(staged, name, digest(staged))
    for path in (folder.path / FIGURES).glob("*.svg"):
        if f"{FIGURES}/{path.name}" not in figures and folder.is_as_written(path):
            path.unlink()


def _save(figure: tuple[Callable[[], Figure], Path]) -> Path:
    save_figure(*figure)
    return figure[1]
