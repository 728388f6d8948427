"""What is left to do of each job: nothing, measuring its earlier or its corrected labels, or all of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from petiole.batch.earlier import EarlierLabels
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import Job
from petiole.batch.matching import Digests
from petiole.batch.records import Record, as_stored, with_own_settings
from petiole.core.classes import LEAF_ID
from petiole.runtime.store import digest
from petiole.runtime.threads import in_threads

_IMMATERIAL = {"device", "metadata", "model_is_default"}  # They change neither labels nor measurements.
MEASURING = {"units", "scale", "circle", "circle_diameter", "crop", "mean_of", "grid", "inventory", "gis"}


@dataclass(frozen=True)
class Verdict:
    """What an earlier run has done of a job. Files are compared by content.

    Attributes:
        finished: The job would only make its record again.
        corrected: The user has edited its output. If that is measured already, the job is finished too.
        labels: Those of its output, if the model would give the same again.
    """

    finished: bool = False
    corrected: bool = False
    labels: EarlierLabels | None = None


def sort_out(
    jobs: Sequence[Job],
    records: dict[str, Record],
    folder: ResultsFolder,
    run: dict[str, Any],
    digests: Digests,
) -> list[Verdict]:
    """The verdict on each job, given the folder's earlier records by name."""

    def judge(job: Job) -> Verdict:
        record = records.get(job.replaces or "")
        if not record:
            return Verdict()
        wanted = with_own_settings(run, job.settings)
        if job.writes:
            verdict = _judge_output(job, record, folder, wanted, digests)
        else:
            verdict = Verdict(finished=_is_measured(job, record, wanted, digests))
        in_place = (
            name.rpartition("_")[0] == job.gis_stem and (folder.path / name).exists()
            for name in record.gis_files
        )
        return replace(verdict, finished=verdict.finished and all(in_place))

    return list(in_threads(judge, jobs))


def _is_measured(job: Job, record: Record, wanted: dict[str, Any], digests: Digests) -> bool:
    """Whether a job that writes no cloud is finished."""
    if record.output_sha256:  # Its output need not be measured again unless it, or the question, differs.
        as_written = not record.error and not job.is_copy and digests(job.path) == record.output_sha256
        return as_written and _asks_nothing_new(wanted, record)
    same_names = all(record.names.get(field) == names for field, names in job.names.items())
    same_input = not record.error and digests(job.path) == record.sha256
    return same_names and same_input and _recipe(record.own_run) == _recipe(wanted)


def _judge_output(
    job: Job, record: Record, folder: ResultsFolder, wanted: dict[str, Any], digests: Digests
) -> Verdict:
    if not record.written_sha256 or digests(job.path) != record.scan_sha256:
        return Verdict()
    places = (folder.path / str(name) for name in (record.output, job.output))  # The user may rename both.
    output = next(filter(Path.is_file, places), None)
    content = output and Digests(digest)(output)
    if not output or not content:
        return Verdict()
    if content == record.written_sha256 or folder.has_written_content(output, content):
        if content != record.output_sha256 or record.error:
            return Verdict()
        is_finished = not job.supersedes and _recipe(record.maker) == _recipe(wanted)
        path = folder.path / str(job.supersedes or job.output)  # It follows a scan that was renamed.
        labels = EarlierLabels.of(record, path) if _labels_hold(record, wanted) else None
        return Verdict(is_finished, labels=labels)
    measured = content == record.sha256 and not record.error
    measuring = MEASURING | ({"up"} if wanted["settings"].get("up") else set())
    measured_alike = not unlike_settings(record.own_run, wanted, measuring)
    same_version = record.run["petiole_version"] == wanted["petiole_version"]
    return Verdict(finished=measured and measured_alike and same_version, corrected=True)


def _labels_hold(record: Record, wanted: dict[str, Any]) -> bool:
    """Whether a record's output holds all that the model would say in the wanted run."""
    settings = record.maker["settings"]
    ignored = MEASURING - {"crop"} | {"format"}
    if settings.get("grid"):  # It may have joined plants.
        ignored -= {"grid"}
    if settings.get("voxel"):  # It is a true length.
        ignored -= {"scale"}
    is_whole = not record.given_labels and settings.get("format") != "plantcloudfit"
    return is_whole and _recipe(record.maker, ignored) == _recipe(wanted, ignored)


def _asks_nothing_new(wanted: dict[str, Any], record: Record) -> bool:
    """Whether measuring a record's output would only repeat what was done when it was written."""
    had = record.own_run["settings"] | {"instance_field": LEAF_ID, "up": record.frame.get("up")}
    names = {name for name, value in wanted["settings"].items() if value} - _IMMATERIAL
    same_version = wanted["petiole_version"] == record.run["petiole_version"]
    return same_version and _settings(wanted, names) == _settings({"settings": had}, names)


def _recipe(run: dict[str, Any], ignored: Collection[str] = ()) -> object:
    """All of a run that decides its results."""
    model = {key: value for key, value in (run.get("model") or {}).items() if key != "path"}
    settings = _settings(run, run["settings"].keys() - _IMMATERIAL - set(ignored))
    return run["petiole_version"], run["command"], as_stored(model), settings


def unlike_settings(one: dict[str, Any], other: dict[str, Any], names: Collection[str]) -> list[str]:
    """Those of these settings in which two runs differ."""
    return sorted(name for name in names if _settings(one, [name]) != _settings(other, [name]))


def _settings(run: dict[str, Any], names: Collection[str]) -> object:
    """Those of these settings that were given."""
    return as_stored({name: value for name, value in run["settings"].items() if name in names and value})
