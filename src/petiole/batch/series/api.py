"""Tracking from Python."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from petiole.batch.api import Listener, PathLike
from petiole.batch.jobs import identity
from petiole.batch.joining import settings_in
from petiole.batch.metadata import read_metadata
from petiole.batch.options import CloudOptions, cloud_settings, load_model
from petiole.batch.series.design import Scan, entries_of, plan_design
from petiole.batch.series.running import plan_series, run_series
from petiole.batch.series.task import LABEL_FIELD, Track
from petiole.batch.tasks import Direction, Format
from petiole.core.classes import LEAF_ID, parse_classes
from petiole.core.cloud import Cloud, Unit
from petiole.core.errors import UsageError
from petiole.core.result import Segmentation
from petiole.io import as_cloud, read
from petiole.io.inputs import find_inputs
from petiole.models.registry import ModelLike
from petiole.tracking.corrections import fixed_ids, given_marks
from petiole.tracking.dates import When
from petiole.tracking.growth import Growth, Visit, doubts, tabulate_growth
from petiole.tracking.linking import Series, link_series, naming, track_ids
from petiole.tracking.places import find_stand, with_plant_ids
from petiole.tracking.schedule import Entry
from petiole.tracking.survey import survey, with_track_ids
from petiole.tracking.trays import lasting_plant_ids

Source = Segmentation | Cloud | np.ndarray | PathLike


@dataclass(frozen=True, eq=False)
class Tracked(Growth):
    """An experiment's tables, and its labelled `clouds` by series and time, with the field ``track_id``."""

    clouds: list[Cloud]


def track(
    scans: Iterable[Source] | PathLike,
    model: ModelLike | None = None,
    *,
    days: Sequence[When] | str | None = None,
    metadata: PathLike | None = None,
    group_by: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    units: Unit | None = None,
    up: Direction | None = None,
    label_field: str = LABEL_FIELD,
    instance_field: str = LEAF_ID,
    classes: Mapping[int, str] | str | None = None,
    format: Format | None = None,
    voxel: float | None = None,
    device: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
    **options: Unpack[CloudOptions],
) -> Tracked:
    """Follow each plant and leaf of an experiment from scan to scan, and measure their growth.

    Args:
        scans: Files or folders, whose plants and times come from `metadata` or from their names; or the
            segmentations, clouds or (N, 3) arrays of one plant or tray, in time order.
        model: Segments the scans that have no labels. The others are read as by `process_labelled`.
        days: When each scan of a series was made, as numbers of days or as dates.
        metadata: A table of your own, with a row per file, folder or plant, or per position of a tray.
        group_by: Its columns whose values make the groups of ``summary``.
        out: A results folder, to fill as ``petiole track`` does; the clouds are then there and not in the
            result. Without one, all is done in this process, and the first scan that fails raises its error.
        options: ``grid``, ``scale`` and the others of `process`, which also explains the other arguments.
    """
    settings = cloud_settings(**options)
    settings["grid"] = settings["grid"] and replace(settings["grid"], provisional=True)
    names = parse_classes(classes) if isinstance(classes, str) else classes
    settings |= {"label_field": label_field, "instance_field": instance_field, "classes": names}
    task = Track(
        load_model(model), units, up, format, voxel, device, model_is_default=model is None, **settings
    )
    given: list[Any] = [scans] if isinstance(scans, str | os.PathLike) else list(scans)
    paths = [Path(scan).expanduser() for scan in given if isinstance(scan, str | os.PathLike)]
    table = None if metadata is None else Path(metadata).expanduser()
    days = days.split(",") if isinstance(days, str) else days
    times = None if days is None else list(days)
    told = listener or Listener()
    are_files = bool(paths) and len(paths) == len(given)
    if not are_files and (out is not None or table):
        raise UsageError("out= and metadata= need scans that are files or folders")
    if out is not None:
        plan = plan_series(paths, Path(out).expanduser(), task, table, times, group_by)
        return Tracked(**vars(run_series(plan, jobs, scheduler, told)), clouds=[])

    task.check()
    if are_files:
        files = [
            item.path for item in find_inputs(paths) if not (table and identity(item.path) == identity(table))
        ]
        sources = [Path(os.path.normpath(path.absolute())) for path in files]
        rows = read_metadata(table, sources, task.grid is not None) if table else None
        design, given = plan_design(entries_of(sources, paths), sources, rows, times, group_by), [*files]
    else:
        entries = [Entry(f"scan {number}", in_order=True) for number in range(1, len(given) + 1)]
        design = plan_design(entries, [], None, times, group_by)
    tracked = [pair for series in design.series for pair in _track_series(series, given, task)]
    visits = [visit for visit, _ in tracked]
    for warning in doubts(visits):
        told.on_warning(warning)
    return Tracked(**vars(tabulate_growth(visits, design.group_by)), clouds=[cloud for _, cloud in tracked])


def _track_series(
    scans: Sequence[Scan], sources: Sequence[Source], task: Track
) -> Iterator[tuple[Visit, Cloud]]:
    plant = scans[0].slot.plant
    results = [_label(scan, sources[scan.row], task) for scan in scans]
    with naming(plant):
        numberings = lasting_plant_ids(list(map(find_stand, results)), task.grid)
    results = list(map(with_plant_ids, results, numberings))
    surveys = [survey(result, task.units) for result in results]
    [links] = link_series([Series(plant, surveys, [fixed_ids(given_marks(one.blades)) for one in surveys])])
    for scan, result, own in zip(scans, results, links, strict=True):
        tables = task.measure(result)
        visit = scan.visit(_file(sources[scan.row]), own, tables.plants.to_dicts(), tables.leaves.to_dicts())
        yield visit, task.cloud_of(with_track_ids(result, track_ids(own)))


def _label(scan: Scan, source: Source, task: Track) -> Segmentation:
    file = _file(source)
    with naming(file or f"scan {scan.slot.scan}"):
        if not isinstance(source, Segmentation):
            task = task.with_settings(settings_in(scan.values.of_file, str(file)))
            source = task.label(read(file, task.reading) if file else task.reading.apply(as_cloud(source)))
        return task.grid.number(source) if task.grid else source


def _file(source: Source) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None
