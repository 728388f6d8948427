"""Circles of known size: the edge of a turntable and the rim of a pot."""

from dataclasses import dataclass

import numpy as np

_SECTORS = 180  # Two degrees each, so that the outline follows a rim that leaves hide in part.
_TRIALS = 500  # With half of the outline on the circle, one in eight succeeds.
_TOLERANCE = 0.025  # Of the radius.
_LEAST_ARC = 0.5  # A shorter arc gives no radius that can be trusted.


@dataclass(frozen=True, eq=False)
class Circle:
    """A level circle: its (3,) centre and its radius."""

    centre: np.ndarray
    radius: float

    def points(self, scale: float = 1.0) -> np.ndarray:
        """(S, 3) points around it, with its radius times `scale`."""
        angles = np.linspace(0, 2 * np.pi, _SECTORS, endpoint=False)
        return self.centre + scale * self.radius * np.column_stack(
            [np.cos(angles), np.sin(angles), 0 * angles]
        )


def outline_circle(xyz: np.ndarray) -> Circle | None:
    """By RANSAC, the circle that bounds (N, 3) level points for half its length or more, if there is one."""
    if len(xyz) < _SECTORS:
        return None
    middle = np.quantile(xyz[:, :2], [0.02, 0.98], axis=0).mean(axis=0)
    outline = _outline(xyz[:, :2] - middle)
    triples = outline[np.random.default_rng(0).integers(len(outline), size=(_TRIALS, 3))]
    on = max((_near(outline, *_fit(triple)) for triple in triples), key=np.count_nonzero)
    for _ in range(3):
        if on.sum() < 0.8 * _LEAST_ARC * _SECTORS:
            return None
        centre, radius = _fit(outline[on])
        on = _near(outline, centre, radius)
    if on.sum() < _LEAST_ARC * _SECTORS:
        return None
    return Circle(np.array([*(middle + centre), np.median(xyz[:, 2])]), radius)


def _outline(xy: np.ndarray) -> np.ndarray:
    """The farthest of (N, 2) points in each direction from the origin."""
    outwards = xy[np.argsort(-np.linalg.norm(xy, axis=1))]
    sectors = np.arctan2(*outwards.T) // (2 * np.pi / _SECTORS)
    return np.asarray(outwards[np.unique(sectors, return_index=True)[1]])


def _fit(xy: np.ndarray) -> tuple[np.ndarray, float]:
    """The least-squares centre and radius."""
    solution = np.linalg.lstsq(np.column_stack([2 * xy, np.ones(len(xy))]), (xy**2).sum(axis=1))[0]
    return solution[:2], float(np.sqrt(abs(solution[2] + solution[:2] @ solution[:2])))


def _near(xy: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    tolerance = _TOLERANCE * min(radius, float(np.abs(xy).max()))  # A vast circle would hold any line.
    return np.asarray(np.abs(np.linalg.norm(xy - centre, axis=1) - radius) < tolerance)
