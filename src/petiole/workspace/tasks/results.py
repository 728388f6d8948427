"""From a workspace's files to the library's `Segmentation`, and on to its measurements."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

import petiole
from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.segmentation.corrections import undivided
from petiole.workspace.history import History
from petiole.workspace.labelling import load_result
from petiole.workspace.scan import Scan
from petiole.workspace.standing import load_corrected
from petiole.workspace.stored import Facts, write_json
from petiole.workspace.view import save_view
from petiole.workspace.wording import in_words
from petiole.workspace.worker import Report, silent

if TYPE_CHECKING:
    from petiole.batch import Traits


def open_scan(scan: Scan, report: Report) -> Cloud:
    """Read a scan, and make its view if it has none."""
    report("Reading", None)
    cloud = scan.read()
    if not scan.has_view:
        save_view(scan, cloud)
    return cloud


def get_ready(report: Report) -> None:
    """Nothing; but a worker starts, and imports this module, to do it."""


def prepare_view(scan: Scan, report: Report) -> None:
    if not scan.has_view:
        open_scan(scan, report)


def write_example(draft: Scan, seed: int, report: Report) -> None:
    from petiole.simulation import simple_plant

    petiole.write(replace(simple_plant(seed), unit="m"), draft.copy)
    open_scan(draft, report)


def current_result(scan: Scan, cloud: Cloud | None = None, numbered: bool = True) -> Segmentation:
    """A scan's corrected labels on its scaled and cropped cloud, which is read unless it is given.

    Args:
        numbered: Whether the plants of a tray get the numbers of their positions.
    """
    cloud = open_scan(scan, silent) if cloud is None else cloud
    choices = scan.choices
    result = load_result(scan, replace(choices.reading.apply(cloud), unit=choices.units or cloud.unit))
    if History(scan).done:
        standing = load_corrected(scan)
        state = standing.state
        changed = {name: getattr(state, name) for name in ("labels", "confidence", "classes")}
        unsure = result.unsure_plants & set(np.unique(state.plants[state.plant_pins == 0]).tolist())
        corrected = replace(result, **changed, unsure_plants=unsure).with_ids(**{PLANT_ID: state.plants})
        if result.field == "plant_organ":
            corrected = corrected.with_ids(**{LEAF_ID: standing.leaf_numbers[state.instances]})
        result = _with_organs(corrected, result)
    if choices.crop:
        choices.reading.check_crop(result.cloud)
        inside = result.cloud.measured
        ids = {name: values * inside for name, values in result.ids.items()}
        result = replace(result, labels=result.labels * inside, ids=ids)
    grid = _task(scan).grid if numbered else None
    return grid.number(result) if grid else result


def upright(cloud: Cloud, up: Up) -> Cloud:
    """The cloud with z up."""
    return replace(cloud, xyz=cloud.true_xyz @ up.frame.T, stretch=(1, 1, 1), up=None)


def measure_scan(scan: Scan, report: Report, cloud: Cloud | None = None) -> Facts:
    """Measure a scan as it stands, and keep all that the tables and the report need."""
    from petiole.report.samples import sample_plants
    from petiole.traits import FLAGS

    cloud = open_scan(scan, report) if cloud is None else cloud
    measured = None
    while measured != (now := History(scan).revision()):  # The user may correct it meanwhile.
        measured, result = now, current_result(scan, cloud)
    report("Measuring", 0.85)
    tables = _task(scan).measure(result)
    samples, classes = map(asdict, sample_plants(result)), map(asdict, result.classes)
    of: Facts = {"revision": now, "settings": scan.choices.of_measuring}
    write_json(scan.cache / "picture.json", of | {"samples": list(samples), "classes": list(classes)})
    rows = {name: table.to_dicts() for name, table in tables.tables().items()}
    traits = of | {"tables": rows, "flags": {flag: in_words(meaning) for flag, meaning in FLAGS.items()}}
    write_json(scan.cache / "traits.json", traits)
    return traits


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
