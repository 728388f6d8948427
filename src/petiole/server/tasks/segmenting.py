"""Giving labels to a scan: from a model, from its own file, or from photos."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from petiole.core.cloud import Unit
from petiole.models.package import load_package
from petiole.photos.settings import Settings
from petiole.server.errors import without_folder
from petiole.server.labelling import save_labelling
from petiole.server.scan import Scan
from petiole.server.tasks.results import measure_scan, open_scan
from petiole.server.view import load_view
from petiole.server.worker import Report


def segment_scan(scan: Scan, model: Path, default_units: Unit | None, report: Report) -> Unit | None:
    """What ``petiole segment`` does with one file. Returns the scan's units, which may now be the default."""
    from petiole.batch import Segment

    cloud = open_scan(scan, report)
    if not (scan.units or cloud.unit):
        scan = replace(scan, units=default_units)
    task = Segment(load_package(model), units=scan.units, up=scan.up)
    report("Starting the model", 0.1)
    task.check()
    report(f"Labelling {len(cloud):,} points", 0.3)
    save_labelling(scan, task.label(cloud), task.describe())
    measure_scan(scan, report, cloud)
    return scan.units


def adopt_labels(scan: Scan, report: Report) -> None:
    """What ``petiole traits`` does with one file."""
    from petiole.batch import Traits

    cloud = open_scan(scan, report)
    task = Traits(label_field=load_view(scan)[0].label_field or "plant_organ", units=scan.units, up=scan.up)
    report("Reading the labels", 0.3)
    result = task.label(cloud)
    if result.instances.max() > len(cloud):  # Arrays are indexed by leaf, so ids must not be huge.
        result.instances[:] = np.searchsorted(np.union1d(result.instances, [0]), result.instances)
    save_labelling(scan, result, task.describe())
    measure_scan(scan, report, cloud)


def reconstruct(draft: Scan, photos: Path, cache: Path, settings: Settings, report: Report) -> list[str]:
    """What ``petiole photos`` does with one folder. Returns any warnings."""
    from petiole.photos.workflow import Photos

    def progress(stage: str, done: int, total: int) -> None:
        report(stage[:1].upper() + stage[1:], done / total if total else None)

    warnings: list[str] = []
    task = Photos(settings, progress)
    with without_folder(photos):
        result = task.segment(photos, cache, warnings.append)
    task.save(result, draft.copy)
    save_labelling(draft, result, task.describe())
    measure_scan(draft, report)
    return warnings
