"""The files that can be downloaded. They are those that ``petiole segment`` writes."""

from dataclasses import replace
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal
from zipfile import ZIP_DEFLATED, ZipFile

import petiole
from petiole.core.errors import PetioleError
from petiole.io import bare_name, output_suffix
from petiole.server.history import History
from petiole.server.labelling import has_labelling, load_labelling
from petiole.server.names import portable, unused
from petiole.server.scan import Scan
from petiole.server.status import load_failure
from petiole.server.stored import Facts
from petiole.server.tasks.results import current_result, measure_scan, open_scan
from petiole.server.traits import load_measured, measuring_settings
from petiole.server.worker import Report, silent

if TYPE_CHECKING:
    from petiole.batch import Record

Format = Literal["ply", "las", "laz", "txt"]
What = Literal["cloud", "plants.csv", "leaves.csv", "report.html", "results.zip"]


def make_download(what: What, scans: list[Scan], format: Format | None, folder: Path, report: Report) -> Path:
    """Write one file in an empty folder. A cloud is that of the first scan."""
    if what == "cloud":
        path = portable(_output_name(scans[0], format))
        return _write_cloud(scans[0], folder / f"{path.stem}_segmented{path.suffix}", report)

    from petiole.batch import Record
    from petiole.batch.folder import ResultsFolder
    from petiole.batch.summary import RESERVED_NAMES, write_summary

    records, taken = [], set(RESERVED_NAMES)
    failed_run: Facts = {"petiole_version": petiole.__version__, "started": datetime.now(UTC).isoformat()}
    failed_run |= {"command": "segment", "model": None, "settings": {}}
    with ZipFile(folder / "results.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for done, scan in enumerate(scans):
            report(scan.name, done / len(scans))
            try:
                record = _record(scan)
                if what == "results.zip":
                    name = str(portable(_output_name(scan, format)))
                    name = unused(name, lambda name: name.casefold() in taken)
                    taken.add(name.casefold())
                    written = _write_cloud(scan, folder / f"cloud{Path(name).suffix}", silent)
                    archive.write(written, name)
                    written.unlink()
                    record = replace(record, output=name)
            except PetioleError as error:
                reason = (
                    str(error).removeprefix(f"{scan.name}: ").replace(str(scan.home.parents[1]), "workspace")
                )
                record = Record(scan.name, scan.name, None, run=failed_run, error=reason)
            records.append(record)
        latest = max(
            (one.run for one in records if not one.error), key=itemgetter("started"), default=failed_run
        )
        write_summary(ResultsFolder(folder), records, latest)
        for name in RESERVED_NAMES:
            if (folder / name).exists():
                archive.write(folder / name, name)
    return folder / what


def pack_results(results: Path, folder: Path, report: Report) -> Path:
    """Write a ZIP file of all that a user sees in a results folder."""
    with ZipFile(folder / "experiment.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(results.rglob("*")):
            if path.is_file() and ".petiole" not in path.relative_to(results).parts:
                archive.write(path, path.relative_to(results))
    return folder / "experiment.zip"


def _output_name(scan: Scan, format: Format | None) -> str:
    path = PurePosixPath(scan.name)
    return str(path.parent / bare_name(path)) + (f".{format}" if format else output_suffix(path))


def _write_cloud(scan: Scan, path: Path, report: Report) -> Path:
    result, _ = current_result(scan, open_scan(scan, report))
    report("Writing", 0.5)
    petiole.write(replace(result.to_cloud(), unit=scan.choices.units or result.cloud.unit), path)
    return path


def _record(scan: Scan) -> "Record":
    from petiole.batch import Record
    from petiole.report.samples import Sample

    if not has_labelling(scan) and (reason := load_failure(scan)):
        raise PetioleError(reason)
    while not ((traits := load_measured(scan, "traits")) and (picture := load_measured(scan, "picture"))):
        measure_scan(scan, silent)
    labelling, _ = load_labelling(scan)
    settings = labelling.run["settings"] | measuring_settings(scan) | {"corrections": len(History(scan).done)}
    return Record(
        scan.name,
        scan.name,
        None,
        run=labelling.run | {"settings": settings},
        sha256=labelling.sha256,
        samples=[Sample(**sample) for sample in picture["samples"]],
        classes=picture["classes"],
    ).with_tables(traits["tables"])
