"""Putting results into the folder. The record goes last, so a job is finished only if all else is there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from uuid import uuid4

from petiole.batch.jobs import Job
from petiole.batch.planning import Plan
from petiole.batch.records import Record
from petiole.core.errors import FileError, explain
from petiole.runtime.store import digest


@dataclass(frozen=True)
class Keeper:
    """Acts for a run that holds the folder."""

    plan: Plan
    on_done: Callable[[Job, Record], None]
    warn: Callable[[str], None]

    def follow_renamed_scans(self) -> None:
        """Give each earlier record the name of its job, and move its output along."""
        folder = self.plan.folder
        waiting = []
        for job in self.plan.jobs:
            record = folder.record(job.replaces) if job.replaces else None
            output = job.supersedes or job.output
            if record and (record.file, record.output) != (job.file, record.output and output):
                waiting.append((record, job.file, record.output and output))
        wanted = {name for _, file, output in waiting for name in (file, output) if name}
        for index, (record, file, output) in enumerate(waiting):
            if {record.file, record.output} & wanted:  # Names were swapped or shifted, so it steps aside.
                aside = uuid4().hex + PurePosixPath(record.output or "").suffix
                waiting[index] = folder.rename(record, aside, record.output and aside), file, output
        for record, file, output in waiting:
            folder.rename(record, file, output)

    def receive(self, job: Job, staged: Path | None, outcome: Record | Exception) -> None:
        """Keep the outcome of a job, whose output is at `staged` if it wrote one."""
        folder = self.plan.folder
        try:
            record = self._place_output(job, staged, outcome) if isinstance(outcome, Record) else outcome
        except FileError as error:
            record = error
        if isinstance(record, Exception):
            record = self._failure(job, staged, record)
        if not record.output_sha256 and (old := folder.record(job.file)):
            record = _beside_earlier_output(record, old)
        self.keep(job, replace(record, run=self.plan.run, settings=job.settings))

    def keep(self, job: Job, record: Record) -> None:
        """Keep a record as one of this run, unless its rows were made by another kind of job."""
        if job.writes == bool(record.output_sha256):
            record = replace(record, run=self.plan.run, settings=job.settings)
        record = self._with_metadata(replace(record, source=job.source))
        self.plan.folder.keep(record)
        for warning in record.warnings:
            self.warn(f"{job.file}: {warning}")
        self.on_done(job, record)

    def all_records(self) -> list[Record]:
        """The folder's records, after those of earlier runs have taken this run's metadata."""
        records = []
        for stored in self.plan.folder.records():
            records.append(self._with_metadata(stored))
            if records[-1] != stored:
                self.plan.folder.keep(records[-1])
        return records

    def _place_output(self, job: Job, staged: Path | None, record: Record) -> Record:
        folder, output = self.plan.folder, str(job.output)
        self._place_gis_files(record)
        if staged and record.output_sha256:
            if warning := folder.adopt(staged, output, record.output_sha256):
                self.warn(warning)
            if job.supersedes and (left := folder.path / job.supersedes).is_file():
                self.warn(f"{left} is kept, but the tables and the report now describe {output}")
        elif job.is_copy and not record.error:
            if kept := folder.take_correction(job.path, output):
                self.warn(
                    f"{job.path} is a correction of {output} and takes its place; that is kept as {kept}"
                )
            return replace(record, sha256=digest(folder.path / output))
        return record

    def _place_gis_files(self, record: Record) -> None:
        """Adopt a record's new rasters and layers, and remove those that it had under an earlier name."""
        folder = self.plan.folder
        for name, sha256 in record.gis_files.items():
            if warning := folder.adopt(folder.staging / name, name, sha256):
                self.warn(warning)
        old = folder.record(record.file) if record.gis_files else None
        for name, sha256 in old.gis_files.items() if old else ():
            path = folder.path / name
            if name not in record.gis_files and path.is_file() and digest(path) == sha256:
                path.unlink()

    def _failure(self, job: Job, staged: Path | None, error: Exception) -> Record:
        reason = explain(error, job.path.absolute())
        if staged and job.output:
            staged.unlink(missing_ok=True)
            reason = reason.replace(str(staged), str(self.plan.folder.path / job.output))
        return Record(job.file, job.source, job.supersedes or job.output, error=reason)

    def _with_metadata(self, record: Record) -> Record:
        values = self.plan.metadata.get(record.file)
        if values is None:
            return record
        record = replace(record, metadata=values.of_file, plant_metadata=values.of_plants)
        return replace(record, metadata_from=values.table)


def _beside_earlier_output(record: Record, old: Record) -> Record:
    """A record that wrote no cloud. Its earlier output stands, and so does what is known of that."""
    made = {"run": old.own_run, "sha256": old.sha256, "output_sha256": old.output_sha256}
    origin = made if old.output_sha256 else old.origin
    return replace(
        record,
        names={**old.names, **record.names},
        origin=origin,
        frame=record.frame or old.frame,
        given_labels=old.given_labels if origin else record.given_labels,
    )
