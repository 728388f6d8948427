"""Tracking. The scans are written with their corrections, and ``petiole track`` runs on those."""

import os
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

import petiole
from petiole.core.classes import PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError
from petiole.core.up import Up
from petiole.io import READABLE, bare_name, format_suffix
from petiole.io.fields import field_name
from petiole.workspace.errors import renaming
from petiole.workspace.experiment import Experiment, Outcome, TrackedLeaf, Visit, inputs_of, version_of
from petiole.workspace.labelling import load_labelling
from petiole.workspace.names import file_names
from petiole.workspace.scan import Scan
from petiole.workspace.standing import load_standing
from petiole.workspace.stored import read_json, write_json
from petiole.workspace.tasks.design import TITLE, write_design
from petiole.workspace.tasks.results import current_result, upright
from petiole.workspace.wording import in_words
from petiole.workspace.worker import Report

if TYPE_CHECKING:
    from petiole.tracking.growth import Growth

_LINKS = "growth.csv"


def track_scans(experiment: Experiment, scans: list[Scan], report: Report) -> None:
    """Fill the experiment's results folder. What is unchanged since the last time is not done again."""
    from petiole.batch.api import Listener

    warnings: list[str] = []
    folder, table = experiment.home / "scans", experiment.home / "design.csv"

    class Told(Listener):
        def on_progress(self, stage: str, done: int, total: int) -> None:
            report(stage, done / total if total else None)

        def on_warning(self, message: str) -> None:
            if not message.startswith(str(experiment.results / _LINKS)):  # `correct_link` edited that.
                warnings.append(in_words(message.replace(str(table), TITLE).replace(f"{folder}{os.sep}", "")))

    design, grids = experiment.design(), {scan.choices.grid for scan in scans}
    if len(grids) > 1:
        raise UsageError("the scans have different grids; give them one in the settings for all scans")
    # The command takes one direction. Scans that differ in theirs are stood upright first.
    ups = {load_labelling(scan)[0].up.vector for scan in scans}
    up = Up(ups.pop(), "given") if len(ups) == 1 else None
    # PLY holds the units, the scale and the names of classes, which not every format does.
    files = dict(zip(file_names(_as_ply(scan.name) for scan in scans), scans, strict=True))
    inputs, renamed = inputs_of(design, scans), {scan.name: file for file, scan in files.items()}
    versions = {file: version_of(scan) for file, scan in files.items()}
    _write_scans(experiment, files, versions, up is None, report)
    report("Linking leaves", None)
    with renaming(table, TITLE), renaming(folder):
        growth = petiole.track(
            folder,
            metadata=write_design(design, table, lambda cell: renamed.get(cell) or _as_ply(cell)),
            group_by=design.group_by,
            out=experiment.results,
            up=up.vector if up else "z",
            grid=grids.pop(),
            jobs=1,
            listener=Told(),
        )
    for spent in experiment.results.glob("*.bak*"):
        spent.unlink()
    figures = [*experiment.results.glob("*.png"), *sorted(experiment.results.glob("figures/*.svg"))]
    names = [path.relative_to(experiment.results).as_posix() for path in figures]
    tracked = dict.fromkeys(growth.plants["file"])
    visits = [_visit(experiment, growth, files[file], file, versions[file]) for file in tracked]
    experiment.save_outcome(Outcome(inputs=inputs, visits=visits, figures=names, warnings=warnings))


def correct_link(
    experiment: Experiment, file: str, leaf: TrackedLeaf, track: int | None, report: Report
) -> None:
    """Give a leaf of a scan a track, or a new one, as a user would in ``growth.csv``.

    Another leaf of the plant that has that track in this scan gets this leaf's in exchange.
    """
    import polars as pl

    path = experiment.results / _LINKS
    table = pl.read_csv(path, infer_schema=False)
    tracks = pl.col("track_id").cast(pl.Int64)
    in_plant = pl.col("file").is_in([file, f"'{file}"]) & (pl.col("plant_id") == str(leaf.plant_id))
    track = track or table.select(tracks.max()).item() + 1
    edited = (
        pl.when(in_plant).then(tracks.replace({leaf.track_id: track, track: leaf.track_id})).otherwise(tracks)
    )
    table.with_columns(track_id=edited).write_csv(path)


def _as_ply(name: str) -> str:
    path = PurePosixPath(name)
    return f"{name.removesuffix(path.name)}{bare_name(path)}.ply" if format_suffix(path) in READABLE else name


def _write_scans(
    experiment: Experiment, files: dict[str, Scan], versions: dict[str, str], turned: bool, report: Report
) -> None:
    folder, index = experiment.home / "scans", experiment.home / "written.json"
    written = read_json(index)["files"] if index.exists() else {}
    ids = {scan.id for scan in files.values()}
    for file in written.keys() - files.keys():
        (folder / file).unlink(missing_ok=True)
        if written.pop(file)[0] not in ids:  # One that was only renamed keeps its links.
            _forget(experiment, file)
    for done, (file, scan) in enumerate(files.items()):
        if written.get(file) == [scan.id, versions[file], turned] and (folder / file).exists():
            continue
        report(f"Preparing {scan.name}", done / len(files))
        write_json(index, {"files": written | {file: [scan.id]}})  # A cancel must leave no stray file.
        petiole.write(_as_tracked(scan, turned), folder / file)
        written[file] = [scan.id, versions[file], turned]
    write_json(index, {"files": written})


def _as_tracked(scan: Scan, turned: bool) -> Cloud:
    """A scan's corrected cloud. Tracking numbers the plants of a tray, since other days may settle them."""
    result = current_result(scan, numbered=False)
    cloud = result.to_cloud()
    if load_labelling(scan)[0].repeatable:  # Any track_id that the file has numbers other leaves.
        stale = field_name(cloud, "track_id")
        cloud = replace(cloud, fields={name: own for name, own in cloud.fields.items() if name != stale})
    return upright(cloud, result.up) if turned else cloud


def _forget(experiment: Experiment, file: str) -> None:
    """A results folder keeps the rows of a scan that is left out, but this one was removed."""
    from petiole.batch.folder import ResultsFolder

    folder = ResultsFolder(experiment.results)
    if record := folder.record(file):
        folder.forget(file)
        (folder.path / str(record.output)).unlink(missing_ok=True)


def _visit(experiment: Experiment, growth: "Growth", scan: Scan, file: str, version: str) -> Visit:
    from petiole.batch.folder import ResultsFolder

    record = ResultsFolder(experiment.results).record(file)
    assert record and record.output
    lasting = petiole.read(experiment.results / record.output).fields[PLANT_ID]
    shown = load_standing(scan)
    numbers, first = np.unique(shown.state.plants[shown.drawn], return_index=True)
    when = growth.plants.filter(file=file).row(0, named=True)
    leaves = growth.leaves.filter(file=file).select(list(TrackedLeaf.model_fields))
    return Visit(
        scan=scan.id,
        file=file,
        version=version,
        series=when["plant"],
        place=when["scan"],
        day=when["day"],
        plants=dict(zip(numbers.tolist(), lasting[shown.drawn[first]].tolist(), strict=True)),
        leaves=[TrackedLeaf(**row) for row in leaves.to_dicts()],
    )
