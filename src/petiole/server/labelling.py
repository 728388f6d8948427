"""A scan's labels as a model made them. Corrections never change these."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

import numpy as np

from petiole import __version__
from petiole.core.classes import LabelClass
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.server.errors import ConflictError
from petiole.server.scan import Scan, sha256
from petiole.server.stored import Facts, read_arrays, write_arrays

ARRAYS = ("labels", "instances", "confidence", "plant_ids", "fruit_ids")


@dataclass(frozen=True)
class Labelling:
    """What a `Segmentation` states beside its `ARRAYS`.

    Attributes:
        id: Tells it from every other labelling.
        sha256: Of the file that was labelled.
        run: The version, model and settings that made it, as in ``run.json``.
    """

    id: str
    sha256: str
    run: Facts
    model: str | None
    field: Literal["plant_organ", "wood_class"]
    classes: tuple[LabelClass, ...]
    up: Up
    voxel: float | None

    @property
    def repeatable(self) -> bool:
        """Whether segmenting made it. Labels from photos or from a file are replaced only on request."""
        return bool(self.run["command"] == "segment")


def has_labelling(scan: Scan) -> bool:
    return (scan.home / "labels.npz").exists()


def load_labelling(scan: Scan, *names: str) -> tuple[Labelling, list[np.ndarray]]:
    """The labelling, and those of its `ARRAYS` that are named."""
    if not has_labelling(scan):
        raise ConflictError(f"{scan.name} has no labels yet; segment it first")
    facts, arrays = read_arrays(scan.home / "labels.npz", *names)
    classes = tuple(LabelClass(**label) for label in facts.pop("classes"))
    up = facts.pop("up")
    return Labelling(**facts, classes=classes, up=Up(tuple(up["vector"]), up["source"])), arrays


def save_labelling(scan: Scan, result: Segmentation, description: Facts) -> None:
    """Keep a result in place of any earlier one. `description` has its command, model and settings."""
    run = {"petiole_version": __version__, "started": datetime.now(UTC).isoformat(), **description}
    stated = (result.model, result.field, result.classes, result.up, result.voxel and float(result.voxel))
    labelling = Labelling(uuid4().hex, sha256(scan.source()), run, *stated)
    write_arrays(
        scan.home / "labels.npz", asdict(labelling), {name: getattr(result, name) for name in ARRAYS}
    )
