"""What reconstruction hands to segmentation: posed views with depth, and the plant's cloud.

Cameras are as in COLMAP: x right, y down, z forward, and the first pixel's centre at (0.5, 0.5). So the
position (u, v) lies in ``image[int(v), int(u)]``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from petiole.core.cloud import Cloud


def resampled(picture: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The nearest pixels of a picture, for one of this height and width."""
    rows, columns = (
        ((np.arange(shape[axis]) + 0.5) * picture.shape[axis] / shape[axis]).astype(int) for axis in (0, 1)
    )
    return picture.take(rows, axis=0).take(columns, axis=1)


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole without distortion. A point's place in its frame is ``rotation @ xyz + translation``.

    Attributes:
        matrix: (3, 3) intrinsics, in pixels.
    """

    width: int
    height: int
    matrix: np.ndarray
    rotation: np.ndarray
    translation: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        """(3,) where the camera stands."""
        return np.asarray(-self.rotation.T @ self.translation)

    def project(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 2) positions u, v and (N,) depths of (N, 3) points. Behind the camera, u and v are -1."""
        seen = xyz @ (self.matrix @ self.rotation).T + self.matrix @ self.translation
        depth = seen[:, 2:]
        return np.divide(seen[:, :2], depth, out=np.full((len(xyz), 2), -1.0), where=depth > 0), depth[:, 0]

    def pixels(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For those of (N, 3) points that fall in the picture: their indices, rows, columns and depths."""
        uv, depth = self.project(xyz)
        u, v = uv.T
        inside = np.flatnonzero((u >= 0) & (u < self.width) & (v >= 0) & (v < self.height))
        return inside, v[inside].astype(np.intp), u[inside].astype(np.intp), depth[inside]

    def unproject(self, uv: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """The (N, 3) points at (N, 2) positions and (N,) depths."""
        rays = np.column_stack([uv, np.ones(len(uv))]) @ np.linalg.inv(self.matrix).T
        return np.asarray((rays * depth[:, None] - self.translation) @ self.rotation)

    def rays(self) -> np.ndarray:
        """(H, W, 3) the point at depth one behind each pixel's centre, in the camera's frame."""
        (fx, _, cx), (_, fy, cy), _ = self.matrix
        x, y = (np.arange(self.width) + 0.5 - cx) / fx, (np.arange(self.height) + 0.5 - cy) / fy
        return np.stack(np.broadcast_arrays(x, y[:, None], 1.0), axis=-1)

    def resized(self, width: int, height: int) -> "Camera":
        """The camera of the same picture at another size."""
        matrix = np.diag([width / self.width, height / self.height, 1.0]) @ self.matrix
        return replace(self, width=width, height=height, matrix=matrix)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> "Camera":
        """The camera of ``image[top:bottom, left:right]``."""
        matrix = self.matrix - np.outer([left, top, 0], [0, 0, 1])
        return replace(self, width=right - left, height=bottom - top, matrix=matrix)

    def moved(self, rotation: np.ndarray, origin: np.ndarray, scale: float) -> "Camera":
        """This camera in the world whose points are ``scale * rotation @ (xyz - origin)``."""
        translation = scale * (self.translation + self.rotation @ origin)
        return replace(self, rotation=self.rotation @ rotation.T, translation=translation)


@dataclass(frozen=True, eq=False)
class View:
    """A posed photo, upright and undistorted. The maps cover the same picture, perhaps with fewer pixels.

    Attributes:
        camera: The camera of `image`.
        image: (H, W, 3) uint8 RGB.
        depth: (h, w) float32 distance along the camera's z; 0 where it is unknown.
        normals: (h, w, 3) float32 unit normals in the camera's frame, facing it; 0 where depth is.
        still: (H, W) bool: the background of a fixed camera, if there is one. It gets no depth.
    """

    name: str
    camera: Camera
    image: np.ndarray
    depth: np.ndarray
    normals: np.ndarray
    still: np.ndarray | None = None

    def still_at(self, shape: tuple[int, ...]) -> np.ndarray:
        """`still` for a picture of this height and width."""
        return np.zeros(shape[:2], bool) if self.still is None else resampled(self.still, shape)

    @property
    def depth_camera(self) -> Camera:
        """The camera of `depth` and `normals`."""
        return self.camera.resized(self.depth.shape[1], self.depth.shape[0])


@dataclass(frozen=True, eq=False)
class Scene:
    """One plant, cleaned, and its views in the order of their names. All are in one frame, with z up.

    Attributes:
        cloud: With uint8 ``red``, ``green`` and ``blue``. In metres if its unit says so.
        normals: (N, 3) float32 unit normals in that frame, on the side from which a point was seen.
        pot: (N,) bool: the points of the pot and its soil, which are never a leaf.
        unregistered: The photos for which no pose was found.
    """

    views: tuple[View, ...]
    cloud: Cloud
    normals: np.ndarray
    pot: np.ndarray
    unregistered: tuple[str, ...] = ()

    @property
    def pixel(self) -> float:
        """The usual width that a pixel of a photo covers at the plant; 0 without views."""
        middle = self.cloud.xyz.mean(axis=0)
        widths = [np.linalg.norm(v.camera.centre - middle) / v.camera.matrix[0, 0] for v in self.views]
        return float(np.median(widths or [0]))

    @property
    def colours(self) -> np.ndarray:
        """(N, 3) uint8 RGB."""
        return np.column_stack([self.cloud.fields[name] for name in ("red", "green", "blue")])
