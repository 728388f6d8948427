"""Giving labels to a scan: from a model, from its own file, or from photos."""

from pathlib import Path
from typing import Literal

import numpy as np

from petiole.core.classes import LEAF_ID
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.io import Reading
from petiole.models.package import load_package
from petiole.photos.settings import Settings
from petiole.server.errors import without_folder
from petiole.server.labelling import has_labelling, load_labelling, save_labelling
from petiole.server.scan import Scan
from petiole.server.tasks.results import measure_scan, open_scan
from petiole.server.view import load_view
from petiole.server.worker import Report

# Where labels come from. With "as before", the file's are taken if the scan's last labels were.
Source = Literal["model", "file", "as before", "file if any"]


def label_scan(scan: Scan, model: Path | None, source: Source, report: Report) -> None:
    """What ``petiole segment`` or ``petiole traits`` does with one file."""
    cloud = open_scan(scan, report)
    label_field = load_view(scan)[0].label_field
    if has_labelling(scan) and source != "model":
        is_given = load_labelling(scan)[0].run["command"] == "traits"
    else:
        is_given = source == "file if any" and bool(label_field)
    if model is None or is_given:
        _adopt(scan, cloud, label_field or "plant_organ", report)
    else:
        _segment(scan, cloud, model, report)
    measure_scan(scan, report, cloud)


def _segment(scan: Scan, cloud: Cloud, model: Path, report: Report) -> None:
    from petiole.batch import Segment

    choices = scan.choices
    task = Segment(load_package(model), units=choices.units, up=choices.up, reading=choices.reading)
    cloud = task.reading.apply(cloud)
    task.reading.check_crop(cloud)
    report("Starting the model", 0.1)
    task.check()
    report(f"Labelling {len(cloud):,} points", 0.3)
    save_labelling(scan, task.label(cloud), task.describe())


def _adopt(scan: Scan, cloud: Cloud, label_field: str, report: Report) -> None:
    """The labels are taken uncropped, so that the box can be changed afterwards."""
    from petiole.batch import Traits

    choices = scan.choices
    task = Traits(label_field=label_field, units=choices.units, up=choices.up)
    report("Reading the labels", 0.3)
    result = task.label(Reading(scale=choices.scale).apply(cloud))
    save_labelling(scan, _with_distinct_leaves(result), task.describe())


def _with_distinct_leaves(result: Segmentation) -> Segmentation:
    """Corrections index arrays by leaf, so ids must not be huge, nor start again in each plant."""
    leaves = result.instances
    pairs = (leaves > 0) * (result.plant_ids.astype(np.int64) << 32 | leaves)
    distinct = np.union1d(pairs, [0])
    if leaves.max() <= len(leaves) and len(distinct) == len(np.union1d(leaves, [0])):
        return result
    return result.with_ids(**{LEAF_ID: np.searchsorted(distinct, pairs).astype(np.int32)})


def reconstruct(draft: Scan, photos: Path, cache: Path, settings: Settings, report: Report) -> list[str]:
    """What ``petiole photos`` does with one folder or video. Returns any warnings."""
    from petiole.photos.workflow import Photos

    def progress(stage: str, done: int, total: int) -> None:
        report(stage[:1].upper() + stage[1:], done / total if total else None)

    warnings: list[str] = []
    task = Photos(settings, progress)
    with without_folder(photos if photos.is_dir() else photos.parent):
        result = task.segment(photos, cache, warnings.append)
    task.save(result, draft.copy)
    save_labelling(draft, result, task.describe())
    measure_scan(draft, report)
    return warnings
