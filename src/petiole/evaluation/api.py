"""``petiole evaluate``, as a function."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from petiole.batch.options import load_model
from petiole.batch.tasks import Segment, Traits
from petiole.core.arguments import PathLike, as_path, as_paths
from petiole.core.classes import LEAF_ID, parse_classes
from petiole.core.errors import UsageError, as_arguments
from petiole.core.notebook import Tables
from petiole.evaluation.files import (
    Scored,
    Task,
    Truth,
    check_scores_path,
    choose_truth,
    score_files,
    summarise_files,
    write_scores,
)
from petiole.evaluation.scoring import CloudScores, Summary
from petiole.io import Reading
from petiole.io.inputs import find_inputs
from petiole.models.registry import ModelLike

_MUCH_UNLABELLED = 0.05  # More is seldom meant: a class was probably left out of --classes.


@dataclass(frozen=True, eq=False)
class Evaluation(Tables):
    """Scores against true labels.

    Attributes:
        clouds: A row per file with its main scores, or its ``error``.
        summary: The means over the files, as in ``summary.classes.miou`` and ``summary.leaves["f1"]``.
        scores: All the scores of each file that has some, by its path.
    """

    clouds: pl.DataFrame
    summary: Summary
    scores: dict[str, CloudScores]


def _warn(message: str) -> None:
    warnings.warn(as_arguments(message), stacklevel=2)


def _warn_of_failure(file: Scored, total: int) -> None:
    if file.error:
        _warn(f"{file.path} failed: {file.error}")


def evaluate(
    inputs: PathLike | Iterable[PathLike],
    model: ModelLike = "organs",
    *,
    layout: str | None = None,
    label_field: str | None = None,
    instance_field: str | None = None,
    plant_field: str | None = None,
    classes: Mapping[int, str] | str | None = None,
    json: PathLike | None = None,
    predicted_field: str | None = None,
    predicted_instance_field: str = LEAF_ID,
    predicted_classes: Mapping[int, str] | str | None = None,
    up: str | Sequence[float] | None = None,
    voxel: float | None = None,
    crop: str | Sequence[float] | None = None,
    columns: str | Sequence[str | int] | None = None,
    device: str = "auto",
    jobs: int | None = None,
    on_scored: Callable[[Scored, int], None] = _warn_of_failure,
    warn: Callable[[str], None] = _warn,
) -> Evaluation:
    """Score a model, or labels that the files have already, against their true labels.

    The arguments that are not explained here are those of `process`.

    Args:
        inputs: Files or folders.
        model: A model's name, its folder or a loaded package.
        layout: The true labels of a public data set, such as ``pheno4d-tomato``.
        label_field: The true classes. By default ``true_class``.
        instance_field: The true leaves. By default ``true_instance``.
        plant_field: The true plants. By default ``true_plant``.
        classes: The true classes' names by value, as in ``{1: "stem", 2: "leaf"}``.
        json: A file in which to save all the scores.
        predicted_field: Score the classes in this field, and run no model.
        predicted_instance_field: The leaves that go with it.
        predicted_classes: Its names by value.
        on_scored: Called as each file is done or has failed, with it and the number of files.
        warn: Called with what the user should check.
    """
    task: Task
    reading = Reading(columns=columns, crop=crop)
    if predicted_field:
        if model != "organs" or voxel is not None:
            raise UsageError("--predicted-field runs no model, so it takes neither --model nor --voxel")
        names = parse_classes(predicted_classes) if predicted_classes else None
        # No score depends on up.
        task = Traits(predicted_field, predicted_instance_field, names, up="z", reading=reading)
    elif predicted_classes or predicted_instance_field != LEAF_ID:
        raise UsageError("to score existing labels, name their classes with --predicted-field too")
    else:
        task = Segment(load_model(model), up=up, voxel=voxel, device=device, reading=reading)
    true_names = parse_classes(classes) if classes else None
    truth = choose_truth(task, layout, label_field, instance_field, true_names, plant_field)
    found = find_inputs(as_paths("inputs", inputs), organ_folders=not (label_field or layout))
    paths = [item.path for item in found]
    saved = None if json is None else as_path("json", json)
    if saved:
        check_scores_path(saved)

    done: dict[Path, Scored] = {}
    for file in score_files(paths, task, truth, jobs):
        done[file.path] = file
        on_scored(file, len(paths))
    files = [done[path] for path in paths]
    scores = {str(file.path): file.scores for file in files if file.scores}
    for doubt in _doubts(scores, truth):
        warn(doubt)
    if saved:
        write_scores(files, task, truth, saved)
    table = pl.DataFrame([_row(file) for file in files], infer_schema_length=None)
    return Evaluation(table, summarise_files(files), scores)


def _doubts(scores: Mapping[str, CloudScores], truth: Truth) -> Iterator[str]:
    for name in dict.fromkeys(name for one in scores.values() for name in one.unknown_classes):
        yield f"the true class {name!r} scores 0, as the predicted labels have no such class; see --classes"
    if gaps := [file for file, one in scores.items() if one.unlabelled_share > _MUCH_UNLABELLED]:
        yield (
            f"in {len(gaps)} of {len(scores)} clouds, such as {gaps[0]}, over {_MUCH_UNLABELLED:.0%} of the "
            f"points are not scored, as their {truth.layout.label_field} has no name; see --classes"
        )


def _row(file: Scored) -> dict[str, Any]:
    row: dict[str, Any] = {"file": str(file.path), "error": file.error}
    scores = file.scores or CloudScores()
    if scores.classes:
        row |= {"miou": scores.classes.miou, "accuracy": scores.classes.accuracy}
        row |= {f"iou_{name}": iou for name, iou in scores.classes.iou.items()}
    for name, found in {"leaf": scores.leaves, "plant": scores.plants}.items():
        if found:
            row[f"{name}_f1"] = found.f1
            row[f"{name}_count"] = found.predicted_count
            row[f"true_{name}_count"] = found.true_count
    return row
