"""From a workspace's files to the library's `Segmentation`, and on to its measurements."""

from dataclasses import asdict, replace

import numpy as np

import petiole
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.server.corrected import commonest, load_corrected, revision
from petiole.server.history import History
from petiole.server.labelling import ARRAYS, load_labelling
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
    history, (labelling, arrays) = History(scan), load_labelling(scan, *ARRAYS)
    stated: Facts = {name: getattr(labelling, name) for name in ("up", "classes", "field", "voxel", "model")}
    labels, leaves, confidence, plants, fruits = arrays
    ids = {"leaflet_id": leaves, "plant_id": plants, "fruit_id": fruits}
    result = Segmentation(cloud, labels, confidence, ids, **stated)
    if history.done:
        _, state = load_corrected(scan, history, load_view(scan, "positions")[1][0])
        changed = {name: getattr(state, name) for name in ("labels", "confidence", "classes")}
        corrected = replace(result, **changed).with_ids(leaflet_id=state.instances)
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
    plants, leaves = tables.plants.to_dicts(), tables.leaves.to_dicts()
    return save_measured(scan, "traits", measured, plants=plants, leaves=leaves, flags=FLAGS)


def _with_owners(result: Segmentation, original: Segmentation, pinned: np.ndarray) -> Segmentation:
    """A corrected result, with plants and fruits that suit its labels."""
    from petiole.traits import from_labels

    if not result.labels.any():
        return result.with_ids(plant_id=result.instances, fruit_id=result.instances)
    fields = {result.field: result.labels, "leaflet_id": result.instances, "plant_id": result.plant_ids}
    if np.array_equal(result.mask("fruit"), original.mask("fruit")):
        fields["fruit_id"] = result.fruit_ids
    names = {label.value: label.name for label in result.classes}
    up = "z" if result.up.source == "free" else result.up.name
    found = from_labels(replace(result.cloud, fields=fields), label_field=result.field, classes=names, up=up)
    blades = pinned & (result.instances > 0)  # A merged leaf cannot belong to two plants.
    leaves = result.instances[blades]
    found.plant_ids[blades] = commonest(leaves, found.plant_ids[blades])[leaves]
    return result.with_ids(plant_id=found.plant_ids, fruit_id=found.fruit_ids)
