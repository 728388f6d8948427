"""Everything that is decided and checked before the work starts. Nothing here writes a file."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from petiole import __version__
from petiole.batch.consistency import listed, refuse_another_unit
from petiole.batch.corrections import check_correction, correction_job, find_copies, like_its_scan
from petiole.batch.finished import sort_out
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import Job, identity, reading_jobs, with_gis_stems, writing_jobs
from petiole.batch.joining import join_metadata, settings_in
from petiole.batch.matching import Digests
from petiole.batch.metadata import Values
from petiole.batch.records import Record
from petiole.batch.search import Search, search
from petiole.batch.summary import RESERVED_NAMES
from petiole.batch.tasks import CloudTask, Segment, Task, Traits
from petiole.core.classes import Role, role_of
from petiole.core.errors import UsageError
from petiole.core.field_names import LABEL_FIELDS
from petiole.io.inputs import Input


@dataclass(frozen=True)
class Plan:
    """A run that is ready to start.

    Attributes:
        run: Its version, model and settings.
        metadata: The user's own values by file, from this run's table or else from an earlier one.
        obsolete: The names of earlier failures whose files are gone, and of scans that the user has removed.
        warnings: What the user should know before the work starts.
        state: That of the folder when all this was decided.
        finished: The results, by name, of the jobs that need not be done again.
        corrections: By name, the jobs that measure an edited output in place of making it again.
    """

    folder: ResultsFolder
    task: Task
    jobs: list[Job]
    run: dict[str, Any]
    metadata: dict[str, Values]
    obsolete: list[str]
    warnings: list[str]
    state: object
    finished: dict[str, Record] = field(default_factory=dict)
    corrections: dict[str, Job] = field(default_factory=dict)


def plan_batch(
    paths: Sequence[Path], output: Path, task: Segment | Traits, metadata: Path | None = None
) -> Plan:
    """Plan a task on files and folders. Results that `output` holds of other inputs will be kept."""
    folder = ResultsFolder(output)
    return _plan(search(paths, folder, task, metadata), folder, task, metadata)


def plan_folders(folders: Sequence[Path], output: Path, task: Task, metadata: Path | None = None) -> Plan:
    """Plan one cloud of each folder or video: ``plant.ply``, or ``NAME/plant.ply`` for several."""
    distinct = {os.path.realpath(folder): folder for folder in folders}
    inputs = [Input(folder, Path(folder.resolve().name)) for folder in distinct.values()]
    return _plan(Search(inputs), ResultsFolder(output), task, metadata)


def _plan(found: Search, folder: ResultsFolder, task: Task, table: Path | None) -> Plan:
    tables = [table] if table else []
    _refuse_to_replace([*(item.path for item in found.inputs), *tables], folder)
    state, stored = folder.state(), folder.records()
    obsolete = [record.file for record in stored if record.error and _is_gone(record)]
    earlier = [record for record in stored if record.file not in obsolete]
    digests = Digests(task.digest)
    if task.writes:
        namer = partial(task.output_names, alone=len(found.inputs) == 1)
        jobs = writing_jobs(found.inputs, folder, earlier, digests, namer, tables, RESERVED_NAMES)
    else:
        copies = find_copies(_possible_copies(found, earlier, task), earlier, folder, digests)
        jobs = reading_jobs(found.inputs, folder, earlier, digests, copies)

    replaced = {job.replaces for job in jobs}
    missing = _missing([record for record in earlier if record.file not in replaced], found.paths)
    removed = [one.file for one in missing if not (one.output and (folder.path / one.output).exists())]
    earlier = [record for record in earlier if record.file not in removed]
    records = {record.file: record for record in earlier}

    run = _describe(task, table)
    has_grid = bool(run["settings"].get("grid"))
    metadata, warnings = join_metadata(table, jobs, earlier, folder, has_grid)
    warnings += _tell_of_missing([record.file for record in missing], removed, folder)
    if Role.LEAF not in map(role_of, task.class_names().values()):
        warnings.append("no class is named 'leaf', so no leaves are measured")
    if isinstance(task, CloudTask):
        jobs = [replace(job, settings=settings_in(metadata[job.file].of_file, job.file)) for job in jobs]
        if scaled := [job.file for job in jobs if "scale" in job.settings]:
            warnings.append(f"the metadata's column 'scale' multiplies the coordinates of {listed(scaled)}")
    if not task.writes:
        jobs = [_with_inherited_settings(job, records, found, run) for job in jobs]
    jobs = with_gis_stems(jobs, earlier)

    warnings += found.warnings
    plan = Plan(folder, task, jobs, run, metadata, obsolete + removed, warnings, state)
    plan = _without_done_work(plan, records, digests)
    refuse_another_unit([one for one in earlier if one.file not in replaced], _new_units(plan, records))
    return plan


def _without_done_work(plan: Plan, records: dict[str, Record], digests: Digests) -> Plan:
    """The plan with what earlier runs have left of use: finished results, corrections and labels."""
    jobs, finished, corrections, warnings = [], {}, {}, list(plan.warnings)
    verdicts = sort_out(plan.jobs, records, plan.folder, plan.run, digests)
    for job, verdict in zip(plan.jobs, verdicts, strict=True):
        jobs.append(replace(job, earlier=verdict.labels))
        if not (verdict.finished or verdict.corrected):
            continue
        # Its output keeps its format, but follows a scan that was renamed.
        record = replace(records[str(job.replaces)], output=job.supersedes or job.output)
        if verdict.finished:
            finished[job.file] = replace(record, file=job.file)
        if verdict.corrected:
            keeps_up = not plan.run["settings"].get("up")
            corrections[job.file] = correction_job(job, record, plan.folder, keeps_up)
            warnings += check_correction(corrections[job.file], record, plan.run, plan.task)
    return replace(plan, jobs=jobs, finished=finished, corrections=corrections, warnings=warnings)


def _possible_copies(found: Search, earlier: Sequence[Record], task: Task) -> list[Path]:
    """The inputs that no folder knows, unless their labels are in other fields than a model writes."""
    if not isinstance(task, Traits) or task.layout or task.label_field not in (None, *LABEL_FIELDS):
        return []
    known = found.outputs.keys() | {os.path.realpath(record.source) for record in earlier}
    return [item.path for item in found.inputs if os.path.realpath(item.path) not in known]


def _with_inherited_settings(job: Job, records: dict[str, Record], found: Search, run: dict[str, Any]) -> Job:
    """A job that measures an output, of this folder or another, takes the settings of its scan."""
    maker = records[str(job.replaces)] if job.output else found.outputs.get(os.path.realpath(job.path))
    return like_its_scan(job, maker, run["settings"]) if maker else job


def _new_units(plan: Plan, records: dict[str, Record]) -> Iterator[tuple[str, bool | None]]:
    """Whether each job will give metres, but for those that stay in the unit that they have."""
    for job in (plan.corrections.get(job.file, job) for job in plan.jobs if job.file not in plan.finished):
        old, is_metric = records.get(job.replaces or ""), plan.task.with_settings(job.settings).is_metric(job)
        if not (old and old.plants and old.is_metric == is_metric):
            yield job.file, is_metric


def _missing(others: Sequence[Record], searched: Sequence[Path]) -> list[Record]:
    """The records whose scans were in one of these folders, and are there no longer."""
    folders = {Path(os.path.realpath(path)) for path in searched}
    gone = (record for record in others if not os.path.lexists(record.source))
    return [record for record in gone if folders & set(Path(os.path.realpath(record.source)).parents)]


def _tell_of_missing(missing: Sequence[str], removed: Sequence[str], folder: ResultsFolder) -> Iterator[str]:
    """A scan may have been archived, so its rows stay for as long as its labelled cloud does."""
    if removed:
        yield f"these scans are gone, and so leave the tables: {listed(removed)}"
    if kept := [file for file in missing if file not in removed]:
        yield (
            f"these scans are gone, but stay in the tables until you also delete their labelled clouds in "
            f"{folder.path}: {listed(kept)}"
        )


def _is_gone(record: Record) -> bool:
    """Whether the file that a record failed on is missing."""
    if record.origin and record.run["command"] == "traits":  # That was its output, which may be mended.
        return False
    source = Path(record.source)
    return not (source.exists() if record.run["command"] == "photos" else source.is_file())


def _refuse_to_replace(inputs: Sequence[Path], folder: ResultsFolder) -> None:
    written = {identity(folder.path / name): folder.path / name for name in RESERVED_NAMES}
    for path in inputs:
        if clash := written.get(identity(path)):
            raise UsageError(
                f"writing {clash} would replace the input {path}; rename it, or choose another -o"
            )


def _describe(task: Task, metadata: Path | None) -> dict[str, Any]:
    started = datetime.now(UTC).isoformat(timespec="milliseconds")
    run = {"petiole_version": __version__, "started": started, **task.describe()}
    return run | {"settings": run["settings"] | {"metadata": metadata and str(metadata.absolute())}}
