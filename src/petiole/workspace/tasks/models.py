"""Making and checking models, and finding where they run."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

import petiole
from petiole.core.classes import LabelClass
from petiole.core.cloud import Cloud
from petiole.core.errors import ModelError, UsageError
from petiole.core.result import Segmentation
from petiole.engine.devices import choose_device
from petiole.engine.predictor import import_model
from petiole.models.package import load_package
from petiole.segmentation.corrections import value_of, with_class
from petiole.workspace.errors import renaming
from petiole.workspace.labelling import load_labelling
from petiole.workspace.models import check_free
from petiole.workspace.scan import Scan
from petiole.workspace.tasks.results import current_result, open_scan, upright
from petiole.workspace.worker import Report


def probe_device(report: Report) -> dict[str, str]:
    """The device on which a kernel really runs."""
    kind = choose_device("auto")
    if kind == "cpu":
        return {"device": kind, "name": "CPU"}
    import torch

    return {"device": kind, "name": torch.cuda.get_device_name(), "torch": str(torch.__version__)}


def import_package(folder: Path, name: str | None, report: Report) -> str:
    """Check a package in full, and copy it to the registry. Returns its name there."""
    with renaming(folder):
        package = load_package(folder)
        few_shot = package.spec.few_shot
        if few_shot and few_shot.utonia and few_shot.utonia.path:
            raise ModelError("this model reads a checkpoint elsewhere; use `petiole models import` for it")
        check_free(name or package.spec.name)
        return import_model(package, name).name


def teach(scans: list[Scan], name: str, encoder: str, report: Report) -> None:
    """Fit a model on scans as they stand, and save it in the registry with the colours that they have."""
    results = [current_result(scan, open_scan(scan, report)) for scan in scans]
    classes = _taught_classes(scans, results)

    def advance() -> None:
        done = next(plants)
        stage = f"Studying plant {done + 1} of {len(scans)}" if done < len(scans) else "Training"
        report(stage, (done + 0.5) / (len(scans) + 2))

    plants = count()
    advance()
    names = {label.value: label.name for label in classes}
    examples = [_example(result, classes) for result in results]
    package = petiole.fit(examples, names, label_field="class", encoder=encoder, advance=advance)
    colours = {label.name: label.colour for label in classes}
    learnt = tuple(
        replace(label, colour=colours.get(label.name, label.colour)) for label in package.spec.classes
    )
    changes = {"classes": learnt, "description": f"Taught on {', '.join(scan.name for scan in scans)}."}
    import_model(replace(package, spec=package.spec.model_copy(update=changes)), name)


def _taught_classes(scans: list[Scan], results: list[Segmentation]) -> tuple[LabelClass, ...]:
    """The classes with enough points. A model's stray few are passed over, but never the user's own class."""
    from petiole.fewshot.labelled import FEWEST_LABELS

    given = {label.name for scan in scans for label in load_labelling(scan)[0].classes}
    classes: tuple[LabelClass, ...] = ()
    for label in (label for result in results for label in result.classes):
        points = sum(result.mask(label.name).sum() for result in results)
        if points >= FEWEST_LABELS:
            classes = with_class(classes, label)
        elif points and label.name not in given:
            raise UsageError(f"{label.name} needs {FEWEST_LABELS} points, and has {points}; paint more of it")
    if len(classes) < 2:
        raise UsageError("teaching needs at least two classes; paint some points of another")
    return tuple(sorted(classes, key=lambda label: label.value))


def _example(result: Segmentation, classes: tuple[LabelClass, ...]) -> Cloud:
    """The cloud with the values that its classes have in `classes`, and upright if it is of trees."""
    values, names = np.zeros(256, np.uint8), {label.name for label in classes}
    for label in result.classes:
        values[label.value] = value_of(classes, label) if label.name in names else 0
    cloud = result.cloud.with_fields({"class": values[result.labels]})
    return upright(cloud, result.up) if result.field == "wood_class" else cloud
