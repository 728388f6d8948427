"""From a view's masks to the points of the cloud (the paper's equations 1 to 3)."""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.graphs import unit
from petiole.photos.scene import View

DEPTH_TOLERANCE = 0.005
ANGLE_WEIGHT = 0.9
_MARGIN = 0.04


@dataclass(frozen=True, eq=False)
class Sighting:
    """The M points that a view shows.

    Attributes:
        rows: (M,) their indices.
        places: (M, 2) where, as shares of the picture's width and height.
        confidence: (M,) from 0 to 1: high for a surface that is near, and faces the camera.
    """

    rows: np.ndarray
    places: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class Window:
    """A part of a photo, in pixels."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, view: View, places: np.ndarray) -> "Window":
        """The box round (M, 2) places in a view, with a margin."""
        size = np.array([view.camera.width, view.camera.height])
        low, high = places.min(axis=0) * size, places.max(axis=0) * size
        margin = _MARGIN * (high - low).max() + 4
        return cls(*np.clip([low - margin, high + margin], 0, size).astype(int).ravel().tolist())

    def cut(self, view: View) -> np.ndarray:
        """Its pixels."""
        return view.image[self.top : self.bottom, self.left : self.right]

    def within(self, view: View, places: np.ndarray) -> np.ndarray:
        """(M, 2) places in the view, as shares of this window."""
        pixels = places * (view.camera.width, view.camera.height) - (self.left, self.top)
        return np.asarray(pixels / (self.right - self.left, self.bottom - self.top))


def sight(view: View, xyz: np.ndarray) -> Sighting:
    """Those of (N, 3) points whose depth agrees with the view's, so that nothing hides them."""
    camera = view.depth_camera
    rows, v, u, z = camera.pixels(xyz)
    depth = view.depth[v, u]
    agree = np.abs(depth - z) < DEPTH_TOLERANCE * depth
    rows, normals, depth = rows[agree], view.normals[v[agree], u[agree]], depth[agree]
    facing = -(unit((xyz[rows] - camera.centre) @ camera.rotation.T) * normals).sum(axis=1)
    far = depth.max(initial=0)
    nearness = (far - depth) / ((far - depth.min(initial=far)) or 1)
    confidence = ANGLE_WEIGHT * facing.clip(min=0) + (1 - ANGLE_WEIGHT) * nearness
    return Sighting(rows, camera.project(xyz[rows])[0] / (camera.width, camera.height), confidence)


def look_up(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(M,) pixels of an (h, w) picture at (M, 2) shares of its width and height."""
    size = np.array(picture.shape[::-1])
    columns, rows = np.clip(places * size, 0, size - 1).astype(int).T
    return np.asarray(picture[rows, columns])
