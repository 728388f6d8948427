"""Where the plants of a scan stand, seen from above."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.core.classes import Role
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.geometry.graphs import groups, subsample
from petiole.geometry.numbering import renumbered

MOST_POINTS = 2000  # Of a plant or of the soil: enough for a median or an outline.
FOOT_SHARE = 0.15  # The lowest share of a stem, which has not yet leant away from its pot.
MIN_STEM_POINTS = 5  # Fewer may be mistaken labels.


@dataclass(frozen=True, eq=False)
class Stand:
    """The P plants of one scan, in true lengths along the two `level_axes`.

    Attributes:
        ids: (P,) their ``plant_id``.
        feet: (P, 2) where each leaves the soil.
        radii: (P,) the root mean square distance of each one's points from their centre.
        soil: (S, 2) a sample of the soil and pots.
    """

    ids: np.ndarray
    feet: np.ndarray
    radii: np.ndarray
    soil: np.ndarray


def level_axes(up: Up) -> np.ndarray:
    """(2, 3) the file's two axes that do not point up, in their order, made square to up."""
    vertical = np.array(up.vector)
    axes = np.delete(np.eye(3), np.abs(vertical).argmax(), axis=0)
    axes -= np.outer(axes @ vertical, vertical)
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))


def find_stand(result: Segmentation) -> Stand:
    """The foot and the size of each plant of a result."""
    xyz, measured = result.cloud.true_xyz, result.cloud.measured
    level, vertical = level_axes(result.up), np.array(result.up.vector)
    is_soil, is_stem = result.has_role(Role.GROUND), result.has_role(Role.STEM)
    members = groups(result.plant_ids * (measured & ~is_soil))
    feet, radii = [], []
    for rows in members.values():
        points, stem = xyz[_some(rows)], xyz[_some(rows[is_stem[rows]])]
        radii.append(np.sqrt(points.var(axis=0).sum()))
        if len(stem) >= MIN_STEM_POINTS:
            height = stem @ vertical
            points = stem[height <= np.quantile(height, FOOT_SHARE)]
        feet.append(np.median(points @ level.T, axis=0))
    soil = xyz[_some(np.flatnonzero(is_soil & measured))] @ level.T
    return Stand(np.array(list(members), int), np.reshape(feet, (-1, 2)), np.array(radii), soil)


def with_plant_ids(result: Segmentation, new_ids: dict[int, int]) -> Segmentation:
    """The result with its plants renumbered."""
    unsure = frozenset(new_ids[plant] for plant in result.unsure_plants if plant in new_ids)
    return replace(result.with_ids(plant_id=renumbered(result.plant_ids, new_ids)), unsure_plants=unsure)


def _some(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows[subsample(len(rows), MOST_POINTS)])
