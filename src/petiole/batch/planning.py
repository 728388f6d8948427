"""Everything that is decided and checked before the work starts. Nothing here writes a file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from petiole import __version__
from petiole.batch.consistency import listed, refuse_another_unit
from petiole.batch.corrections import check_correction, correction_job, find_copies, like_its_scan
from petiole.batch.finished import sort_out
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import (
    Job,
    Namer,
    identity,
    names_for_folder,
    names_for_scan,
    reading_jobs,
    with_gis_stems,
    writing_jobs,
)
from petiole.batch.joining import join_metadata, settings_in
from petiole.batch.matching import Digests
from petiole.batch.records import Record
from petiole.batch.summary import RESERVED_NAMES
from petiole.batch.tasks import CloudTask, Segment, Task, Traits
from petiole.core.classes import Role, role_of
from petiole.core.errors import UsageError
from petiole.io.inputs import Input, find_inputs


@dataclass(frozen=True)
class Plan:
    """A run that is ready to start.

    Attributes:
        run: Its version, model and settings.
        metadata: The user's own values by file, from this run's table or else from an earlier one.
        plant_metadata: Those of single plants, by file and then by ``plant_id``.
        metadata_from: By file, the table that they are from.
        obsolete: The names of earlier failures whose files are gone, and of scans that the user has removed.
        warnings: What the user should know before the work starts.
        finished: The results, by name, of the jobs that need not be done again.
        corrections: By name, the jobs that measure an edited output in place of making it again.
        state: That of the folder when all this was decided.
    """

    folder: ResultsFolder
    task: Task
    jobs: list[Job]
    run: dict[str, Any]
    metadata: dict[str, dict[str, str]]
    plant_metadata: dict[str, dict[str, dict[str, str]]]
    metadata_from: dict[str, str | None]
    obsolete: list[str]
    warnings: list[str]
    finished: dict[str, Record]
    corrections: dict[str, Job]
    state: object


def plan_batch(
    paths: Sequence[Path], output: Path, task: Segment | Traits, metadata: Path | None = None
) -> Plan:
    """Plan a task on files and folders. Results that `output` holds of other inputs will be kept."""
    folder = ResultsFolder(output)
    excluded: list[Path] = []
    passed_over: list[Path] = []
    own_fields = isinstance(task, Traits) and not (task.label_field or task.layout)
    found = find_inputs(
        paths,
        exclude=output,
        on_excluded=excluded.append,
        on_passed_over=passed_over.append,
        organ_folders=own_fields,
    )
    made = _earlier_outputs(found)
    inputs = _scans_among(found, paths, made, folder, task, metadata)
    namer = (
        (lambda file, path: names_for_scan(file, task.suffix(path))) if isinstance(task, Segment) else None
    )
    plan = _plan(inputs, folder, task, metadata, namer, made, searched=paths)
    if others := [str(path) for path in passed_over if not _is_known_file(path, metadata)]:
        count = (
            "1 file that is no point cloud was"
            if len(others) == 1
            else f"{len(others)} files that are no point clouds were"
        )
        plan.warnings.append(f"{count} passed over: {listed(others)}")
    if unread := _unread_scans(excluded[:1], found, folder):
        plan.warnings.append(
            f"clouds in {output} are left out unless that folder is named too: {listed(unread)}"
        )
    return plan


def plan_folders(folders: Sequence[Path], output: Path, task: Task, metadata: Path | None = None) -> Plan:
    """Plan one cloud of each folder or video: ``plant.ply``, or ``NAME/plant.ply`` for several."""
    distinct = {os.path.realpath(folder): folder for folder in folders}
    inputs = [Input(folder, Path(folder.resolve().name)) for folder in distinct.values()]
    return _plan(
        inputs,
        ResultsFolder(output),
        task,
        metadata,
        lambda file, path: names_for_folder(
            file.removesuffix(path.suffix * path.is_file()), len(inputs) == 1
        ),
        {},
    )


def _plan(
    inputs: Sequence[Input],
    folder: ResultsFolder,
    task: Task,
    metadata: Path | None,
    namer: Namer | None,
    made: dict[str, Record],
    searched: Sequence[Path] = (),
) -> Plan:
    """Plan the jobs of these inputs, which were found in the `searched` files and folders.

    `namer` is None for a task that writes no clouds, and `made` is as `_earlier_outputs` returns it.
    """
    tables = [metadata] if metadata else []
    _refuse_to_replace(
        [*(item.path for item in inputs), *tables], [folder.path / name for name in RESERVED_NAMES]
    )
    state, stored = folder.state(), folder.records()
    obsolete = [record.file for record in stored if record.error and _is_gone(record)]
    earlier = [record for record in stored if record.file not in obsolete]
    digests = Digests(task.digest)
    if namer:
        jobs = writing_jobs(inputs, folder, earlier, digests, namer, tables, RESERVED_NAMES)
    else:
        copies = find_copies(_possible_copies(inputs, earlier, task, made), earlier, folder, digests)
        jobs = reading_jobs(inputs, folder, earlier, digests, copies)

    replaced = {job.replaces for job in jobs}
    missing = _missing([record for record in earlier if record.file not in replaced], searched)
    removed = [one.file for one in missing if not (one.output and (folder.path / one.output).exists())]
    earlier = [record for record in earlier if record.file not in removed]

    joined, warnings = join_metadata(metadata, jobs, earlier, folder, getattr(task, "grid", None) is not None)
    warnings += _tell_of_missing([record.file for record in missing], removed, folder)
    if Role.LEAF not in map(role_of, task.class_names().values()):
        warnings.append("no class is named 'leaf', so no leaves are measured")
    run = _describe(task, metadata)
    records = {record.file: record for record in earlier}
    if isinstance(task, CloudTask):
        jobs = [replace(job, settings=settings_in(joined[job.file].of_file, job.file)) for job in jobs]
        if scaled := [job.file for job in jobs if "scale" in job.settings]:
            warnings.append(f"the metadata's column 'scale' multiplies the coordinates of {listed(scaled)}")
    if not task.writes:
        makers = (_maker(job, records, made) for job in jobs)
        jobs = [
            like_its_scan(job, one, run["settings"]) if one else job
            for job, one in zip(jobs, makers, strict=True)
        ]
    jobs = with_gis_stems(jobs, earlier)
    verdicts = sort_out(jobs, records, folder, run, digests)
    jobs = [replace(job, earlier=verdict.labels) for job, verdict in zip(jobs, verdicts, strict=True)]
    finished, corrections = {}, {}
    for job, verdict in zip(jobs, verdicts, strict=True):
        if not (verdict.finished or verdict.corrected):
            continue
        # Its output keeps its format, but follows a scan that was renamed.
        record = replace(records[str(job.replaces)], output=job.supersedes or job.output)
        if verdict.finished:
            finished[job.file] = replace(record, file=job.file)
        if verdict.corrected:
            corrections[job.file] = correction_job(job, record, folder, not run["settings"].get("up"))
            warnings += check_correction(corrections[job.file], record, run, task)
    pending = (corrections.get(job.file, job) for job in jobs if job.file not in finished)
    refuse_another_unit(
        [record for record in earlier if record.file not in replaced], _new_units(pending, records, task)
    )
    return Plan(
        folder,
        task,
        jobs,
        run,
        metadata={file: values.of_file for file, values in joined.items()},
        plant_metadata={file: values.of_plants for file, values in joined.items()},
        metadata_from={file: values.table for file, values in joined.items()},
        obsolete=obsolete + removed,
        warnings=warnings,
        finished=finished,
        corrections=corrections,
        state=state,
    )


def _possible_copies(
    inputs: Sequence[Input], earlier: Sequence[Record], task: Task, made: dict[str, Record]
) -> list[Path]:
    """The inputs that no folder knows, unless their labels are in other fields than a model writes."""
    if (
        not isinstance(task, Traits)
        or task.layout
        or task.label_field not in (None, "plant_organ", "wood_class")
    ):
        return []
    known = made.keys() | {os.path.realpath(record.source) for record in earlier}
    return [item.path for item in inputs if os.path.realpath(item.path) not in known]


def _maker(job: Job, records: dict[str, Record], made: dict[str, Record]) -> Record | None:
    """The record of the labelled cloud that a job measures, in this folder or in the one that holds it."""
    return records[str(job.replaces)] if job.output else made.get(os.path.realpath(job.path))


def _new_units(
    jobs: Iterator[Job], records: dict[str, Record], task: Task
) -> Iterator[tuple[str, bool | None]]:
    """Whether each job will give metres, but for those that stay in the unit that they have."""
    for job in jobs:
        old, is_metric = records.get(job.replaces or ""), task.with_settings(job.settings).is_metric(job)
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


def _is_known_file(path: Path, table: Path | None) -> bool:
    """Whether a file that is no cloud is the user's table, or belongs to a results folder."""
    if table and identity(path) == identity(table):
        return True
    written = path.with_suffix("") if path.suffix.startswith(".bak") else path
    return any(ResultsFolder(above).has_written(written) for above in path.absolute().parents)


def _is_gone(record: Record) -> bool:
    """Whether the file that a record failed on is missing."""
    if record.origin and record.run["command"] == "traits":  # That was its output, which may be mended.
        return False
    source = Path(record.source)
    return not (source.exists() if record.run["command"] == "photos" else source.is_file())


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
