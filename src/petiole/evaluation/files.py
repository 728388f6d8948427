"""Score labelled files: a model through the same `segment` that users run, or labels made elsewhere."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from petiole import __version__
from petiole.batch.folder import write_text
from petiole.batch.tasks import Segment, Traits
from petiole.core.errors import UsageError, explain
from petiole.evaluation.scoring import CloudScores, Summary, score, summarise
from petiole.io import read
from petiole.io.labels import PRESETS, Layout, read_labels
from petiole.runtime.workers import open_workers

Task = Segment | Traits

FORMAT_VERSION = 1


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
    return "wood" in task.class_names().values()


def choose_layout(
    task: Task,
    preset: str | None = None,
    label_field: str | None = None,
    instance_field: str | None = None,
    classes: Mapping[int, str] | None = None,
) -> Layout:
    """Where the true labels are: a preset, with whatever else the user gave in place of its own.

    With neither a preset nor classes, a true value means what it means to the model, if there is one.
    """
    if preset and preset not in PRESETS:
        raise UsageError(f"--layout must be one of {', '.join(PRESETS)}, not {preset!r}")
    meanings: Mapping[int, object] | None = classes
    usual = "trees" if _labels_trees(task) else "petiole"
    if isinstance(task, Segment) and not (preset or classes):
        meanings = {**PRESETS[usual].classes, **task.class_names()}
    given = {
        "preset": preset or usual,
        "label_field": label_field,
        "instance_field": instance_field,
        "classes": meanings,
    }
    layout = Layout.model_validate({key: value for key, value in given.items() if value})
    if not layout.classes:
        raise UsageError(f"the codes of {preset} vary, so give --classes too, as in 1=stem,2=leaf")
    if not isinstance(task, Segment) and task.label_field == layout.label_field:
        raise UsageError(f"{layout.label_field} would be scored against itself; name two different fields")
    return layout


def score_file(path: Path, task: Task, layout: Layout) -> CloudScores:
    """Label one file as the task does, and score that against its true labels."""
    cloud = read(path)
    labels = read_labels(cloud, layout, path)
    # The options name the values on both sides. Names stored for just one side would not match.
    return score(task.label(replace(cloud, classes={})), labels)


def score_files(
    paths: Sequence[Path], task: Task, layout: Layout, processes: int | None = 1
) -> Iterator[Scored]:
    """Each file's scores or error, as soon as it is done."""
    if isinstance(task, Segment):
        task.check()
    work, memory = partial(score_file, task=task, layout=layout), max(map(task.memory, paths), default=0)
    with open_workers(processes) as workers:
        for path, scores in workers.attempts(work, paths, memory=memory):
            yield (
                Scored(path, error=explain(scores, path))
                if isinstance(scores, Exception)
                else Scored(path, scores)
            )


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


def write_scores(files: Sequence[Scored], task: Task, layout: Layout, path: Path) -> None:
    """Save every file's scores, their summary, and the model and settings, as JSON."""
    described = task.describe()
    unused = {"units", "format"} | (set() if isinstance(task, Segment) and task.up else {"up"})
    settings = {key: value for key, value in described["settings"].items() if key not in unused}
    document = {
        "format_version": FORMAT_VERSION,
        "petiole_version": __version__,
        "model": described["model"],
        "settings": settings,
        "layout": layout.model_dump(mode="json"),
        "summary": asdict(summarise_files(files)),
        "clouds": [_entry(file) for file in files],
    }
    write_text(json.dumps(document, indent=2) + "\n", path)


def _entry(file: Scored) -> dict[str, Any]:
    if file.scores is None:
        return {"file": str(file.path), "status": "failed", "error": file.error}
    scores = {name: value for name, value in asdict(file.scores).items() if name != "calibration_bins"}
    return {"file": str(file.path), "status": "ok", **scores}
