"""Everything that is decided and checked before the work starts. Nothing here writes a file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from petiole import __version__
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import Job, identity, reading_jobs, writing_jobs
from petiole.batch.metadata import Metadata, read_metadata
from petiole.batch.records import OWN_COLUMNS, Record
from petiole.batch.summary import SUMMARY_FILES
from petiole.batch.tasks import Segment, Task
from petiole.errors import UsageError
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
    """

    folder: ResultsFolder
    task: Task
    jobs: list[Job]
    run: dict[str, Any]
    metadata: dict[str, dict[str, str]]
    obsolete: list[str]
    warnings: list[str]


def plan_batch(paths: Sequence[Path], output: Path, task: Task, metadata: Path | None = None) -> Plan:
    """Plan a task on files and folders. Results that `output` holds of other inputs will be kept."""
    folder = ResultsFolder(output)
    tables = [metadata] if metadata else []
    summaries = [output / name for name in SUMMARY_FILES]
    inputs = _find_scans(paths, folder, task, tables)
    _refuse_to_replace([*(item.path for item in inputs), *tables], summaries)

    stored = folder.records()
    obsolete = [record.file for record in stored if record.error and not Path(record.source).is_file()]
    earlier = [record for record in stored if record.file not in obsolete]
    if isinstance(task, Segment):
        jobs = writing_jobs(inputs, folder, earlier, task.suffix, tables, SUMMARY_FILES)
    else:
        jobs = reading_jobs(inputs, folder, earlier)
    values, warnings = _join(metadata, jobs, earlier) if metadata else ({}, [])
    if unread := _unread_scans(paths, folder):
        warnings.append(f"clouds in {output} are left out unless that folder is named too: {_listed(unread)}")
    if "leaf" not in task.class_names().values():
        warnings.append("no class is named 'leaf', so no leaves are measured")
    known = {record.file: record.metadata for record in earlier}
    values = {job.file: known[job.replaces] for job in jobs if job.replaces} | values
    return Plan(folder, task, jobs, _describe(task, metadata), values, obsolete, warnings)


def _find_scans(paths: Sequence[Path], folder: ResultsFolder, task: Task, tables: list[Path]) -> list[Input]:
    """The inputs. From folders, neither the user's table nor an earlier output is a scan to segment."""
    named = {os.path.realpath(path) for path in paths}
    passed_over = {identity(table) for table in tables}

    def is_scan(path: Path) -> bool:
        own = isinstance(task, Segment) and folder.has_written(path) and os.path.realpath(path) not in named
        return not own and identity(path) not in passed_over

    inputs = [item for item in find_inputs(paths, exclude=folder.path) if is_scan(item.path)]
    if isinstance(task, Segment):
        copies = _labelled_copies(inputs) - named
        inputs = [item for item in inputs if os.path.realpath(item.path) not in copies]
    if not inputs:
        raise UsageError(
            f"there are no scans in {', '.join(map(str, paths))}, only tables or earlier results"
        )
    return inputs


def _labelled_copies(inputs: Sequence[Input]) -> set[str]:
    """The real paths of these inputs' outputs in other results folders that lie among them."""
    paths = {os.path.realpath(item.path) for item in inputs}
    folders = {ResultsFolder(up) for item in inputs for up in item.path.parents[: len(item.relative.parts)]}
    copies = set()
    for folder in folders:
        with suppress(UsageError):  # Records that cannot be read must not stop a run into another folder.
            for record in folder.records():
                if record.output and os.path.realpath(record.source) in paths:
                    copies.add(os.path.realpath(folder.path / record.output))
    return copies


def _unread_scans(paths: Sequence[Path], folder: ResultsFolder) -> list[str]:
    """The user's own clouds that are passed over because they lie in the results folder."""
    found = {item.path for item in find_inputs(paths)}
    unread = found - {item.path for item in find_inputs(paths, exclude=folder.path)}
    return sorted(str(path) for path in unread if not folder.has_written(path))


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
