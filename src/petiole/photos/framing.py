"""What the way the photos were framed says about the subject: where it is, and which way is up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from petiole.geometry.graphs import unit
from petiole.photos.scene import Camera


@dataclass(frozen=True, eq=False)
class Ball:
    """The space that holds the subject. Depth is looked for nowhere else."""

    centre: np.ndarray
    radius: float

    @classmethod
    def framed_by(cls, cameras: Sequence[Camera], points: np.ndarray) -> "Ball":
        """Around what the cameras look at, as large as their pictures, or less if (P, 3) points allow."""
        centres, axes = np.array([c.centre for c in cameras]), np.array([c.rotation[2] for c in cameras])
        across = np.eye(3) - axes[:, :, None] * axes[:, None]
        left, right = across.mean(axis=0), np.einsum("vij,vj->i", across, centres) / len(cameras)
        if len(points):  # Parallel axes meet nowhere.
            left, right = left + 0.01 * np.eye(3), right + 0.01 * np.median(points, axis=0)
        centre = np.linalg.lstsq(left, right)[0]
        fields = np.array([np.hypot(c.width, c.height) / 2 / c.matrix[0, 0] for c in cameras])
        radius = 1.1 * float(np.quantile(fields * np.linalg.norm(centres - centre, axis=1), 0.75))
        away = np.linalg.norm(points - centre, axis=1)
        near = away[(away < radius) & (share_in_frame(cameras, points) > 0.5)]
        if len(near) >= 100:
            radius = float(np.clip(1.5 * np.quantile(near, 0.99), 0.4 * radius, radius))
        return cls(centre, radius)

    def box(self, camera: Camera) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the ball in a picture; the whole picture if it is hardly in it."""
        directions = unit(np.array([step for step in product(range(-2, 3), repeat=3) if any(step)], float))
        uv, depth = camera.project(self.centre + self.radius * directions)
        size = camera.width, camera.height
        low, high = (corner.clip(0, size).astype(int) for corner in (uv.min(axis=0), uv.max(axis=0)))
        if depth.min() <= 0 or (high - low).min() < 64:
            return 0, 0, *size
        return int(low[0]), int(low[1]), int(high[0]), int(high[1])

    def depths(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """(H, W) depths at which each pixel's ray enters and leaves the ball; equal if it misses."""
        rays, centre = camera.rays(), camera.rotation @ self.centre + camera.translation
        lengths, along = np.einsum("hwi,hwi->hw", rays, rays), rays @ centre
        half = np.sqrt((along**2 - lengths * (centre @ centre - self.radius**2)).clip(0))
        nearest = 0.15 * np.linalg.norm(centre)
        return ((along - half) / lengths).clip(nearest), ((along + half) / lengths).clip(nearest)


def share_in_frame(cameras: Sequence[Camera], xyz: np.ndarray) -> np.ndarray:
    """(N,) share of the pictures that each of (N, 3) points falls in, hidden or not."""
    count = np.zeros(len(xyz))
    for camera in cameras:
        count[camera.pixels(xyz)[0]] += 1
    return count / len(cameras)


def rough_up(cameras: Sequence[Camera]) -> np.ndarray:
    """(3,) up, supposing that cameras are held level and look down more than up.

    The pictures' level edge is the one that turns most on the way round, so photos may lie on their side.
    """
    right, down, forward = np.array([camera.rotation for camera in cameras]).transpose(1, 0, 2)
    if np.linalg.norm(down.mean(axis=0)) < np.linalg.norm(right.mean(axis=0)) - 0.1:
        right, down = down, right
        guess = -forward.mean(axis=0) + 0.05 * down.mean(axis=0)
    else:
        guess = -2.5 * forward.mean(axis=0) - down.mean(axis=0)
    # Level edges that are all parallel leave up open within a plane: then the pictures' top decides.
    top = unit(down.mean(axis=0))
    up = np.linalg.eigh(right.T @ right / len(right) - 0.01 * np.outer(top, top))[1][:, 0]
    return np.asarray(up if up @ guess >= 0 else -up)
