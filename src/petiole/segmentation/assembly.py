"""From the sites of all parts to a result for every point."""

from collections.abc import Sequence

import numpy as np

from petiole.core.classes import PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.geometry.numbering import along_the_row, new_numbers
from petiole.models.spec import ModelSpec
from petiole.runtime.threads import taken
from petiole.segmentation.sites import LabelledPart
from petiole.segmentation.subject import Subject

GROUND_CONFIDENCE = 0.99  # The filter gives no probability. This is about how often it is right.


def assemble(
    cloud: Cloud, subject: Subject, parts: Sequence[LabelledPart], spec: ModelSpec, up: Up
) -> Segmentation:
    """A cloud's result. Organs are numbered from the lowest up, and plants along the row."""
    site = np.zeros(len(subject.rows) + 1, np.int32)  # From 1. The last entry is for points with none.
    first = 1
    for part in parts:
        site[:-1][part.rows] = part.inverse + first
        first += len(part.points)
    site = taken(site, subject.inverse)

    def spread(values: list[np.ndarray], dtype: type) -> np.ndarray:
        return taken(np.concatenate([np.zeros(1, dtype), *values], dtype=dtype), site)

    positions = np.concatenate([np.zeros((0, 3)), *(part.positions(up) for part in parts)])
    weights = np.concatenate([np.zeros(0), *(part.points.weights for part in parts)])
    ids, unsure = {}, set()
    for name in (*spec.organ_fields, PLANT_ID):
        joined, offsets = _numbered_on([part.ids[name] for part in parts])
        counted = np.flatnonzero(joined)
        order = along_the_row(positions[counted, :2]) if name == PLANT_ID else positions[counted, 2]
        numbers = new_numbers(joined[counted], order, weights[counted])
        ids[name] = spread([numbers[joined]], np.int32)
        if name == PLANT_ID:
            for part, offset in zip(parts, offsets, strict=True):
                unsure |= {int(numbers[offset + plant]) for plant in part.unsure_plants}

    labels = spread([part.labels for part in parts], np.uint8)
    confidence = spread([part.confidence for part in parts], np.float32)
    voxel = float(np.median([part.voxel for part in parts])) if parts else None
    return as_result(cloud, labels, confidence, ids, subject.ground, spec, up, voxel, frozenset(unsure))


def as_result(
    cloud: Cloud,
    labels: np.ndarray,
    confidence: np.ndarray,
    ids: dict[str, np.ndarray],
    ground: np.ndarray,
    spec: ModelSpec,
    up: Up,
    voxel: float | None,
    unsure_plants: frozenset[int],
) -> Segmentation:
    """A model's result from (N,) arrays, into which the `ground` that a filter found is written."""
    labels[ground], confidence[ground] = spec.classes[-1].value, GROUND_CONFIDENCE
    return Segmentation(
        cloud, labels, confidence, ids, up, spec.classes, spec.output_field, voxel, spec.name, unsure_plants
    )


def _numbered_on(ids: list[np.ndarray]) -> tuple[np.ndarray, list[int]]:
    """The parts' ids in one array, each part's after those of the one before; and what was added to them."""
    offsets, shifted, highest = [], [np.zeros(0, np.int32)], 0
    for own in ids:
        offsets.append(highest)
        shifted.append(np.where(own > 0, own + highest, 0))
        highest += int(own.max())
    return np.concatenate(shifted), offsets
