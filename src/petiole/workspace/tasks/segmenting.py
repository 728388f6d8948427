"""Giving labels to a scan: from a model, from its own file, or from photos."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from petiole.core.classes import LEAF_ID
from petiole.core.cloud import Cloud
from petiole.io import Reading
from petiole.models.package import load_package
from petiole.photos.settings import Settings
from petiole.runtime.progress import reporting
from petiole.segmentation.corrections import distinct_leaves
from petiole.workspace.choices import Choices
from petiole.workspace.errors import renaming
from petiole.workspace.labelling import has_labelling, load_labelling, save_labelling
from petiole.workspace.scan import Scan
from petiole.workspace.status import load_failure
from petiole.workspace.tasks.results import measure_scan, open_scan
from petiole.workspace.view import load_view
from petiole.workspace.worker import Report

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
        insists = has_labelling(scan) or (source == "model" and bool(load_failure(scan)))
        _segment(scan, cloud, model, insists, report)
    measure_scan(scan, report, cloud)


def _segment(scan: Scan, cloud: Cloud, model: Path, insists: bool, report: Report) -> None:
    """As in the command, the default model refuses trees unless the user insists."""
    from petiole.batch import Segment

    choices = scan.choices
    task = Segment(load_package(model), units=choices.units, up=choices.up, reading=choices.reading)
    task = replace(task, model_is_default=choices.model == Choices().model and not insists)
    cloud = task.reading.apply(cloud)
    task.reading.check_crop(cloud)
    report("Starting the model", 0.1)
    task.check()
    report(f"Labelling {len(cloud):,} points", 0.2)
    with reporting(lambda part, done, total: report(part, 0.2 + 0.6 * done / total)):
        save_labelling(scan, task.label(cloud), task.describe())


def _adopt(scan: Scan, cloud: Cloud, label_field: str, report: Report) -> None:
    """The labels are taken uncropped, so that the box can be changed afterwards."""
    from petiole.batch import Traits

    choices = scan.choices
    task = Traits(label_field=label_field, units=choices.units, up=choices.up)
    report("Reading the labels", 0.3)
    result = task.label(Reading(scale=choices.scale).apply(cloud))
    leaves, numbers = distinct_leaves(result.instances, result.plant_ids)
    result = result.with_ids(**{LEAF_ID: leaves}) if LEAF_ID in result.ids else result
    save_labelling(scan, result, task.describe(), numbers.tolist() if leaves.any() else None)


def reconstruct(draft: Scan, photos: Path, cache: Path, settings: Settings, report: Report) -> list[str]:
    """What ``petiole photos`` does with one folder or video. Returns any warnings."""
    from petiole.photos.workflow import Photos

    def progress(stage: str, done: int, total: int) -> None:
        report(stage[:1].upper() + stage[1:], done / total if total else None)

    warnings: list[str] = []
    task = Photos(settings, progress)
    with renaming(photos if photos.is_dir() else photos.parent):
        result = task.segment(photos, cache, warnings.append)
    task.save(result, draft.copy)
    save_labelling(draft, result, task.describe())
    measure_scan(draft, report)
    return warnings
