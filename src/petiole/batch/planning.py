"""Everything that is decided and checked before the work starts. Nothing here writes a file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from petiole import __version__
from petiole.batch.finished import find_finished
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import (
    Job,
    Namer,
    identity,
    names_for_folder,
    names_for_scan,
    reading_jobs,
    writing_jobs,
)
from petiole.batch.metadata import Metadata, read_metadata
from petiole.batch.records import Record
from petiole.batch.summary import RESERVED_NAMES
from petiole.batch.tables import OWN_COLUMNS
from petiole.batch.tasks import Segment, Task, Traits
from petiole.core.errors import UsageError
from petiole.io.inputs import Input, find_inputs

_MOST_NAMED = 5


@dataclass(frozen=True)
class Plan:
    """A run that is ready to start.

    Attributes:
        run: Its version, model and settings.
        metadata: The user's own values by file, from this run's table or else from an earlier one.
        obsolete: The names of earlier failures whose files are gone.
        warnings: What the user should know before the work starts.
        finished: The results, by name, of the jobs that need not be done again.
        state: That of the folder when all this was decided.
    """

    folder: ResultsFolder
    task: Task
    jobs: list[Job]
    run: dict[str, Any]
    metadata: dict[str, dict[str, str]]
    obsolete: list[str]
    warnings: list[str]
    finished: dict[str, Record]
    state: object


def plan_batch(
    paths: Sequence[Path], output: Path, task: Segment | Traits, metadata: Path | None = None
) -> Plan:
    """Plan a task on files and folders. Results that `output` holds of other inputs will be kept."""
    folder = ResultsFolder(output)
    passed: list[Path] = []
    found = find_inputs(paths, exclude=output, on_excluded=passed.append)
    made = _earlier_outputs(found)
    inputs = _scans_among(found, paths, made, folder, task, metadata)
    namer = (
        (lambda file, path: names_for_scan(file, task.suffix(path))) if isinstance(task, Segment) else None
    )
    plan = _plan(inputs, folder, task, metadata, namer, made)
    if unread := _unread_scans(passed[:1], found, folder):
        plan.warnings.append(
            f"clouds in {output} are left out unless that folder is named too: {_listed(unread)}"
        )
    return plan


def plan_folders(folders: Sequence[Path], output: Path, task: Task, metadata: Path | None = None) -> Plan:
    """Plan a task that makes one cloud of each folder: ``plant.ply``, or ``NAME/plant.ply`` for several."""
    distinct = {os.path.realpath(folder): folder for folder in folders}
    inputs = [Input(folder, Path(folder.resolve().name)) for folder in distinct.values()]
    return _plan(
        inputs,
        ResultsFolder(output),
        task,
        metadata,
        lambda file, _: names_for_folder(file, len(inputs) == 1),
        {},
    )


def _plan(
    inputs: Sequence[Input],
    folder: ResultsFolder,
    task: Task,
    metadata: Path | None,
    namer: Namer | None,
    made: dict[str, Record],
) -> Plan:
    """`namer` is None for a task that writes no clouds, and `made` is as `_earlier_outputs` returns it."""
    tables = [metadata] if metadata else []
    _refuse_to_replace(
        [*(item.path for item in inputs), *tables], [folder.path / name for name in RESERVED_NAMES]
    )
    state, stored = folder.state(), folder.records()
    obsolete = [record.file for record in stored if record.error and _is_gone(record)]
    earlier = [record for record in stored if record.file not in obsolete]
    if namer:
        jobs = writing_jobs(inputs, folder, earlier, task.digest, namer, tables, RESERVED_NAMES)
    else:
        jobs = reading_jobs(inputs, folder, earlier, task.digest)
    jobs = [
        replace(job, names=maker.names) if (maker := made.get(os.path.realpath(job.path))) else job
        for job in jobs
    ]

    values, warnings = _join(metadata, jobs, earlier) if metadata else ({}, [])
    if "leaf" not in task.class_names().values():
        warnings.append("no class is named 'leaf', so no leaves are measured")
    known = {record.file: record.metadata for record in earlier}
    values = {job.file: known[job.replaces] for job in jobs if job.replaces} | values
    run = _describe(task, metadata)
    finished = find_finished(jobs, earlier, folder, task, run) if task.independent else {}
    return Plan(folder, task, jobs, run, values, obsolete, warnings, finished, state)


def _is_gone(record: Record) -> bool:
    source = Path(record.source)
    return not (source.is_dir() if record.run["command"] == "photos" else source.is_file())


def _scans_among(
    found: Sequence[Input],
    paths: Sequence[Path],
    made: dict[str, Record],
    folder: ResultsFolder,
    task: Task,
    table: Path | None,
) -> list[Input]:
    """The inputs. From folders, neither the user's table nor an earlier output is a scan to segment.

    Nor is an output measured that one in another format has succeeded.
    """
    named = {os.path.realpath(path) for path in paths}
    sources = {os.path.realpath(item.path) for item in found}
    stems = {Path(output).with_suffix("") for output in sources & made.keys()}

    def is_succeeded(real: Path) -> bool:
        has_twin = str(real) not in made and real.parent / real.stem in stems and real.is_file()
        return has_twin and any(ResultsFolder(above).is_as_written(real) for above in real.parents)

    def is_scan(path: Path) -> bool:
        real = os.path.realpath(path)
        is_copy = folder.has_written(path) or (
            real in made and os.path.realpath(made[real].source) in sources
        )
        is_table = table is not None and identity(path) == identity(table)
        return not is_table and (real in named or not ((task.writes and is_copy) or is_succeeded(Path(real))))

    if inputs := [item for item in found if is_scan(item.path)]:
        return inputs
    raise UsageError(f"there are no scans in {', '.join(map(str, paths))}, only tables or earlier results")


def _earlier_outputs(inputs: Sequence[Input]) -> dict[str, Record]:
    """The records of all results folders that hold some of these inputs, by the real path of their output."""
    places = {Path(os.path.realpath(item.path.parent)) for item in inputs}
    made: dict[str, Record] = {}
    for folder in map(ResultsFolder, sorted({up for place in places for up in (place, *place.parents)})):
        with suppress(UsageError, OSError):  # Records that cannot be read must not stop a run elsewhere.
            made |= {os.path.realpath(folder.path / r.output): r for r in folder.records() if r.output}
    return made


def _unread_scans(passed: Sequence[Path], found: Sequence[Input], folder: ResultsFolder) -> list[str]:
    """The user's own clouds that are passed over because they lie in the results folder."""
    read = {os.path.realpath(item.path) for item in found}
    unread = (item.path for item in find_inputs(passed) if os.path.realpath(item.path) not in read)
    return [str(path) for path in unread if path.is_file() and not folder.has_written(path)]


