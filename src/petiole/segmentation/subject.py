"""The points of a cloud that the network labels."""

from dataclasses import dataclass

import numpy as np

from petiole.core.cloud import Cloud
from petiole.geometry.cleaning import distinct_points, selected
from petiole.geometry.points import Points
from petiole.io.colours import unit_colours
from petiole.models.spec import ModelSpec
from petiole.segmentation.survey import Survey


@dataclass(frozen=True, eq=False)
class Subject:
    """A cloud's D distinct points, without misses, strays and the ground that a filter found.

    Attributes:
        rows: (D,) their rows in the cloud.
        inverse: (N,) which of them each point of the cloud is; -1 for none.
        ground: (N,) bool.
    """

    rows: np.ndarray
    inverse: np.ndarray
    ground: np.ndarray

    @classmethod
    def of(cls, cloud: Cloud, survey: Survey | None = None) -> "Subject":
        """The subject that a survey leaves: by default, that for a model of herbs."""
        survey = survey or Survey.of(lambda: [cloud], len(cloud))
        ground, standing = survey.divide(cloud)
        rows = np.flatnonzero(standing).astype(np.int32)
        first, copies = distinct_points(cloud.true_xyz, rows)
        inverse = np.full(len(cloud), -1, np.int32)
        inverse[standing] = copies
        return cls(selected(rows, first), inverse, ground)

    def points(self, cloud: Cloud, spec: ModelSpec) -> Points:
        """The points as a model takes them. They may share the cloud's own array."""
        xyz, colours = selected(cloud.true_xyz, self.rows), colours_for(cloud, spec)
        return Points(xyz, None if colours is None else selected(colours, self.rows))


def colours_for(cloud: Cloud, spec: ModelSpec) -> np.ndarray | None:
    """(N, 3) colours from 0 to 1, if the cloud has them and the model takes them."""
    utonia = spec.few_shot and spec.few_shot.utonia
    return unit_colours(cloud) if "rgb" in spec.channels or (utonia and utonia.colour) else None
