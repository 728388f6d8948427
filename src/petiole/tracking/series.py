"""Tracking from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from petiole.core.cloud import Cloud, Unit
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.io import as_cloud
from petiole.models.registry import ModelLike, find_model
from petiole.tracking.growth import Growth, Visit, tabulate_growth
from petiole.tracking.order import checked_days, in_time_order
from petiole.tracking.task import Track, tracked_cloud
from petiole.traits import measure

Scan = Segmentation | Cloud | np.ndarray | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Tracked(Growth):
    """The tables of a series, and its labelled `clouds`, each with the field ``track_id``."""

    clouds: list[Cloud]


def track(
    scans: Iterable[Scan] | str | os.PathLike[str],
    model: ModelLike = "organs",
    *,
    days: Sequence[float] | None = None,
    units: Unit | None = None,
    up: str | None = None,
    label_field: str = "plant_organ",
    instance_field: str = "leaflet_id",
    classes: Mapping[int, str] | None = None,
    voxel: float | None = None,
    device: str = "auto",
) -> Tracked:
    """Follow each leaf of one plant from scan to scan, and measure it.

    Args:
        scans: Segmentations, clouds, (N, 3) arrays or files, in time order; or a folder, whose files are
            taken by name, with day2 before day10.
        model: Segments the scans that have no labels. The others are read as by `petiole traits`.
        days: When each scan was made. Without them there are no growth rates.
    """
    series = [*in_time_order([Path(scans)])] if isinstance(scans, str | os.PathLike) else list(scans)
    times = checked_days(days, len(series))
    task = Track(find_model(model), units, up, None, voxel, device, label_field, instance_field, classes)
    clouds, visits = [], []
    for number, (scan, day) in enumerate(zip(series, times, strict=True), 1):
        file = os.fspath(scan) if isinstance(scan, str | os.PathLike) else None
        try:
            segmentation = task.link(scan) if isinstance(scan, Segmentation) else task.label(as_cloud(scan))
        except CloudError as error:
            raise CloudError(f"{file or f'scan {number}'}: {error}") from error
        traits = measure(segmentation, units)
        visits.append(
            Visit(number, day, file, task.tracker.latest, traits.plants.to_dicts(), traits.leaves.to_dicts())
        )
        clouds.append(tracked_cloud(segmentation))
    return Tracked(**vars(tabulate_growth(visits)), clouds=clouds)
