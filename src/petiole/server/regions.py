"""The part of a cloud that a gesture covers. The page sends the gesture, so undrawn points count too."""

from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field
from scipy.spatial import KDTree

from petiole.models.spec import Settings

MOST_CORNERS = 10_000
_RASTER = 2048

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
        outline, projection = np.array(self.outline), np.array(self.projection, np.float32)
        low, high = outline.min(axis=0), outline.max(axis=0)
        if (high - low < 1e-12).any():
            return np.zeros(0, np.intp)
        places = positions @ projection[:, :3].T + projection[:, 3]
        near = _in_box(places, low, high)
        zoom = (_RASTER - 1) / (high - low)
        mask = Image.new("1", (_RASTER, _RASTER))
        ImageDraw.Draw(mask).polygon(((outline - low) * zoom).ravel().tolist(), fill=1)
        column, row = ((places[near] - low) * zoom).astype(np.intp).T
        return np.asarray(near[np.asarray(mask)[row, column]])


Region = Annotated[Brush | Lasso, Field(discriminator="kind")]


def _in_box(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    inside = np.ones(len(points), bool)
    for axis, least, most in zip(points.T, low, high, strict=True):
        inside &= (axis >= least) & (axis <= most)
    return np.flatnonzero(inside)
