"""Which jobs an earlier run has done: on the same content, with the same version, model and settings."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import Job, digest_if_readable
from petiole.batch.records import Record
from petiole.batch.tasks import Task
from petiole.runtime.store import digest
from petiole.runtime.workers import threads

_IMMATERIAL = {"device", "metadata"}  # They change neither labels nor measurements.


def find_finished(
    jobs: Sequence[Job], earlier: Sequence[Record], folder: ResultsFolder, task: Task, run: dict[str, Any]
) -> dict[str, Record]:
    """The records that these jobs would only make again, by name. Files are compared by content."""
    recipe, done = _recipe(run), {record.file: record for record in earlier if not record.error}

    def is_finished(job: Job) -> bool:
        record = done.get(job.file)
        if not record or (job.replaces, job.output) != (record.file, record.output):
            return False
        maker, source, output = record.run, record.sha256, record.output_sha256
        if task.writes and record.origin:  # The output was measured again. Only a correction's rows stay.
            if record.sha256 == record.origin.get("output_sha256"):
                return False
            maker, source, output = record.origin["run"], record.origin["sha256"], record.sha256
        if _recipe(maker) != recipe:
            return False
        if task.writes:
            as_left = bool(output) and output == digest_if_readable(digest, folder.path / str(job.output))
        else:
            as_left = all(record.names.get(field) == names for field, names in job.names.items())
        return as_left and digest_if_readable(task.digest, job.path) == source

    with ThreadPoolExecutor(threads()) as pool:
        verdicts = list(pool.map(is_finished, jobs))
    return {job.file: done[job.file] for job, verdict in zip(jobs, verdicts, strict=True) if verdict}


def _recipe(run: dict[str, Any]) -> object:
    """All of a run that decides its results, as it reads after being stored."""
    model = {key: value for key, value in (run.get("model") or {}).items() if key != "path"}
    settings = {key: value for key, value in run.get("settings", {}).items() if key not in _IMMATERIAL}
    return json.loads(json.dumps([run.get("petiole_version"), run.get("command"), model, settings]))
