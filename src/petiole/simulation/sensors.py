"""Scanners: which points of a scene each would see, and how it would blur them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.voxels import size_for_count, voxelise
from petiole.simulation.parts import Span, Surface, between
from petiole.simulation.shapes import heading, ripple, unit

STRAY = -1
_BATCH = 500_000  # Rays at once, which bounds the memory.
_TRIES = 4  # Views from which a point may be sought.
_EVEN_CHANCE = 0.6  # Published clouds are often thinned to an even spacing,
_MOST_EVENED = 200_000  # which is too slow for more points than these.


@dataclass(frozen=True)
class Sensor:
    """The ranges from which a scan is drawn. Lengths are in grains: the size of a typical leaf.

    Attributes:
        share: How often it is drawn.
        elevation: Of the viewpoints, in radians.
        sweep: The angle round the plant that they cover.
        noise: Along the line of sight.
        thickness: Between the two sides of a blade.
        drift: How badly the views are aligned.
        fringe: The share of points on a silhouette that trail off along the line of sight.
        lumps: Of the smooth error that dents whole patches.
        holes: The chance of a scan with patches missing.
        smooth: Whether the reconstruction rounds off detail.
        sees_all: Whether hidden surfaces get points too, as they do when a mesh is sampled.
    """

    share: float
    views: tuple[int, int]
    elevation: Span
    noise: Span
    sweep: float = 2 * np.pi
    thickness: Span = (0.002, 0.02)
    drift: Span = (0.0005, 0.008)
    fringe: Span = (0.005, 0.1)
    lumps: Span = (0.0005, 0.004)
    holes: float = 0.2
    smooth: bool = False
    sees_all: bool = False


# fmt: off
SENSORS = {
    "laser": Sensor(0.44, (5, 24), (-0.5, 1.4), noise=(0.0005, 0.007)),
    "photogrammetry": Sensor(
        0.3, (12, 40), (-0.2, 1.2), noise=(0.002, 0.015), fringe=(0.1, 0.6), lumps=(0.002, 0.014), holes=0.7
    ),
    "phone": Sensor(
        0.13, (10, 30), (-0.4, 1.2), noise=(0.004, 0.025), thickness=(0.03, 0.14), drift=(0.003, 0.02),
        fringe=(0.05, 0.4), lumps=(0.004, 0.02), holes=0.4, smooth=True,
    ),
    "depth": Sensor(0.08, (1, 2), (0.1, 1.0), noise=(0.003, 0.025), sweep=0.8, fringe=(0.1, 0.7)),
    "top": Sensor(0.05, (1, 2), (1.2, 1.57), noise=(0.002, 0.018), fringe=(0.02, 0.4)),
}
# For whole scenes only.
ROUGH_SENSORS = {
    "mesh": Sensor(
        0, (1, 1), (0.0, 1.0), noise=(0.0002, 0.006), thickness=(0.0002, 0.002), drift=(1e-5, 1e-4),
        fringe=(1e-5, 1e-4), lumps=(0.0005, 0.01), holes=0.05, sees_all=True,
    ),
    "blobby": Sensor(
        0, (12, 30), (-0.6, 1.2), noise=(0.004, 0.03), thickness=(0.08, 0.32), drift=(0.003, 0.03),
        fringe=(0.05, 0.4), lumps=(0.008, 0.04), holes=0.2, smooth=True,
    ),
    "field": Sensor(
        0, (2, 8), (0.0, 0.9), noise=(0.015, 0.1), drift=(0.01, 0.09), fringe=(0.2, 0.9), holes=0.4
    ),
}
# fmt: on


def ray_scene(surface: Surface) -> Any:
    """The surface, made ready for casting rays at."""
    from embreex.mesh_construction import TriangleMesh
    from embreex.rtcore_scene import EmbreeScene

    scene = EmbreeScene()
    TriangleMesh(scene, surface.triangles.astype(np.float32))
    return scene


class Scanner:
    """One scan of a surface, from distant viewpoints.

    Args:
        grain: The size of a typical leaf, which sets the scale of all errors.
        grounded: Whether there is ground, so that no view is from below.
    """

    def __init__(
        self, rng: np.random.Generator, sensor: Sensor, surface: Surface, grain: float, grounded: bool
    ) -> None:
        self.rng, self.sensor, self.surface, self.grain = rng, sensor, surface, grain
        self.scene = ray_scene(surface)
        count = int(rng.integers(sensor.views[0], sensor.views[1] + 1))
        azimuths = rng.uniform(0, 2 * np.pi) + sensor.sweep * (np.arange(count) + rng.random(count)) / count
        elevations = rng.uniform(*sensor.elevation, count)
        self.views = heading(azimuths, np.abs(elevations) if grounded else elevations)
        self.drifts = rng.normal(0, grain * between(rng, sensor.drift), (count, 3))
        self.noise, self.thickness = (
            grain * between(rng, sensor.noise),
            grain * between(rng, sensor.thickness),
        )
        self.fringe = between(rng, sensor.fringe)

    def scan(self, count: int, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(count, 3) points, and the (count,) part that each came from, or ``STRAY``.

        ``density`` is relative, per triangle.
        """
        rng = self.rng
        strays = round(count * between(rng, (0.0005, 0.015))) if rng.random() < 0.35 else 0
        evened = count <= _MOST_EVENED and rng.random() < _EVEN_CHANCE
        points, faces, views = (self._evenly_visible if evened else self._visible)(count - strays, density)
        sight, normals = self.views[views], self.surface.normals[faces]
        trail = self._trail(points, sight)
        facing = np.sign((normals * sight).sum(axis=1, keepdims=True))
        lumps = ripple(rng, points, self.grain * between(rng, (0.15, 0.5)), 10) * between(
            rng, self.sensor.lumps
        )
        points += normals * (facing * self.thickness / 2 + self.grain * lumps[:, None]) + self.drifts[views]
        points += sight * (trail + rng.normal(0, self.noise, len(points)))[:, None]
        if self.sensor.smooth:
            points = self._smoothed(points)
        owner = np.where(np.abs(trail) > 0.2 * self.grain, STRAY, self.surface.owner[faces])
        return np.vstack([points, self._strays(points, strays)]), np.append(owner, np.full(strays, STRAY))

    def _hidden(self, points: np.ndarray, sight: np.ndarray) -> np.ndarray:
        origins = (points + 0.004 * self.grain * sight).astype(np.float32)
        return np.asarray(self.scene.run(origins, sight.astype(np.float32), query="OCCLUDED") != -1)

    def _visible(self, count: int, density: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(count, 3) points that some view sees, with their (count,) triangles and views."""
        rng = self.rng
        if rng.random() < self.sensor.holes:
            patches = ripple(
                rng, self.surface.triangles.mean(axis=1), self.grain * between(rng, (0.5, 2)), 12
            )
            density = density * np.clip(3 * (rng.uniform(1.2, 2.4) - patches), 1e-4, 1)
        batches, found, tried = [], 0, 0
        while found < count:
            wanted = int(1.1 * (count - found) * (tried + 1) / (found + 1)) + 100
            points, faces = self.surface.sample(rng, min(wanted, _BATCH), density)
            views = self._witnesses(points, self.surface.normals[faces])
            seen = views >= 0
            batches.append((points[seen], faces[seen], views[seen]))
            found, tried = found + int(seen.sum()), tried + len(seen)
        chosen = rng.permutation(found)[:count]
        points, faces, views = (np.concatenate(column)[chosen] for column in zip(*batches, strict=True))
        return points, faces, views

    def _evenly_visible(self, count: int, density: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same, but with about one point in each cell of a grid, as after the usual thinning."""
        points, faces, views = self._visible(3 * count, density)
        turned = points @ np.linalg.qr(self.rng.normal(size=(3, 3)))[0] * np.sqrt(density[faces, None])
        cells = voxelise(turned, size_for_count(turned, count, 1e-4 * self.grain)).inverse
        repeated = np.ones(len(points), bool)
        repeated[np.unique(cells, return_index=True)[1]] = False
        chosen = self.rng.permutation(np.argsort(repeated, kind="stable")[:count])
        return points[chosen], faces[chosen], views[chosen]

    def _witnesses(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """(N,) a view that sees each point, or -1. A surface seen edge-on returns few points."""
        if self.sensor.sees_all:
            return np.zeros(len(points), int)
        views = np.full(len(points), -1)
        for _ in range(min(_TRIES, len(self.views))):
            pending = np.flatnonzero(views < 0)
            trial = self.rng.integers(len(self.views), size=len(pending))
            returns = self.rng.random(len(pending)) < 1.5 * np.abs(
                (normals[pending] * self.views[trial]).sum(1)
            )
            pending, trial = pending[returns], trial[returns]
            views[pending] = np.where(self._hidden(points[pending], self.views[trial]), -1, trial)
        return views

    def _trail(self, points: np.ndarray, sight: np.ndarray) -> np.ndarray:
        """(N,) errors along the line of sight, for points where a neighbouring ray passes the edge."""
        rng, trail = self.rng, np.zeros(len(points))
        chosen = np.flatnonzero(rng.random(len(points)) < self.fringe)
        aside = unit(np.cross(sight[chosen], rng.normal(size=(len(chosen), 3))))
        behind = points[chosen] + self.grain * (0.02 * aside - 0.15 * sight[chosen])
        edge = chosen[~self._hidden(behind, sight[chosen])]
        trail[edge] = rng.laplace(-0.5, 1, len(edge)) * self.grain * between(rng, (0.012, 0.06))
        return trail

    def _smoothed(self, points: np.ndarray) -> np.ndarray:
        """Points drawn towards their neighbours, which rounds edges and webs over forks."""
        anchors = points[:15_000]
        tree, pull = KDTree(anchors), self.rng.uniform(0.4, 0.9)
        blocks = np.array_split(points, 1 + len(points) // _BATCH)
        means = [anchors[tree.query(block, k=min(10, len(anchors)))[1]].mean(axis=1) for block in blocks]
        return points + pull * (np.vstack(means) - points)

    def _strays(self, points: np.ndarray, count: int) -> np.ndarray:
        """(count, 3) specks and small clumps in the air."""
        rng = self.rng
        clumps = max(1, count // int(rng.choice([1, 1, 12])))
        centres = rng.choice(points, clumps) + rng.normal(
            0, self.grain * between(rng, (0.4, 2.5)), (clumps, 3)
        )
        return rng.choice(centres, count) + rng.normal(0, 0.04 * self.grain, (count, 3))
