"""Floors, turntables and walls: the large planes that have nothing behind them. And ground cover."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from petiole.geometry.graphs import subsample
from petiole.geometry.voxels import rms_radius
from petiole.photos.colours import is_green
from petiole.photos.framing import Ball, share_in_frame
from petiole.photos.fusion import surface_normals
from petiole.photos.scene import Camera

_MOST_PLANES = 6
_CANDIDATES = 150
_LEVEL = np.cos(np.radians(25))
_SECTORS = 12
_COVER_RELIEF = 0.5  # Of the distance to the plant. What is rougher is a hedge, or the plant's own crown.
_COVER_TOP = 0.98  # The quantile of its heights. A few stalks may stand above it.


@dataclass(frozen=True, eq=False)
class Plane:
    """A point of it, and its normal on the side of the cameras. A `green` one is a lawn or a painted wall."""

    origin: np.ndarray
    normal: np.ndarray
    green: bool = False

    @classmethod
    def through(cls, xyz: np.ndarray, front: np.ndarray) -> "Plane":
        origin = xyz.mean(axis=0)
        normal = np.linalg.eigh((xyz - origin).T @ (xyz - origin))[1][:, 0]
        return cls(origin, normal if normal @ (front - origin) > 0 else -normal)

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        return np.asarray((xyz - self.origin) @ self.normal)

    def is_level(self, up: np.ndarray) -> bool:
        return bool(self.normal @ up > _LEVEL)

    def claims(self, xyz: np.ndarray, colours: np.ndarray, cell: float) -> np.ndarray:
        """(N,) bool: the points on or behind it, but for leaves that touch it or hang past it."""
        return np.asarray((self.heights(xyz) < 1.5 * cell) & (self.green | ~is_green(colours, vivid=True)))


def find_planes(
    xyz: np.ndarray, colours: np.ndarray, cell: float, cameras: Sequence[Camera], ball: Ball, up: np.ndarray
) -> list[Plane]:
    """The backdrop among (N, 3) points that lie `cell` apart, from the outside in."""
    green, normals, framed = is_green(colours, vivid=True), surface_normals(xyz), share_in_frame(cameras, xyz)
    centres = np.array([camera.centre for camera in cameras])
    fewest, planes = 0.01 * len(xyz), list[Plane]()

    def as_backdrop(seed: int) -> tuple[int, Plane] | None:
        """The plane through a point and how many lie on it, if it is a backdrop."""
        plane = Plane(xyz[seed], normals[seed])
        for tolerance in (3.0, 1.5, 1.0, 0.7):
            on = (np.abs(plane.heights(xyz)) < tolerance * cell) & (np.abs(normals @ plane.normal) > 0.85)
            if on.sum() < max(fewest, 30):
                return None
            plane = Plane.through(xyz[on], centres.mean(axis=0))
        heights, level = plane.heights(xyz), plane.is_level(up)
        plane = Plane(plane.origin, plane.normal, bool(green[on].mean() > 0.5))
        endless = framed[on].mean() < 0.7
        carries = (~green & (heights > 3 * cell)).sum() > 0.1 * on.sum()  # Otherwise it is the plant's soil.
        extent = rms_radius(xyz[on])
        thickness = min(0.5 * extent, 0.06 * ball.radius) if level else 0  # As of a turntable.
        behind = heights < -max(3 * cell, thickness)
        fits = (
            (behind & ~green).sum() < 0.25 * on.sum()
            and (not level or behind.sum() < on.sum())
            and (level or (plane.heights(centres) > 0).mean() > 0.9)
            and extent > (0.07 if level else 0.2) * ball.radius
            and (endless or (carries and not plane.green))
        )
        return (int(on.sum()), plane) if fits else None

    while len(planes) < _MOST_PLANES:
        found = [one for seed in subsample(len(xyz), _CANDIDATES) if (one := as_backdrop(seed))]
        if not found:
            break
        planes.append(max(found, key=lambda one: one[0])[1])
        rest = ~planes[-1].claims(xyz, colours, cell)
        xyz, colours, green, normals, framed = (of[rest] for of in (xyz, colours, green, normals, framed))
    return planes


def find_cover(
    xyz: np.ndarray, colours: np.ndarray, framed: np.ndarray, cell: float, ball: Ball
) -> np.ndarray:
    """(N,) bool for upright points: a low green layer, such as grass or clover, that the plant rises from.

    It is known by its part far from what the cameras look at, which runs out of their pictures on all sides.

    Args:
        framed: (N,) share of the pictures that each point falls in.
    """
    nothing, offset = np.zeros(len(xyz), bool), xyz[:, :2] - ball.centre[:2]
    aside = np.linalg.norm(offset, axis=1)
    outer = (framed < 0.8) & (aside > 0.6 * np.quantile(aside, 0.95))
    sectors = (np.arctan2(*offset[outer].T) % (2 * np.pi) * _SECTORS / (2 * np.pi)).astype(int)
    around = np.sum(np.bincount(sectors) > 0.002 * len(xyz)) >= _SECTORS // 2
    if not around or is_green(colours[outer]).mean() < 0.4:
        return nothing
    ground = Plane.through(xyz[outer], ball.centre + np.array([0, 0, 10 * ball.radius]))
    heights = ground.heights(xyz)
    bottom, top = np.quantile(heights[outer], [1 - _COVER_TOP, _COVER_TOP])
    is_layer = ground.is_level(np.eye(3)[2]) and top - bottom < _COVER_RELIEF * np.median(aside[outer])
    cover = heights < top + cell
    # A crown has its pot below it, and a flat plant that fills the pictures has nothing above it.
    if not is_layer or np.mean(heights < bottom - 3 * cell) > 0.05 or np.mean(~cover & ~outer) < 0.01:
        return nothing
    return np.asarray(cover | outer)
