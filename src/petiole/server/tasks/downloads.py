"""The files that can be downloaded. They are those that ``petiole segment`` writes."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal
from zipfile import ZIP_DEFLATED, ZipFile

import petiole
from petiole.io import bare_name, output_suffix
from petiole.server.history import History
from petiole.server.labelling import load_labelling
from petiole.server.names import portable, unused
from petiole.server.scan import Scan
from petiole.server.tasks.results import current_result, measure_scan, open_scan
from petiole.server.traits import load_measured
from petiole.server.worker import Report

if TYPE_CHECKING:
    from petiole.batch import Record

Format = Literal["ply", "las", "laz", "txt"]
What = Literal["cloud", "plants.csv", "leaves.csv", "report.html", "results.zip"]


def make_download(what: What, scans: list[Scan], format: Format | None, folder: Path, report: Report) -> Path:
    """Write one file in an empty folder. A cloud is that of the first scan."""
    if what == "cloud":
        path = portable(_output_name(scans[0], format))
        return _write_cloud(scans[0], folder / f"{path.stem}_segmented{path.suffix}", report)

    from petiole.batch.folder import ResultsFolder
    from petiole.batch.summary import RESERVED_NAMES, write_summary

    records, taken = [], set(RESERVED_NAMES)
    with ZipFile(folder / "results.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for done, scan in enumerate(scans):
            report(scan.name, done / len(scans))
            records.append(_record(scan))
            if what == "results.zip":
                name = unused(
                    str(portable(_output_name(scan, format))), lambda name: name.casefold() in taken
                )
                taken.add(name.casefold())
                written = _write_cloud(scan, folder / f"cloud{Path(name).suffix}", _silent)
                archive.write(written, name)
                written.unlink()
                records[-1] = replace(records[-1], output=name)
        latest = max((record.run for record in records), key=lambda run: run["started"])
        write_summary(ResultsFolder(folder), records, latest)
        for name in RESERVED_NAMES:
            if (folder / name).exists():
                archive.write(folder / name, name)
    return folder / what


def _output_name(scan: Scan, format: Format | None) -> str:
    path = PurePosixPath(scan.name)
    return str(path.parent / bare_name(path)) + (f".{format}" if format else output_suffix(path))


def _write_cloud(scan: Scan, path: Path, report: Report) -> Path:
    result, _ = current_result(scan, open_scan(scan, report))
    report("Writing", 0.5)
    petiole.write(replace(result.to_cloud(), unit=scan.units or result.cloud.unit), path)
    return path


def _record(scan: Scan) -> "Record":
    from petiole.batch import Record
    from petiole.report.samples import Sample

    while not ((traits := load_measured(scan, "traits")) and (picture := load_measured(scan, "picture"))):
        measure_scan(scan, _silent)
    labelling, _ = load_labelling(scan)
    settings = labelling.run["settings"] | {"units": scan.units, "corrections": len(History(scan).done)}
    return Record(
        scan.name,
        scan.name,
        None,
        run=labelling.run | {"settings": settings},
        sha256=labelling.sha256,
        samples=[Sample(**sample) for sample in picture["samples"]],
        classes=picture["classes"],
    ).with_tables(traits["tables"])


def _silent(stage: str, share: float | None) -> None:
    """The stages of one scan among many are not worth a report."""
