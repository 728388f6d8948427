"""Photos of a simulated plant on a turntable, before a still background.

The frame turns with the plant: it is in metres with z up, and the camera seems to circle it.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter

from petiole.geometry.graphs import subsample
from petiole.geometry.voxels import group_sums
from petiole.simulation import materials
from petiole.simulation.flat_rosettes import FLAT_ROSETTE, flat_rosette
from petiole.simulation.herbs import GOLDEN_ANGLE
from petiole.simulation.parts import Organ, Part, Surface
from petiole.simulation.scenes import scene
from petiole.simulation.shapes import heading, ripple, triangulate, unit
from petiole.simulation.surroundings import flowerpot

_FOCAL = 1.15  # In long sides of the photo, about as on a phone.
_SPECKLE = 4.0  # In pixels.
_TILE = 4  # Each pixel of a square this wide looks for shade in another direction.
_RANKS = np.arange(_TILE**2)
_LAMPS = heading(GOLDEN_ANGLE * _RANKS, np.arcsin(np.sqrt((_RANKS + 0.5) / _TILE**2))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Shot:
    """A photo and its truth. A point lies at ``rotation @ xyz + translation`` for the camera, as in COLMAP.

    Attributes:
        image: (H, W, 3) uint8.
        depth: (H, W) float32 along the camera's axis; 0 on the background.
        normals: (H, W, 3) float32 in the camera's frame, facing it.
        owner: (H, W) the part that each pixel shows; -1 on the background.
    """

    rotation: np.ndarray
    translation: np.ndarray
    image: np.ndarray
    depth: np.ndarray
    normals: np.ndarray
    owner: np.ndarray


class Turntable:
    """A potted plant under a dome of light, and a camera that looks down on it by 30 to 45 degrees.

    Attributes:
        parts: The plant's, then the soil, the pot, the turntable and its rim.
        diameter: Of the turntable's rim, outside.
        intrinsics: (3, 3), with the centre of the first pixel at (0.5, 0.5).
        pixel: The width that a pixel covers at the plant.
    """

    def __init__(self, rng: np.random.Generator, species: str, size: int) -> None:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        plant = flat_rosette(rng) if species == FLAT_ROSETTE else scene(rng, species, "none", 1)
        pot = flowerpot(rng, rng.uniform(0.13, 0.2) * np.ptp(Surface(plant).triangles, axis=(0, 1)).max())
        self.diameter = float(rng.uniform(1.8, 2.2) * np.ptp(pot[1].triangles[..., 0]))
        self.parts = [*plant, *pot, *_platter(self.diameter / 2, pot[1].triangles[..., 2].min())]
        self._rng, self._surface = rng, Surface(self.parts)
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, self._surface.triangles.astype(np.float32))
        self._normals = _smooth_normals(self._surface)
        self._aim(size, np.radians(rng.uniform(30, 45)))
        stand = [materials.SOIL, materials.pot_material(rng), materials.CORK, materials.RIM]
        self._paint = materials.Paint(
            rng, materials.plant_materials(rng, plant) + stand, _SPECKLE * self.pixel
        )
        self._background = _backdrop(rng, *self.shape)

    def shoot(self, turn: float) -> Shot:
        """The photo after the table has turned by this many radians."""
        rotation = _looking(turn, self._elevation)
        camera = self._target - self._distance * rotation[2]
        rays = (self.rays @ rotation).astype(np.float32).reshape(-1, 3)
        hits = self._scene.run(np.tile(camera.astype(np.float32), (len(rays), 1)), rays, output=1)
        hit = np.flatnonzero(hits["geomID"] >= 0)
        faces, depth, u, v = (hits[name][hit] for name in ("primID", "tfar", "u", "v"))
        rays, owner = rays[hit], self._surface.owner[faces]
        xyz = camera + rays * depth[:, None]
        normals = unit(np.einsum("cn,ncx->nx", np.stack([1 - u - v, u, v]), self._normals[faces]))
        normals *= -np.sign(np.einsum("nx,nx->n", normals, rays))[:, None]

        image = self._background.copy()
        light = self._light(hit, xyz, normals, rotation[2])
        image.reshape(-1, 3)[hit] = self._paint(xyz, owner) * light[:, None]
        image = gaussian_filter(image, (0.6, 0.6, 0)) + 0.006 * self._rng.standard_normal(image.shape, "f")
        return Shot(
            rotation,
            -rotation @ camera,
            (255 * image.clip(0, 1)).round().astype(np.uint8),
            self._spread(hit, depth, 0),
            self._spread(hit, (normals @ rotation.T).astype(np.float32), 0),
            self._spread(hit, owner, -1),
        )

    def _aim(self, size: int, elevation: float) -> None:
        """Aim the camera, upright or across, so that it comes as near as it can with everything in frame."""
        corners = self._surface.triangles[subsample(len(self._surface.triangles), 5000), 0]
        turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        seen = np.concatenate([corners @ _looking(turn, elevation).T for turn in turns])
        focal, short = _FOCAL * size, size * 3 // 4

        def distance(level: float, shape: tuple[int, int]) -> float:
            offsets = seen - level * _looking(0, elevation)[:, 2]
            return float((abs(offsets[:, 1::-1]) * focal / shape / 0.48 - offsets[:, 2:]).max())

        levels = np.linspace(corners[:, 2].min(), corners[:, 2].max(), 16)
        level, self.shape = min(
            product(levels, [(short, size), (size, short)]), key=lambda aim: distance(*aim)
        )
        self._elevation, self._target = elevation, np.array([0, 0, level])
        self._distance, (height, width) = distance(level, self.shape), self.shape
        self.pixel = float(self._distance / focal)
        self.intrinsics = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        rows, columns = np.indices(self.shape) + 0.5
        self.rays = np.dstack([columns, rows, np.ones(self.shape)]) @ np.linalg.inv(self.intrinsics).T

    def _light(
        self, hit: np.ndarray, xyz: np.ndarray, normals: np.ndarray, forward: np.ndarray
    ) -> np.ndarray:
        """(N,) brightness at the pixels `hit`: the room, the dome, and a weak lamp beside the camera."""
        rows, columns = np.divmod(hit, self.shape[1])
        lamps = _LAMPS[rows % _TILE * _TILE + columns % _TILE]
        origins = (xyz + 0.5 * self.pixel * normals).astype(np.float32)
        is_lit = self._scene.run(origins, lamps, query="OCCLUDED") == -1
        lit, shown = (
            uniform_filter(self._spread(hit, values.astype(np.float32), 0), _TILE)[rows, columns]
            for values in (is_lit, np.ones(len(hit)))
        )
        return np.asarray(0.42 + 0.52 * lit / shown + 0.18 * abs(normals @ forward))

    def _spread(self, hit: np.ndarray, values: np.ndarray, empty: int) -> np.ndarray:
        image = np.full((*self.shape, *values.shape[1:]), empty, values.dtype)
        image.reshape(-1, *values.shape[1:])[hit] = values
        return image


def _looking(turn: float, elevation: float) -> np.ndarray:
    """(3, 3): the right, down and forward axes of a level camera."""
    right, forward = heading(turn + np.pi / 2, 0.0), -heading(turn, elevation)
    return np.stack([right, np.cross(forward, right), forward])


def _platter(radius: float, level: float) -> list[Part]:
    """The turntable's top and its raised rim."""
    circle = heading(np.linspace(0, 2 * np.pi, 129), 0.0)
    top = [(0.0, 0.0), (0.96, 0.0)]
    rim = [(0.96, 0.0), (0.96, 0.03), (1.0, 0.03), (1.0, -0.1)]
    grids = [np.array([radius * (r * circle + (0, 0, z)) for r, z in profile]) for profile in (top, rim)]
    return [Part(triangulate(grid + np.array([0, 0, level])), Organ.SOIL) for grid in grids]


def _smooth_normals(surface: Surface) -> np.ndarray:
    """(T, 3, 3) normals at the triangles' corners: shared with their neighbours, except over a crease."""
    keys = np.column_stack([surface.triangles.reshape(-1, 3).round(7), surface.owner.repeat(3)])
    vertex = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    flat = surface.normals.repeat(3, axis=0)
    shared = unit(group_sums(vertex, flat))[vertex]
    smooth = (shared * flat).sum(axis=1, keepdims=True) > 0.8
    return np.where(smooth, shared, flat).astype(np.float32).reshape(-1, 3, 3)


def _backdrop(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """(H, W, 3): a grey cloth with folds and marks, whose features stay put while the plant turns."""
    pixels = np.indices((height, width)).transpose(1, 2, 0) / max(height, width)
    marks = gaussian_filter(rng.normal(size=(height, width)), 3.0)
    shade = 1 + 0.05 * ripple(rng, pixels * (0.2, 1), 0.15) - 0.2 * (marks > 2.3 * marks.std())
    return np.asarray(shade[..., None] * rng.uniform(0.6, 0.85) * rng.normal(1, 0.015, 3), np.float32)
