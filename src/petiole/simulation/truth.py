"""What is known about a simulated scan beyond its points' labels."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

import numpy as np
from pydantic import BaseModel

from petiole.simulation.parts import Part


class LeafTruth(BaseModel):
    """A whole blade, however little of it was seen. ``leaflet_id`` is its ``true_instance``."""

    leaflet_id: int
    plant_id: int
    leaf_id: int
    points: int
    area: float
    length: float
    width: float
    inclination: float


class PlantTruth(BaseModel):
    """A plant's height above its stem's base, and the organs that have points in the scan."""

    plant_id: int
    height: float
    leaves: int
    leaflets: int
    fruits: int


class TreeTruth(BaseModel):
    """Where a tree stands, its trunk's diameter at 1.3 m, and its one-sided leaf area: 0 if leaf-off."""

    plant_id: int
    species: str
    foot_x: float
    foot_y: float
    foot_z: float
    height: float
    diameter: float
    leaf_area: float


class Record(BaseModel):
    """What made a scan."""

    version: Literal[1] = 1
    seed: int
    index: int
    choices: str
    species: str


class Truth(Record):
    """The record of a scan of plants: metres, and degrees."""

    sensor: str
    surroundings: str
    unit: Literal["m"] = "m"
    up: Literal["z"] = "z"
    plants: list[PlantTruth]
    leaves: list[LeafTruth]


class StandTruth(Record):
    """The record of a scan of trees. ``spacing`` is the voxel that it was thinned to, unless at random."""

    sensor: str = "tripod"
    surroundings: str
    positions: int
    spacing: float | None
    unit: Literal["m"] = "m"
    up: Literal["z"] = "z"
    trees: list[TreeTruth]


def leaf_truths(parts: Sequence[Part], owner: np.ndarray) -> list[LeafTruth]:
    """The blades that own any of the (N,) points, in the order of their ids."""
    leaves: list[LeafTruth] = []
    whole: dict[tuple[int, int], int] = {}
    for part, points in zip(parts, np.bincount(owner, minlength=len(parts)), strict=True):
        if part.size and points:
            leaf_id = whole.setdefault((part.plant, part.compound), len(whole) + 1)
            ids = {"leaflet_id": len(leaves) + 1, "plant_id": part.plant, "leaf_id": leaf_id}
            leaves.append(LeafTruth(points=points, **ids, **asdict(part.size)))
    return leaves


def plant_truths(
    parts: Sequence[Part], leaves: Sequence[LeafTruth], fields: dict[str, np.ndarray]
) -> list[PlantTruth]:
    """One record per plant, given the scan's label fields."""
    plants = []
    for plant in sorted({part.plant for part in parts} - {0}):
        heights = np.concatenate([part.triangles[..., 2].ravel() for part in parts if part.plant == plant])
        wholes = [leaf.leaf_id for leaf in leaves if leaf.plant_id == plant]
        fruits = np.count_nonzero(np.unique(fields["true_fruit"][fields["true_plant"] == plant]))
        counts = {"leaves": len(set(wholes)), "leaflets": len(wholes), "fruits": int(fruits)}
        plants.append(PlantTruth(plant_id=plant, height=np.ptp(heights), **counts))
    return plants
