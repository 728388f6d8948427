"""Curves, tubes, solids of revolution and smooth noise. Angles are in radians, and z is up."""

from dataclasses import dataclass

import numpy as np

Profile = np.ndarray | float


@dataclass(frozen=True)
class Pose:
    """A (3,) point and a heading."""

    point: np.ndarray
    azimuth: float
    elevation: float


@dataclass(frozen=True, eq=False)
class Curve:
    """(n, 3) points with their (n,) headings. An elevation past the vertical leans backwards."""

    points: np.ndarray
    azimuth: np.ndarray
    elevation: np.ndarray

    def at(self, fraction: float) -> Pose:
        """The pose at this share of the way along."""
        steps = np.linspace(0, 1, len(self.points))
        columns = (*self.points.T, self.azimuth, self.elevation)
        x, y, z, azimuth, elevation = (float(np.interp(fraction, steps, column)) for column in columns)
        return Pose(np.array([x, y, z]), azimuth, elevation)

    def frames(self, roll: Profile = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """(n, 3) unit vectors to the left of the curve and out of its upper side."""
        left = heading(self.azimuth + np.pi / 2, 0.0)
        above = heading(self.azimuth, self.elevation + np.pi / 2)
        cos, sin = np.cos(roll).reshape(-1, 1), np.sin(roll).reshape(-1, 1)
        return cos * left + sin * above, cos * above - sin * left


def heading(azimuth: Profile, elevation: Profile) -> np.ndarray:
    """(..., 3) unit vectors."""
    azimuth, elevation = np.broadcast_arrays(azimuth, elevation)
    flat = np.cos(elevation)
    return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=-1)


def towards(point: np.ndarray, direction: np.ndarray) -> Pose:
    """The pose at ``point`` that heads along a (3,) vector."""
    x, y, z = direction
    return Pose(point, float(np.arctan2(y, x)), float(np.arctan2(z, np.hypot(x, y))))


def arc(start: Pose, length: float, droop: Profile = 0.0, sway: Profile = 0.0, steps: int = 9) -> Curve:
    """A curve that turns down by ``droop`` and left by ``sway``: totals, or (steps,) running angles."""
    along = np.linspace(0, 1, steps)
    elevation = start.elevation - (droop if np.ndim(droop) else droop * along)
    azimuth = start.azimuth + (sway if np.ndim(sway) else sway * along)
    azimuth, elevation = np.asarray(azimuth), np.asarray(elevation)
    forward = heading(azimuth, elevation)
    strides = (forward[1:] + forward[:-1]) * (length / 2 / (steps - 1))
    return Curve(start.point + np.vstack([np.zeros(3), strides.cumsum(axis=0)]), azimuth, elevation)


def triangulate(grid: np.ndarray) -> np.ndarray:
    """(T, 3, C) triangles that cover an (n, m, C) grid."""
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, grid.shape[-1])


def rings(curve: Curve, radius: Profile, sides: int = 8, flatness: float = 1.0) -> np.ndarray:
    """(n, sides + 1, 3): a ring about each point of a curve, ``flatness`` times as wide as deep."""
    left, above = curve.frames()
    turn = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    spokes = flatness * np.cos(turn) * left[:, None] + np.sin(turn) * above[:, None]
    return curve.points[:, None] + np.reshape(radius, (-1, 1, 1)) * spokes


def tube(curve: Curve, base: float, tip: float, flatness: float = 1.0) -> np.ndarray:
    """(T, 3, 3): a tube that tapers from one radius to another."""
    return triangulate(rings(curve, np.linspace(base, tip, len(curve.points)), flatness=flatness))


def footprint(rng: np.random.Generator, squareness: float, stretch: float = 1.0) -> np.ndarray:
    """(65, 2): a circle of radius one at squareness 2, which tends to a square as that grows."""
    turn = np.linspace(0, 2 * np.pi, 65)
    x, y = np.cos(turn), np.sin(turn)
    outline = (stretch * x + 1j * y) / (abs(x) ** squareness + abs(y) ** squareness) ** (1 / squareness)
    outline = outline * np.exp(1j * rng.uniform(0, np.pi))
    return np.column_stack([outline.real, outline.imag])


def lathe(plan: np.ndarray, profile: np.ndarray | list[tuple[float, float]]) -> np.ndarray:
    """(n, 65, 3): a footprint at each (scale, height) of a profile."""
    scale, height = np.transpose(profile)
    grid = np.empty((len(scale), len(plan), 3))
    grid[..., :2] = scale[:, None, None] * plan
    grid[..., 2] = height[:, None]
    return grid


def ripple(rng: np.random.Generator, points: np.ndarray, wavelength: float, waves: int = 6) -> np.ndarray:
    """Smooth noise of about unit variance at (..., D) points."""
    vectors = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(points.shape[-1]), (points.shape[-1], waves))
    phases = (points @ vectors + rng.uniform(0, 2 * np.pi, waves)).astype(np.float32)
    return np.sin(phases) @ np.full(waves, np.sqrt(2 / waves))


def pipe(points: np.ndarray, radius: Profile, sides: int = 8) -> np.ndarray:
    """(T, 3, 3): a tube through (n, 3) points."""
    forward = np.gradient(points, axis=0)
    aside = np.linalg.eigh(forward.T @ forward)[1][:, 0]
    above = unit(np.cross(forward, aside))
    left = unit(np.cross(above, forward))
    turn = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    spokes = np.cos(turn) * left[:, None] + np.sin(turn) * above[:, None]
    return triangulate(points[:, None] + np.reshape(radius, (-1, 1, 1)) * spokes)


def unit(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) vectors at length one. Zero stays zero."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)
