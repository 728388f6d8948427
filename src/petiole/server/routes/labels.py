"""A scan's labels and traits, and correcting them."""

from base64 import b64encode
from dataclasses import asdict
from functools import partial
from threading import Lock
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, StringConstraints

from petiole.core.classes import LabelClass
from petiole.models.spec import Settings
from petiole.server.routes.context import Opened, Served, Server
from petiole.workspace import classes
from petiole.workspace.edits import Edit, make_edit
from petiole.workspace.history import History
from petiole.workspace.jobs import Job
from petiole.workspace.scan import Scan
from petiole.workspace.standing import recent_standing
from petiole.workspace.status import load_measured
from petiole.workspace.tasks.results import measure_scan

router = APIRouter(prefix="/api", tags=["Labels and corrections"])

NO_CONFIDENCE = 255
_one_at_a_time = Lock()  # Also bounds the memory that whole clouds take.

Seen = Annotated[str | None, Query(alias="revision", description="Refuse unless the labels are these.")]


class NewClass(Settings):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=40, pattern=r"^\P{C}+$")]


class ClassState(BaseModel):
    value: int
    name: str
    colour: str
    points: int
    added: bool = Field(description="Whether the user added it.")


class Labels(BaseModel):
    """A scan's labels as they stand. Counts are of the whole cloud; the arrays are of the drawn points."""

    revision: str
    up: str
    frame: list[list[float]] = Field(description="The rotation that stands the scan upright.")
    classes: list[ClassState]
    unclassified: int
    leaf_count: int | None = Field(description="Null for trees, whose leaves are not numbered.")
    plant_count: int
    painted: int = Field(description="How many points have a class that the user chose.")
    corrections: int
    undo: str | None = Field(description="The step that would be undone.")
    redo: str | None
    labels: str = Field(description="Base64 of a byte for each drawn point.")
    leaves: str = Field(
        description="Base64 of a little-endian int32 for each. Two plants may use one number."
    )
    plants: str = Field(description="Base64 of a little-endian int32 for each.")
    confidence: str = Field(description="Base64 of a byte for each: 254 is sure, and 255 is not known.")


class Traits(BaseModel):
    revision: str
    units: str | None
    settings: dict[str, Any] = Field(description="Those with which it was measured.")
    plants: list[dict[str, Any]]
    leaves: list[dict[str, Any]]
    organs: list[dict[str, Any]]
    plots: list[dict[str, Any]]
    stems: list[dict[str, Any]]
    flags: dict[str, str] = Field(description="What each flag means.")


@router.get("/scans/{scan_id}/labels")
def show_labels(scan: Opened, server: Served) -> Labels:
    with _one_at_a_time:
        return _labels(scan, server)


@router.post("/scans/{scan_id}/corrections")
def correct(scan: Opened, edit: Edit, server: Served) -> Labels:
    """Correct the whole cloud, drawn or not. The step is on disk before the answer is sent."""
    with _one_at_a_time:
        make_edit(server.workspace, scan, edit)
        return _labels(scan, server)


@router.post("/scans/{scan_id}/undo")
def undo(scan: Opened, server: Served, seen: Seen = None) -> Labels:
    with _one_at_a_time:
        History(scan).move("undo", seen)
        return _labels(scan, server)


@router.post("/scans/{scan_id}/redo")
def redo(scan: Opened, server: Served, seen: Seen = None) -> Labels:
    with _one_at_a_time:
        History(scan).move("redo", seen)
        return _labels(scan, server)


@router.get("/scans/{scan_id}/traits")
async def show_traits(request: Request, scan: Opened, server: Served) -> Traits:
    """The scan's rows of the tables, measured again if it was corrected."""
    job = Job("measure", f"Measuring {scan.name}", scan.id)
    traits = load_measured(scan, "traits") or await server.outcome(request, job, partial(measure_scan, scan))
    return Traits(**traits, **traits["tables"], units=traits["settings"]["units"])


@router.post("/classes", status_code=201)
def add_class(new: NewClass, server: Served) -> LabelClass:
    """Offer a class for painting on every scan."""
    return classes.add_class(server.workspace, new.name)


@router.get("/classes/uses")
def show_uses(name: str, server: Served) -> list[str]:
    """The names of the scans on which a class was painted."""
    return classes.painted_with(server.workspace, name)


@router.delete("/classes", status_code=204)
def remove_class(name: str, server: Served) -> None:
    """Stop offering a class. Points that were painted with it keep it."""
    classes.remove_class(server.workspace, name)


def _labels(scan: Scan, server: Server) -> Labels:
    standing = recent_standing(scan)
    labelling, history, drawn = standing.labelling, standing.history, standing.drawn
    state, added = standing.state, {label.name for label in server.workspace.classes}
    leaf_count = int(np.count_nonzero(np.bincount(state.instances)[1:]))
    counts = np.bincount(state.labels, minlength=256).tolist()
    confidence = np.rint(state.confidence[drawn].clip(0, 1) * (NO_CONFIDENCE - 1))
    return Labels(
        revision=history.revision(),
        up=labelling.up.name,
        frame=labelling.up.frame.tolist(),
        classes=[
            ClassState(**asdict(label), points=counts[label.value], added=label.name in added)
            for label in standing.palette(server.workspace.classes)
        ],
        unclassified=counts[0],
        leaf_count=leaf_count if labelling.field == "plant_organ" else None,
        plant_count=int(np.count_nonzero(np.unique(state.plants[drawn]))),
        painted=int(state.painted.sum()),
        corrections=len(history.done),
        undo=history.done[-1]["title"] if history.done else None,
        redo=history.undone[-1]["title"] if history.undone else None,
        labels=_packed(state.labels[drawn], "u1"),
        leaves=_packed(standing.leaf_numbers[state.instances[drawn]], "<i4"),
        plants=_packed(state.plants[drawn], "<i4"),
        confidence=_packed(np.nan_to_num(confidence, nan=NO_CONFIDENCE), "u1"),
    )


def _packed(values: np.ndarray, dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()
