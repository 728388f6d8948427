"""From a workspace's files to the library's `Segmentation`, and on to its measurements."""

from dataclasses import asdict, replace

import numpy as np

import petiole
from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.geometry.numbering import commonest
from petiole.server.history import History, load_corrected, revision
from petiole.server.labelling import load_result
from petiole.server.scan import Scan
from petiole.server.stored import Facts
from petiole.server.traits import save_measured
from petiole.server.view import has_view, load_view, save_view
from petiole.server.worker import Report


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


def current_result(scan: Scan, cloud: Cloud) -> tuple[Segmentation, str]:
    """A scan's corrected labels, and their revision."""
    history, (labelling, result) = History(scan), load_result(scan, cloud)
    if history.done:
        _, state = load_corrected(scan, history, load_view(scan, "positions")[1][0])
        changed = {name: getattr(state, name) for name in ("labels", "confidence", "classes")}
        corrected = replace(result, **changed)
        if labelling.field == "plant_organ":
            corrected = corrected.with_ids(**{LEAF_ID: state.instances})
        result = _with_owners(corrected, result, state.pins > 0)
    return result, revision(labelling, history)


def measure_scan(scan: Scan, report: Report, cloud: Cloud | None = None) -> Facts:
    """Measure a scan as it stands, and keep all that the tables and the report need."""
    from petiole.report.samples import sample_plants
    from petiole.traits import FLAGS

    result, measured = current_result(scan, open_scan(scan, report) if cloud is None else cloud)
    report("Measuring", 0.85)
    tables = petiole.measure(result, scan.units)
    samples, classes = map(asdict, sample_plants(result)), map(asdict, result.classes)
    save_measured(scan, "picture", measured, samples=list(samples), classes=list(classes))
    rows = {name: table.to_dicts() for name, table in tables.tables().items()}
    return save_measured(scan, "traits", measured, tables=rows, flags=FLAGS)


def _with_owners(result: Segmentation, original: Segmentation, pinned: np.ndarray) -> Segmentation:
    """A corrected result, with plants and organs that suit its labels."""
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
    blades = pinned & (result.instances > 0)  # A merged leaf cannot belong to two plants.
    leaves, plants = result.instances[blades], found.ids[PLANT_ID]
    plants[blades] = commonest(leaves, plants[blades])[leaves]
    return replace(result, ids={**fields, **found.ids})
