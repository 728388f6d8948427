"""A scan's labels as a model made them. Corrections never change these."""

from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

import numpy as np
from pydantic import BaseModel

from petiole import __version__
from petiole.core.classes import FRUIT_ID, LEAF_ID, PLANT_ID, LabelClass
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.runtime.store import digest
from petiole.workspace.errors import ConflictError
from petiole.workspace.scan import Scan
from petiole.workspace.stored import Facts, read_arrays, write_arrays

_STATED = ("model", "field", "classes", "up", "voxel", "unsure_plants")
_STORED_AS = {LEAF_ID: "instances", PLANT_ID: "plant_ids", FRUIT_ID: "fruit_ids"}  # Others, by their field.


class Labelling(BaseModel):
    """What a `Segmentation` states beside its arrays.

    Attributes:
        id: Tells it from every other labelling.
        sha256: Of the file that was labelled.
        run: The version, model and settings that made it, as in ``run.json``.
        scale: The true length of a step along x when it was labelled, on which `voxel` rests.
        leaf_numbers: If the labels are the file's, the number that each stored leaf has there.
    """

    id: str
    sha256: str
    run: Facts
    model: str | None
    field: Literal["plant_organ", "wood_class"]
    classes: tuple[LabelClass, ...]
    up: Up
    voxel: float | None
    id_fields: list[str]
    unsure_plants: frozenset[int] = frozenset()
    scale: float = 1.0
    leaf_numbers: list[int] | None = None

    @property
    def repeatable(self) -> bool:
        """Whether segmenting made it. Labels from photos or from a file are replaced only on request."""
        return bool(self.run["command"] == "segment")


def has_labelling(scan: Scan) -> bool:
    return (scan.home / "labels.npz").exists()


def load_labelling(scan: Scan, *names: str) -> tuple[Labelling, list[np.ndarray]]:
    """The labelling, and those of its arrays that are named."""
    if not has_labelling(scan):
        raise ConflictError(f"{scan.name} has no labels yet; segment it first")
    facts, arrays = read_arrays(scan.home / "labels.npz", *names)
    facts.setdefault("id_fields", [PLANT_ID] if facts["field"] == "wood_class" else list(_STORED_AS))
    return Labelling(**facts), arrays


def load_result(scan: Scan, cloud: Cloud) -> Segmentation:
    """The result that a labelling was saved from."""
    labelling, (labels, confidence) = load_labelling(scan, "labels", "confidence")
    _, ids = load_labelling(scan, *(_STORED_AS.get(name, name) for name in labelling.id_fields))
    stated: Facts = {name: getattr(labelling, name) for name in _STATED}
    stated["voxel"] = labelling.voxel and labelling.voxel * (cloud.stretch[0] / labelling.scale)
    named = dict(zip(labelling.id_fields, ids, strict=True))
    if labelling.leaf_numbers:
        named[LEAF_ID] = np.array(labelling.leaf_numbers, np.int32)[named[LEAF_ID]]
    return Segmentation(cloud, labels, confidence, named, **stated)


def save_labelling(scan: Scan, result: Segmentation, run: Facts, leaves: list[int] | None = None) -> None:
    """Keep a result in place of any earlier one. `run` has its command, model and settings."""
    facts = {name: getattr(result, name) for name in _STATED}
    facts["run"] = {"petiole_version": __version__, "started": datetime.now(UTC).isoformat(), **run}
    facts |= {"id_fields": list(result.ids), "scale": result.cloud.stretch[0], "leaf_numbers": leaves}
    labelling = Labelling(id=uuid4().hex, sha256=digest(scan.source()), **facts)
    arrays = {name: getattr(result, name) for name in ("labels", "confidence", "instances", "plant_ids")}
    arrays |= {_STORED_AS.get(name, name): ids for name, ids in result.ids.items()}
    write_arrays(scan.home / "labels.npz", labelling.model_dump(mode="json"), arrays)
