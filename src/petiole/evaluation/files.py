"""Score labelled files: a model through the same `segment` that users run, or labels made elsewhere."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from petiole import __version__
from petiole.batch.folder import write_text
from petiole.batch.tasks import Segment, Traits
from petiole.core.classes import PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError, explain
from petiole.evaluation.scoring import CloudScores, Summary, score, summarise
from petiole.io import read
from petiole.io.fields import field_name
from petiole.io.labels import PRESETS, Layout, named_layout, read_labels, read_plant_ids
from petiole.runtime.workers import open_workers
from petiole.traits.labelled import WOOD

Task = Segment | Traits

FORMAT_VERSION = 1
TRUE_PLANT = "true_plant"


@dataclass(frozen=True)
class Scored:
    """A file's scores, or why it has none."""

    path: Path
    scores: CloudScores | None = None
    error: str | None = None


def _labels_trees(task: Task) -> bool:
    """Whether the task's labels are wood and leaf, rather than organs."""
    if isinstance(task, Segment):
        return task.model.spec.output_field == "wood_class"
    return WOOD in task.class_names().values()


@dataclass(frozen=True)
class Truth:
    """Where the true labels are.

    Attributes:
        is_assumed: Whether the user left open what the values mean, so that a file's own names count.
        plant_field: That of the true plants; by default `TRUE_PLANT`, which a cloud may lack.
    """

    layout: Layout
    is_assumed: bool = False
    plant_field: str | None = None

    def layout_for(self, cloud: Cloud, task: Task) -> Layout:
        """A true value has the name that the cloud states for it, or the model's own for that value."""
        if not self.is_assumed:
            return self.layout
        usual = {name for names in self.layout.classes.values() for name in names}
        predicted = {} if isinstance(task, Segment) or task.classes else _stated(cloud, task.label_field)
        names = {value: name for value, name in predicted.items() if name not in usual}
        names |= _stated(cloud, self.layout.label_field)
        classes = self.layout.classes | {value: (name,) for value, name in names.items()}
        return self.layout.model_copy(update={"classes": classes})


def _stated(cloud: Cloud, field: str | None) -> Mapping[int, str]:
    return cloud.classes.get(field_name(cloud, field or "") or "", {})


def choose_truth(
    task: Task,
    preset: str | None = None,
    label_field: str | None = None,
    instance_field: str | None = None,
    classes: Mapping[int, str] | None = None,
    plant_field: str | None = None,
) -> Truth:
    """A preset, with whatever else the user gave in place of its own.

    With neither a preset nor classes, a true value means what it means to the model, if there is one.
    """
    meanings: Mapping[int, object] | None = classes
    usual, is_assumed = "trees" if _labels_trees(task) else "petiole", not (preset or classes)
    if isinstance(task, Segment) and is_assumed:
        meanings = {**PRESETS[usual].classes, **task.class_names()}
    layout = named_layout(preset or usual, label_field, instance_field, meanings)
    if not isinstance(task, Segment) and task.label_field == layout.label_field:
        raise UsageError(f"{layout.label_field} would be scored against itself; name two different fields")
    if not isinstance(task, Segment) and plant_field == PLANT_ID:
        raise UsageError(
            f"{PLANT_ID} would be scored against itself; the true plants may be input_{PLANT_ID}"
        )
    return Truth(layout, is_assumed, plant_field)


def score_file(path: Path, task: Task, truth: Truth) -> CloudScores:
    """Label one file as the task does, and score that against its true labels."""
    cloud = read(path, task.reading)
    layout = truth.layout_for(cloud, task)
    plants = _true_plants(cloud, task, truth)
    has_only_plants = plants is not None and not field_name(cloud, layout.label_field)
    labels = None if has_only_plants else read_labels(cloud, layout, path)
    return score(task.label(cloud), labels, plants)


def _true_plants(cloud: Cloud, task: Task, truth: Truth) -> np.ndarray | None:
    """None if the cloud has none, or has no predicted plants to compare them with."""
    is_predicted = isinstance(task, Segment) or field_name(cloud, PLANT_ID)
    if is_predicted and (truth.plant_field or field_name(cloud, TRUE_PLANT)):
        return read_plant_ids(cloud, truth.plant_field or TRUE_PLANT)
    return None


def score_files(
    paths: Sequence[Path], task: Task, truth: Truth, processes: int | None = 1
) -> Iterator[Scored]:
    """Each file's scores or error, as soon as it is done."""
    task.check()
    work, memory = partial(score_file, task=task, truth=truth), max(map(task.memory, paths), default=0)
    with open_workers(processes) as workers:
        for path, scores in workers.attempts(work, paths, memory=memory):
            if isinstance(scores, Exception):
                yield Scored(path, error=explain(scores, path))
            else:
                yield Scored(path, scores)


def summarise_files(files: Sequence[Scored]) -> Summary:
    """The summary of the files that have scores."""
    return summarise([file.scores for file in files if file.scores])


def check_scores_path(path: Path) -> None:
    """Only earlier scores may be replaced. After ``--json scans/*.ply`` the path is that of a scan."""
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(ValueError, TypeError):
        if {"petiole_version", "summary", "clouds"} <= set(json.loads(path.read_bytes())):
            return
    raise UsageError(f"--json {path} would replace a file that holds no scores; give a new name")


def write_scores(files: Sequence[Scored], task: Task, truth: Truth, path: Path) -> None:
    """Save every file's scores, their summary, and the model and settings, as JSON."""
    described = task.describe()
    unused = {"units", "format", "grid", "mean_of", "model_is_default"}
    if not (isinstance(task, Segment) and task.up):
        unused.add("up")
    settings = {key: value for key, value in described["settings"].items() if key not in unused}
    document = {
        "format_version": FORMAT_VERSION,
        "petiole_version": __version__,
        "model": described["model"],
        "settings": settings,
        "layout": truth.layout.model_dump(mode="json"),
        "summary": asdict(summarise_files(files)),
        "clouds": [_entry(file) for file in files],
    }
    write_text(json.dumps(document, indent=2) + "\n", path)


def _entry(file: Scored) -> dict[str, Any]:
    if file.scores is None:
        return {"file": str(file.path), "status": "failed", "error": file.error}
    scores = {name: value for name, value in asdict(file.scores).items() if name != "calibration_bins"}
    return {"file": str(file.path), "status": "ok", **scores}
