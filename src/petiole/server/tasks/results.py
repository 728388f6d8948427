"""From a workspace's files to the library's `Segmentation`, and on to its measurements."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

import petiole
from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.segmentation.corrections import undivided
from petiole.server.history import History, revision
from petiole.server.labelling import load_result
from petiole.server.scan import Scan
from petiole.server.standing import load_corrected
from petiole.server.stored import Facts
from petiole.server.traits import save_measured
from petiole.server.view import has_view, load_view, save_view
from petiole.server.wording import in_words
from petiole.server.worker import Report

if TYPE_CHECKING:
    from petiole.batch import Traits


def open_scan(scan: Scan, report: Report) -> Cloud:
    """Read a scan, and make its view if it has none."""
    report("Reading", None)
    cloud = scan.read()
    if not has_view(scan):
        save_view(scan, cloud)
    return cloud


def get_ready(report: Report) -> None:
    """Nothing; but a worker imports this module to do it."""


def prepare_view(scan: Scan, report: Report) -> None:
    if not has_view(scan):
        open_scan(scan, report)


def write_example(draft: Scan, seed: int, report: Report) -> None:
    from petiole.simulation import simple_plant

    petiole.write(replace(simple_plant(seed), unit="m"), draft.copy)
    open_scan(draft, report)


def current_result(scan: Scan, cloud: Cloud, numbered: bool = True) -> tuple[Segmentation, str]:
    """A scan's corrected labels on its scaled and cropped cloud, and their revision.

    Args:
        numbered: Whether the plants of a tray get the numbers of their positions.
    """
    history, choices = History(scan), scan.choices
    labelling, result = load_result(scan, choices.reading.apply(cloud))
    if history.done:
        _, state = load_corrected(scan, history, load_view(scan, "positions")[1][0])
        changed = {name: getattr(state, name) for name in ("labels", "confidence", "classes")}
        unsure = result.unsure_plants & set(np.unique(state.plants[state.plant_pins == 0]).tolist())
        corrected = replace(result, **changed, unsure_plants=unsure).with_ids(**{PLANT_ID: state.plants})
        if labelling.field == "plant_organ":
            corrected = corrected.with_ids(**{LEAF_ID: state.instances})
        result = _with_organs(corrected, result)
    if choices.crop:
        choices.reading.check_crop(result.cloud)
        inside = result.cloud.measured
        ids = {name: values * inside for name, values in result.ids.items()}
        result = replace(result, labels=result.labels * inside, ids=ids)
    grid = _task(scan).grid if numbered else None
    return grid.number(result) if grid else result, revision(labelling, history)


def measure_scan(scan: Scan, report: Report, cloud: Cloud | None = None) -> Facts:
    """Measure a scan as it stands, and keep all that the tables and the report need."""
    from petiole.report.samples import sample_plants
    from petiole.traits import FLAGS

    result, measured = current_result(scan, open_scan(scan, report) if cloud is None else cloud)
    report("Measuring", 0.85)
    tables = _task(scan).measure(result)
    samples, classes = map(asdict, sample_plants(result)), map(asdict, result.classes)
    save_measured(scan, "picture", measured, samples=list(samples), classes=list(classes))
    rows = {name: table.to_dicts() for name, table in tables.tables().items()}
    return save_measured(
        scan,
        "traits",
        measured,
        tables=rows,
        flags={flag: in_words(meaning) for flag, meaning in FLAGS.items()},
    )


def _task(scan: Scan) -> "Traits":
    """The task that measures with a scan's settings."""
    from petiole.batch import Traits
    from petiole.tracking.grid import Grid

    choices = scan.choices
    return Traits(units=choices.units, grid=Grid.parse(choices.grid) if choices.grid else None)


def _with_organs(result: Segmentation, original: Segmentation) -> Segmentation:
    """A corrected result, with fruits and other organs that suit its labels and are each in one plant."""
    from petiole.traits import from_labels

    if not result.labels.any():
        return result.with_ids(**{name: np.zeros_like(ids) for name, ids in result.ids.items()})
    repainted = {
        label.id_field
        for label in result.classes
        if label.role is Role.ORGAN and not np.array_equal(result.mask(label.name), original.mask(label.name))
    }
    fields = {name: ids for name, ids in result.ids.items() if name not in repainted}
    cloud = replace(result.cloud, fields={result.field: result.labels, **fields})
    names = {label.value: label.name for label in result.classes}
    found = from_labels(cloud, label_field=result.field, classes=names, up=result.up.vector)
    ids = {**fields, **found.ids}
    for name in ids.keys() - {PLANT_ID, LEAF_ID}:
        ids[PLANT_ID] = undivided(ids[PLANT_ID], ids[name])
    return replace(result, ids=ids)
