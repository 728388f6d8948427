"""The part of a cloud that a gesture covers. The page sends the gesture, so undrawn points count too."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from petiole.models.spec import Settings

MOST_CORNERS = 10_000


Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Row = tuple[Number, Number, Number, Number]


class Brush(Settings):
    """Balls along a stroke, in view coordinates."""

    kind: Literal["brush"]
    centres: list[tuple[Number, Number, Number]] = Field(min_length=1, max_length=MOST_CORNERS)
    radius: Number = Field(gt=0)

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """The rows of (N, 3) positions that are inside."""
        centres = np.array(self.centres)
        near = _in_box(positions, centres.min(axis=0) - self.radius, centres.max(axis=0) + self.radius)
        distances = KDTree(centres).query(positions[near], distance_upper_bound=self.radius)[0]
        return np.asarray(near[np.isfinite(distances)])


class Lasso(Settings):
    """All that lies within an outline on the screen, at any depth.

    `projection` times `(x, y, z, 1)` in view coordinates gives a point's place on the screen.
    """

    kind: Literal["lasso"]
    projection: tuple[Row, Row]
    outline: list[tuple[Number, Number]] = Field(min_length=3, max_length=MOST_CORNERS)

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """The rows of (N, 3) positions that are inside."""
        outline, projection = np.array(self.outline, np.float32), np.array(self.projection, np.float32)
        x, y = places = projection[:, :3] @ positions.T + projection[:, 3:]
        near = _in_box(places.T, outline.min(axis=0), outline.max(axis=0))
        near = near[np.argsort(y[near])]
        x, y, windings = x[near], y[near], np.zeros(len(near), np.int16)
        for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, -1, axis=0), strict=True):
            level = slice(*np.searchsorted(y, sorted([y0, y1])))  # The points beside this edge.
            left = x[level] < x0 + (y[level] - y0) / (y1 - y0) * (x1 - x0)
            windings[level] += left * np.int16(np.sign(y1 - y0))
        return np.sort(near[windings != 0])


Region = Annotated[Brush | Lasso, Field(discriminator="kind")]


def _in_box(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    inside = np.ones(len(points), bool)
    for axis, least, most in zip(points.T, low, high, strict=True):
        inside &= (axis >= least) & (axis <= most)
    return np.flatnonzero(inside)