def _refuse_to_replace(inputs: Sequence[Path], summaries: Sequence[Path]) -> None:
    written = {identity(path): path for path in summaries}
    for path in inputs:
        if clash := written.get(identity(path)):
            raise UsageError(
                f"writing {clash} would replace the input {path}; rename it, or choose another -o"
            )


def _describe(task: Task, metadata: Path | None) -> dict[str, Any]:
    started = datetime.now(UTC).isoformat(timespec="milliseconds")
    run = {"petiole_version": __version__, "started": started, **task.describe()}
    return run | {"settings": run["settings"] | {"metadata": metadata and str(metadata.absolute())}}


def _join(
    path: Path, jobs: Sequence[Job], earlier: Sequence[Record]
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The table's values by file, and warnings about what did not match."""
    replaced = {job.replaces for job in jobs}
    everything: list[Job | Record] = [*jobs, *(record for record in earlier if record.file not in replaced)]
    table = read_metadata(path, [Path(item.source) for item in everything], OWN_COLUMNS)
    rows = {item.file: row for item in everything if (row := table.find(Path(item.source)))}
    lacking = [job.file for job in jobs if job.file not in rows]
    warnings = list(_mismatches(table, {row.name for row in rows.values()}, lacking))
    return {file: row.values for file, row in rows.items()}, warnings


def _mismatches(table: Metadata, used: set[str], lacking: Sequence[str]) -> Iterator[str]:
    if lacking:
        yield f"{table.path} has no row for {_listed(lacking)}"
    if unused := [row.name for row in table.rows if row.name not in used]:
        yield f"{table.path} names files that are not among the inputs: {_listed(unused)}"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
