"""Labelled sites: small cells whose points share all answers. The steps after the network work on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from petiole.core.classes import PLANT_ID, LabelClass, Role
from petiole.core.up import Up
from petiole.geometry.cleaning import Frame
from petiole.geometry.points import Points

EVEN_ODDS = np.float32(0.5)  # The confidence of a site that was turned to soil against the network's word.


@dataclass(frozen=True, eq=False)
class Sites:
    """S sites of one part.

    Attributes:
        frame: From the cloud's coordinates to those of the `points`, which are in voxels.
        labels: (S,) uint8 values of the `classes`.
        ids: (S,) int32 numbers, in any order and with 0 for none, by the name of their field.
    """

    frame: Frame
    points: Points
    classes: tuple[LabelClass, ...]
    labels: np.ndarray
    ids: Mapping[str, np.ndarray]

    def has_role(self, role: Role) -> np.ndarray:
        """(S,) bool: the sites of every class with this role."""
        return np.isin(self.labels, [label.value for label in self.classes if label.role is role])

    def upright(self, up: Up) -> np.ndarray:
        """(S, 3) their places in voxels, with z up."""
        return np.asarray(self.points.xyz @ (up.frame @ self.frame.axes).T)

    def positions(self, up: Up) -> np.ndarray:
        """(S, 3) their places in the cloud's upright coordinates, which all parts share."""
        return np.asarray(self.upright(up) * self.frame.scale + up.frame @ self.frame.origin)


@dataclass(frozen=True, eq=False)
class LabelledPart(Sites):
    """The sites of a part of M points.

    Attributes:
        rows: The points' rows in the subject.
        inverse: (M,) the site of each point.
        confidence: (S,) float32.
        voxel: The granularity of the classes, in the cloud's units.
        soil: (S,) the probability that the network gives to soil, in a model of herbs.
        up_evidence: For each direction, if up is not known yet.
        unsure_plants: The plants whose parting is in doubt.
    """

    rows: np.ndarray | slice
    inverse: np.ndarray
    confidence: np.ndarray
    voxel: float
    soil: np.ndarray | None = None
    up_evidence: np.ndarray | None = None
    unsure_plants: frozenset[int] = frozenset()

    def with_soil(self, chosen: np.ndarray) -> "LabelledPart":
        """The sites, with the (S,) `chosen` ones turned to the soil that they have, at even odds."""
        ids = {name: np.where(chosen, 0, numbers) for name, numbers in self.ids.items()}
        return replace(
            self,
            labels=np.where(chosen, self.labels[self.has_role(Role.GROUND)][0], self.labels),
            ids=ids,
            confidence=np.where(chosen, EVEN_ODDS, self.confidence),
            unsure_plants=self.unsure_plants & set(np.unique(ids[PLANT_ID]).tolist()),
        )
