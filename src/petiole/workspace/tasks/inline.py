"""Labels for points that come in a request. The worker parses them, so that the server stays small."""

import json
from dataclasses import asdict
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

import petiole
from petiole.core.cloud import Unit
from petiole.core.errors import UsageError
from petiole.models.package import load_package
from petiole.models.spec import Settings, first_problem
from petiole.workspace.choices import Axis
from petiole.workspace.models import find_entry
from petiole.workspace.worker import Report


class Points(Settings):
    points: list[tuple[float | None, float | None, float | None]] = Field(
        min_length=1, description="x, y and z, in any units. A point with a null is left unclassified."
    )
    model: str | None = Field(None, description="The name of one of this kind. By default the bundled one.")
    up: Axis | None = None
    voxel: float | None = Field(None, gt=0, description="In the points' units. By default it is chosen.")
    units: Unit | None = Field(None, description="Only measurements depend on them.")
    measure: bool = Field(False, description="Also answer with the rows of `plants` and `leaves`.")


class _Answer(BaseModel):
    label_confidence: list[float]
    model: str
    classes: list[dict[str, int | str]]
    up: str
    voxel: float | None
    plants: list[dict] | None = None
    leaves: list[dict] | None = None


class OrganAnswer(_Answer):
    """The fields that ``petiole segment`` writes, with a value for each point."""

    plant_organ: list[int]
    leaflet_id: list[int]
    plant_id: list[int]
    fruit_id: list[int]


class WoodAnswer(_Answer):
    """The fields that ``petiole segment --model wood`` writes, with a value for each point."""

    wood_class: list[int]
    plant_id: list[int]


def segment_points(kind: Literal["organs", "wood"], body: bytes, report: Report) -> bytes:
    """The JSON answer to the JSON of `Points`."""
    try:
        request = Points.model_validate_json(body)
    except ValidationError as error:
        raise UsageError(first_problem(error)) from error
    package = load_package(find_entry(request.model or kind).path)
    if (package.spec.output_field == "wood_class") != (kind == "wood"):
        raise UsageError(f"the model {request.model} writes {package.spec.output_field}; use the other route")
    report(f"Labelling {len(request.points):,} points", None)
    result = petiole.segment(np.array(request.points, float), package, up=request.up, voxel=request.voxel)
    answer = {name: values.tolist() for name, values in result.to_cloud().fields.items()}
    answer |= {"model": result.model, "classes": list(map(asdict, result.classes))}
    answer |= {"up": result.up.name, "voxel": result.voxel}
    if request.measure:
        tables = petiole.measure(result, request.units)
        answer |= {"plants": tables.plants.to_dicts(), "leaves": tables.leaves.to_dicts()}
    return json.dumps(answer, separators=(",", ":")).encode()
