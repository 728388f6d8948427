"""Corrected clouds: what they take over from their scans and from a new run, and how a copy is known."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from petiole.batch.finished import MEASURING, unlike_settings
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import Job
from petiole.batch.matching import Digests
from petiole.batch.records import Record, with_own_settings
from petiole.batch.tasks import Task
from petiole.core.cloud import Cloud
from petiole.core.errors import PetioleError, UsageError
from petiole.core.field_names import LABEL_FIELDS
from petiole.io import bare_name, read
from petiole.io.fields import field_name

_LANDMARKS = 200
_MIN_SHARE_FOUND = 0.75  # Points may be deleted; but another day's scan on the same raster shares some too.
_TOLERANCE = 1e-4  # Of the plants' extent: well above the rounding of float32, and below a scan's spacing.
_MOST_BYTES = 500_000_000  # A larger file may be a plot that cannot be held.
_LABELLING = ("voxel", "format", "crop", "method")


def like_its_scan(job: Job, maker: Record, given: dict[str, Any]) -> Job:
    """A job on an earlier output, with its scan's settings in place of any that are not given."""
    earlier = maker.own_run["settings"]
    settings = {name: earlier.get(name) for name in sorted(MEASURING)} | {"up": maker.frame.get("up")}
    if maker.plants and not maker.is_metric:  # Photos without a size ignore units.
        del settings["units"]
    if given.get("scale") or given.get("circle") or maker.maker["command"] == "photos":
        settings |= dict.fromkeys(("scale", "circle", "circle_diameter"))  # Photos are written to scale.
    inherited = {name: value for name, value in settings.items() if value and not given.get(name)}
    return replace(job, names=maker.names, settings=inherited | job.settings, frame=_own_frame(maker))


def correction_job(job: Job, record: Record, folder: ResultsFolder, keeps_up: bool = True) -> Job:
    """The job that measures a record's output in place of this one, which would make it."""
    up = {"up": record.frame["up"]} if keeps_up and "up" in record.frame else {}
    return replace(
        job,
        path=folder.path / str(record.output),
        output=record.output,
        supersedes=None,
        writes=False,
        names=record.names,
        settings=job.settings | up,
        frame=_own_frame(record),
    )


def check_correction(job: Job, record: Record, run: dict[str, Any], task: Task) -> Iterator[str]:
    """Warn of what a run asks for that a corrected output does not get. Refuse other coordinates."""
    made, wanted = record.maker, with_own_settings(run, job.settings)
    if moved := unlike_settings(made, wanted, task.shaping):
        raise UsageError(
            f"{job.path} holds your corrections, on points that were made with another {_options(moved)}; "
            "give the earlier value, or move that file away to have the scan labelled anew"
        )
    other_model = (made.get("model") or {}).get("name") != (wanted.get("model") or {}).get("name")
    if unused := ["model"] * other_model + unlike_settings(made, wanted, _LABELLING):
        yield (
            f"{job.path} keeps your corrected labels, which were begun with another {_options(unused)}; "
            "to have the scan labelled anew, move that file away"
        )


def is_damaged(output: Path) -> bool:
    """Whether an output that was changed no longer holds labels, and so is no correction."""
    return output.stat().st_size <= _MOST_BYTES and _labelled_cloud(output) is None


def _options(settings: Sequence[str]) -> str:
    return " and ".join("--" + name.replace("_", "-") for name in settings)


def _own_frame(record: Record) -> dict[str, Any]:
    """What a record's scan says of itself, without any scale that the user gave.

    If a circle gave the scale, ``circles`` has its diameter in the file's coordinates, by its kind.
    """
    frame, settings = dict(record.frame), record.own_run["settings"]
    if "stretch" in frame and (settings.get("scale") or settings.get("circle")):
        scale = frame["stretch"][0]
        frame["stretch"] = [step / scale for step in frame["stretch"]]
        if not settings.get("scale"):
            frame["circles"] = {settings["circle"]: settings["circle_diameter"] / scale}
    return frame


def find_copies(
    paths: Sequence[Path], earlier: Sequence[Record], folder: ResultsFolder, digests: Digests
) -> dict[Path, Record]:
    """The files that are a folder's outputs saved under another name or elsewhere, each with its record.

    A copy has an output's content, or else labels, the output's name within its own, and the same points.
    """
    outputs = {folder.path / record.output: record for record in earlier if record.output}
    names = {output: bare_name(output).casefold() for output in outputs}
    by_content = {
        content: record
        for record in outputs.values()
        for content in (record.written_sha256, record.is_correction and record.sha256)
        if content
    }
    landmarks = cache(_landmarks)
    copies = {}
    for path in paths if outputs else ():
        own_name = bare_name(path).casefold()
        if same := by_content.get(digests(path) or ""):
            copies[path] = same
        elif namesakes := [output for output, name in names.items() if name in own_name]:
            namesakes.sort(key=lambda output: (-len(names[output]), output.parent.name != path.parent.name))
            if original := _original(path, namesakes, landmarks):
                copies[path] = outputs[original]
    return copies


def _original(path: Path, outputs: Sequence[Path], landmarks: Callable[[Path], np.ndarray]) -> Path | None:
    """The first of these outputs whose points the file holds."""
    cloud = _labelled_cloud(path)
    if cloud is None:
        return None
    tree = KDTree(cloud.xyz[cloud.measured], balanced_tree=False, compact_nodes=False)
    for output in outputs:
        if len(points := landmarks(output)):
            distances, _ = tree.query(points, distance_upper_bound=_TOLERANCE * np.ptp(points, axis=0).max())
            if np.isfinite(distances).mean() >= _MIN_SHARE_FOUND:
                return output
    return None


def _landmarks(output: Path) -> np.ndarray:
    """(L, 3) points of an output's plants. Pots and benches are alike in every scan."""
    cloud = _labelled_cloud(output)
    if cloud is None:
        return np.empty((0, 3))
    ids = field_name(cloud, "plant_id")
    rows = np.flatnonzero(cloud.measured & (cloud.fields[ids] != 0 if ids else True))
    return cloud.xyz[rows[:: max(1, len(rows) // _LANDMARKS)]]


def _labelled_cloud(path: Path) -> Cloud | None:
    with suppress(PetioleError, OSError):
        if path.stat().st_size <= _MOST_BYTES:
            cloud = read(path)
            return cloud if any(field_name(cloud, name) for name in LABEL_FIELDS) else None
    return None
