"""What is left to do of each job: nothing, measuring a correction, or all of it."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import Job
from petiole.batch.matching import Digests
from petiole.batch.records import Record, as_stored
from petiole.core.classes import LEAF_ID
from petiole.runtime.store import digest
from petiole.runtime.workers import threads

_IMMATERIAL = {"device", "metadata", "model_is_default"}  # They change neither labels nor measurements.
_MEASURING = {"units", "scale", "circle", "circle_diameter", "crop", "mean_of", "grid", "inventory", "gis"}


def sort_out(
    jobs: Sequence[Job],
    earlier: Sequence[Record],
    folder: ResultsFolder,
    run: dict[str, Any],
    digests: Digests,
) -> tuple[dict[str, Record], set[str]]:
    """The records that jobs would only make again, by name; and the names of jobs with a corrected output.

    Files are compared by content. A correction that is measured already is among both.
    """
    records = {record.file: record for record in earlier}

    def judge(job: Job) -> tuple[bool, bool]:
        record = records.get(job.replaces or "")
        if not record:
            return False, False
        is_finished, is_corrected = compare(job, record)
        in_place = (
            name.rpartition("_")[0] == job.gis_stem and (folder.path / name).exists()
            for name in record.gis_files
        )
        return is_finished and all(in_place), is_corrected

    def compare(job: Job, record: Record) -> tuple[bool, bool]:
        wanted = run | {"settings": run["settings"] | job.settings}
        if job.writes:
            return _judge_output(job, record, folder, wanted, digests)
        if record.output_sha256:  # Its output need not be measured again unless it, or the question, differs.
            as_written = not record.error and not job.is_copy and digests(job.path) == record.output_sha256
            return as_written and _asks_nothing_new(wanted, record), False
        same_names = all(record.names.get(field) == names for field, names in job.names.items())
        same_input = not record.error and digests(job.path) == record.sha256
        return same_names and same_input and _recipe(record.own_run) == _recipe(wanted), False

    with ThreadPoolExecutor(threads()) as pool:
        verdicts = list(zip(jobs, pool.map(judge, jobs), strict=True))
    finished = {
        job.file: replace(records[str(job.replaces)], file=job.file, output=job.supersedes or job.output)
        for job, (is_finished, _) in verdicts
        if is_finished
    }
    return finished, {job.file for job, (_, is_corrected) in verdicts if is_corrected}


def _judge_output(
    job: Job, record: Record, folder: ResultsFolder, wanted: dict[str, Any], digests: Digests
) -> tuple[bool, bool]:
    """Whether a job that writes a cloud is finished, and whether that cloud was corrected."""
    if not record.written_sha256 or digests(job.path) != record.scan_sha256:
        return False, False
    places = (folder.path / str(name) for name in (record.output, job.output))  # The user may rename both.
    output = next(filter(Path.is_file, places), None)
    content = output and Digests(digest)(output)
    if not output or not content:
        return False, False
    if content == record.written_sha256 or folder.has_written_content(output, content):
        same_recipe = not job.supersedes and _recipe(record.maker) == _recipe(wanted)
        return same_recipe and content == record.output_sha256 and not record.error, False
    measured = content == record.sha256 and not record.error
    measuring = _MEASURING | ({"up"} if wanted["settings"].get("up") else set())
    measured_alike = not unlike_settings(record.own_run, wanted, measuring)
    return measured and measured_alike and record.run["petiole_version"] == wanted["petiole_version"], True


def _asks_nothing_new(wanted: dict[str, Any], record: Record) -> bool:
    """Whether measuring a record's output would only repeat what was done when it was written."""
    had = record.own_run["settings"] | {"instance_field": LEAF_ID, "up": record.frame.get("up")}
    names = {name for name, value in wanted["settings"].items() if value} - _IMMATERIAL
    same_version = wanted["petiole_version"] == record.run["petiole_version"]
    return same_version and _settings(wanted, names) == _settings({"settings": had}, names)


def _recipe(run: dict[str, Any]) -> object:
    """All of a run that decides its results."""
    model = {key: value for key, value in (run.get("model") or {}).items() if key != "path"}
    settings = _settings(run, run["settings"].keys() - _IMMATERIAL)
    return run["petiole_version"], run["command"], as_stored(model), settings


def unlike_settings(one: dict[str, Any], other: dict[str, Any], names: Collection[str]) -> list[str]:
    """Those of these settings in which two runs differ."""
    return sorted(name for name in names if _settings(one, [name]) != _settings(other, [name]))


def _settings(run: dict[str, Any], names: Collection[str]) -> object:
    """Those of these settings that were given."""
    return as_stored({name: value for name, value in run["settings"].items() if name in names and value})
