"""Curved leaves whose traits are known exactly, and the ways in which scanners and software sample them."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation


@dataclass(frozen=True)
class Leaf:
    """A blade that starts at the origin. Angles are in degrees.

    The midrib leaves at ``pitch`` above the horizontal and droops by ``bend``. The cross-section is an arc of
    ``curl`` whose halves are each raised by ``fold``, and it turns by ``twist`` from base to tip.
    """

    length: float = 100.0
    width: float = 45.0
    pitch: float = 30.0
    azimuth: float = 0.0
    bend: float = 0.0
    curl: float = 0.0
    fold: float = 0.0
    twist: float = 0.0
    widest: float = 0.45
    taper: float = 0.7
    lobes: int = 0

    def half_width(self, s):
        t = np.clip(s / self.length, 0, 1)
        outline = np.abs(np.sin(np.pi * t ** (np.log(0.5) / np.log(self.widest)))) ** self.taper
        lobed = 1 - 0.55 * np.sin(np.pi * self.lobes * (t - self.widest)) ** 2
        return self.width / 2 * outline * lobed

    def at(self, s, v):
        """(N, 3) points at distance s along the midrib and v across it."""
        pitch, bend, curl, fold, twist = np.radians([self.pitch, self.bend, self.curl, self.fold, self.twist])
        t = s / self.length

        def heading(angle):
            return np.stack([np.cos(angle), 0 * angle, np.sin(angle)], axis=-1)

        midrib = (s * np.sinc(bend * t / 2 / np.pi))[:, None] * heading(pitch - bend * t / 2)
        half = curl * np.abs(v) / self.width / 2
        chord = np.abs(v) * np.sinc(half / np.pi)
        section = (
            (np.sign(v) * np.cos(fold + half) + 1j * np.sin(fold + half)) * chord * np.exp(1j * twist * t)
        )
        xyz = (
            midrib
            + np.outer(section.real, [0, 1, 0])
            + section.imag[:, None] * heading(pitch - bend * t + np.pi / 2)
        )
        return Rotation.from_euler("z", self.azimuth, degrees=True).apply(xyz)

    def vector_area(self, s, v):
        step = 1e-5 * self.width
        here = self.at(s, v)
        return np.cross(self.at(s + step, v) - here, self.at(s, v + step) - here) / step**2

    def truth(self):
        s, share = (grid.ravel() for grid in np.meshgrid(np.arange(0.5, 200) / 200, np.arange(-9.5, 10) / 10))
        half = self.half_width(s * self.length)
        patches = self.vector_area(s * self.length, share * half) * (half * self.length / 2000)[:, None]
        normal = patches.sum(axis=0)
        return {
            "area": np.linalg.norm(patches, axis=1).sum(),
            "length": self.length,
            "width": 2 * half.max(),
            "inclination": np.degrees(np.arccos(abs(normal[2]) / np.linalg.norm(normal))),
        }

    def sample(self, count, sampling="random", *, noise=0.0, thickness=0.0, seed=0):
        """About ``count`` points. With a thickness, both faces are scanned."""
        rng = np.random.default_rng(seed)
        pool = {"farthest": 12 * count, "voxels": 20 * count}.get(sampling, count)
        s, v = {"grid": self._grid, "mesh": self._mesh}.get(sampling, self._random)(pool, rng)
        xyz = self.at(s, v) + rng.normal(0, noise, (len(s), 3))
        if thickness:
            normal = self.vector_area(s, v)
            normal /= np.linalg.norm(normal, axis=1, keepdims=True)
            xyz += normal * rng.choice([-0.5, 0.5], (len(s), 1)) * thickness
        if sampling == "farthest":
            return _farthest(xyz, count)
        if sampling == "voxels":
            return _voxel_means(xyz, 1.25 * np.sqrt(self.truth()["area"] / count))
        return xyz

    def _random(self, count, rng):
        s, v = rng.uniform([0, -self.width / 2], [self.length, self.width / 2], (4 * count, 2)).T
        stretch = np.linalg.norm(self.vector_area(s, v), axis=1)
        keep = (np.abs(v) < self.half_width(s)) & (rng.uniform(0, stretch.max(), len(s)) < stretch)
        return s[keep][:count], v[keep][:count]

    def _grid(self, count, rng):
        """A square grid at any angle, cut off by the outline, as a scanner's rays are."""
        step = np.sqrt(self.truth()["area"] / count)
        reach = np.hypot(self.length, self.width) / 2
        line = np.arange(-reach, reach, step)
        grid = np.add.outer(line, 1j * line).ravel() + step * complex(*rng.random(2))
        grid = grid * np.exp(2j * np.pi * rng.random()) + self.length / 2
        grid = grid[
            (np.abs(grid.real - self.length / 2) < self.length / 2)
            & (np.abs(grid.imag) < self.half_width(grid.real))
        ]
        return grid.real, grid.imag

    def _mesh(self, count, _):
        """The vertices of a mesh: rows that reach the outline and crowd at the ends."""
        across = max(3, round(np.sqrt(count * self.width / self.length)))
        s, share = np.meshgrid(np.linspace(0, self.length, count // across), np.linspace(-1, 1, across))
        return s.ravel(), (share * self.half_width(s)).ravel()


def _farthest(xyz, count):
    chosen, distance = [0], np.full(len(xyz), np.inf)
    for _ in range(count - 1):
        offset = xyz - xyz[chosen[-1]]
        distance = np.minimum(distance, np.einsum("ij,ij->i", offset, offset))
        chosen.append(distance.argmax())
    return xyz[chosen]


def _voxel_means(xyz, size):
    cells = np.floor((xyz - xyz.min(axis=0)) / size).astype(np.int64) @ [1, 2**20, 2**40]
    _, inverse, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(inverse, column) / counts for column in xyz.T], axis=1)


SHAPES = ("arched", "curled", "folded", "grass", "lobed")
SAMPLINGS = ("random", "grid", "farthest", "voxels", "mesh")


def random_leaf(shape, seed):
    between = np.random.default_rng(seed).uniform
    usual = {
        "width": between(30, 65),
        "pitch": between(-10, 70),
        "azimuth": between(0, 360),
        "bend": between(10, 70),
        "widest": between(0.35, 0.55),
        "taper": between(0.5, 1.0),
    }
    particular = {
        "arched": {"bend": between(40, 130)},
        "curled": {"curl": between(-200, 200)},
        "folded": {"fold": between(20, 55)},
        "grass": {
            "width": between(5, 12),
            "bend": between(40, 160),
            "twist": between(-180, 180),
            "fold": between(0, 25),
        },
        "lobed": {"lobes": int(between(2, 5)), "curl": between(-60, 60)},
    }
    return Leaf(**usual | particular[shape])


POINTS = (100, 500, 2500)
# Noise and thickness, in the size of the leaf.
SCANS = {"clean": (0.0, 0.0), "noisy": (0.01, 0.0), "two-sided": (0.003, 0.04)}


def scanned_leaves(first_seed):
    """For each combination of shape, sampling, points and scan: those, the true traits, and the points."""
    for seed, case in enumerate(product(SHAPES, SAMPLINGS, POINTS, SCANS), first_seed):
        shape, sampling, points, scan = case
        leaf = random_leaf(shape, seed)
        truth = leaf.truth()
        noise, thickness = np.multiply(SCANS[scan], min(np.sqrt(truth["area"]), 2.5 * truth["width"]))
        yield case, truth, leaf.sample(points, sampling, noise=noise, thickness=thickness, seed=seed)
