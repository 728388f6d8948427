"""Corrected clouds: how a copy of an output is known, and what it takes over from its scan."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from petiole.batch.folder import ResultsFolder
from petiole.batch.matching import Digests
from petiole.batch.records import Record
from petiole.core.cloud import Cloud
from petiole.core.errors import PetioleError
from petiole.io import bare_name, read
from petiole.io.fields import field_name

_LANDMARKS = 200
_MIN_SHARE_FOUND = 0.75  # Points may be deleted; but another day's scan on the same raster shares some too.
_TOLERANCE = 1e-4  # Of the plants' extent: well above the rounding of float32, and below a scan's spacing.
_MOST_BYTES = 500_000_000  # A larger file may be a plot that cannot be held.


def inherited_settings(record: Record) -> dict[str, Any]:
    """The settings under which a record's labelled cloud is measured like its scan."""
    earlier = record.own_run["settings"]
    settings = {name: earlier.get(name) for name in ("units", "scale", "mean_of", "grid", "inventory", "gis")}
    if any(plant.get("unit") == "file" for plant in record.plants):  # Photos without a size ignore units.
        settings["units"] = None
    return settings | {"up": record.frame.get("up")}


def own_frame(record: Record) -> dict[str, Any]:
    """What a record's scan says of itself, without any scale that the user gave."""
    frame = dict(record.frame)
    if record.own_run["settings"].get("scale") and "stretch" in frame:
        frame["stretch"] = [step / frame["stretch"][0] for step in frame["stretch"]]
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
            return cloud if field_name(cloud, "plant_organ") or field_name(cloud, "wood_class") else None
    return None
