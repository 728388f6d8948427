"""The files that can be downloaded. They are those that ``petiole segment`` writes."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal
from zipfile import ZIP_DEFLATED, ZipFile

import petiole
from petiole.core.errors import PetioleError, explain
from petiole.io import bare_name, output_suffix
from petiole.runtime.workers.base import attempt
from petiole.workspace.experiment import Experiment
from petiole.workspace.history import History
from petiole.workspace.labelling import has_labelling, load_labelling
from petiole.workspace.names import file_names, portable
from petiole.workspace.scan import Scan
from petiole.workspace.status import load_failure, load_measured
from petiole.workspace.stored import Facts
from petiole.workspace.tasks.design import with_design
from petiole.workspace.tasks.results import current_result, measure_scan
from petiole.workspace.wording import in_words
from petiole.workspace.worker import Report, silent

if TYPE_CHECKING:
    from petiole.batch import Record

Format = Literal["ply", "las", "laz", "txt"]
What = Literal["cloud", "plants.csv", "leaves.csv", "report.html", "results.zip"]
Made = tuple[Path, list[str]]  # A file, and warnings.


def write_cloud(scan: Scan, format: Format | None, folder: Path, report: Report) -> Made:
    name = portable(_output_name(scan, format))
    path = folder / f"{name.stem}_segmented{name.suffix}"
    report("Writing", None)
    petiole.write(current_result(scan).to_cloud(), path)
    return path, []


def write_results(
    what: What, scans: list[Scan], format: Format | None, experiment: Experiment, folder: Path, report: Report
) -> Made:
    """Fill an empty folder with the tables and the report, and with an archive of those and any clouds."""
    from petiole.batch import Record
    from petiole.batch.folder import ResultsFolder
    from petiole.batch.summary import RESERVED_NAMES, write_summary

    def add(scan: Scan, output: str) -> Record:
        record = _record(scan)
        if what != "results.zip":
            return record
        cloud, _ = write_cloud(scan, format, folder, silent)
        archive.write(cloud, output)
        cloud.unlink()
        return replace(record, output=output)

    records: list[Record] = []
    outputs = file_names((_output_name(scan, format) for scan in scans), RESERVED_NAMES)
    failed_run: Facts = {"petiole_version": petiole.__version__, "started": datetime.now(UTC).isoformat()}
    failed_run |= {"command": "segment", "model": None, "settings": {}}
    with ZipFile(folder / "results.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for scan, output in zip(scans, outputs, strict=True):
            report(scan.name, len(records) / len(scans))
            record = attempt(partial(add, scan, output))
            if isinstance(record, Exception):
                reason = explain(record, Path(scan.name)).replace(str(scan.home.parents[1]), "workspace")
                record = Record(scan.name, scan.name, None, run=failed_run, error=in_words(reason))
            records.append(record)
        runs = [record.run for record in records if not record.error]
        latest = max(runs, key=itemgetter("started"), default=failed_run)
        records, group_by, warnings = with_design(records, scans, experiment, folder)
        write_summary(ResultsFolder(folder), records, latest | ({"group_by": group_by} if group_by else {}))
        for name in RESERVED_NAMES:
            if (folder / name).exists():
                archive.write(folder / name, name)
    return folder / what, warnings


def pack_results(results: Path, folder: Path, report: Report) -> Made:
    """Write a ZIP file of all that a user sees in a results folder."""
    with ZipFile(folder / "experiment.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(results.rglob("*")):
            if path.is_file() and ".petiole" not in path.relative_to(results).parts:
                archive.write(path, path.relative_to(results))
    return folder / "experiment.zip", []


def _output_name(scan: Scan, format: Format | None) -> str:
    path = PurePosixPath(scan.name)
    return str(path.parent / bare_name(path)) + (f".{format}" if format else output_suffix(path))


def _record(scan: Scan) -> "Record":
    from petiole.batch import Record
    from petiole.report.samples import Sample

    if not has_labelling(scan) and (reason := load_failure(scan)):
        raise PetioleError(reason)
    while not ((traits := load_measured(scan, "traits")) and (picture := load_measured(scan, "picture"))):
        measure_scan(scan, silent)
    labelling, _ = load_labelling(scan)
    settings = (
        labelling.run["settings"] | scan.choices.of_measuring | {"corrections": len(History(scan).done)}
    )
    return Record(
        scan.name,
        scan.name,
        None,
        run=labelling.run | {"settings": settings},
        sha256=labelling.sha256,
        samples=[Sample(**sample) for sample in picture["samples"]],
        classes=picture["classes"],
    ).with_tables(traits["tables"])
