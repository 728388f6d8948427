"""The region that a blade's points cover once they are laid out flat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial
from scipy.spatial import Delaunay

from petiole.geometry.graphs import components

GAP = 2.8  # An empty circle this many times the usual one is no accident of sampling.


@dataclass(frozen=True)
class Sections:
    """S cuts across a blade, in coordinates along and across its ``axis``.

    Attributes:
        ends: Where the blade starts and stops along the axis.
        along, right, left: (S,) the place of each cut, and of its two ends.
    """

    axis: complex
    ends: tuple[float, float]
    along: np.ndarray
    right: np.ndarray
    left: np.ndarray

    @cached_property
    def middle(self) -> Polynomial:
        """The midrib's offset from the axis. The longer the blade, the more it may wind."""
        widths = self.left - self.right
        degree = min(int(np.clip(np.ptp(self.ends) / widths.max(), 1, 5)), len(widths) - 1)
        return Polynomial.fit(self.along, self.right + widths / 2, degree, self.ends, w=np.sqrt(widths))

    @property
    def area(self) -> float:
        """Of all that lies between the two edges, breaks included."""
        return float(
            np.trapezoid(np.pad(self.left - self.right, 1), [self.ends[0], *self.along, self.ends[1]])
        )

    @property
    def asymmetry(self) -> float:
        lopsided = np.abs(self.left + self.right - 2 * self.middle(self.along))
        return float(lopsided.sum() / (self.left - self.right).sum())

    def centre_line(self) -> np.ndarray:
        """(17, 2) chart points from base to tip."""
        along = np.linspace(*self.ends, 17)
        return self._in_chart(along, self.middle(along))

    def chords(self) -> np.ndarray:
        """(S, 9, 2) chart points along each cut."""
        return self._in_chart(self.along[:, None], np.linspace(self.right, self.left, 9, axis=1))

    def _in_chart(self, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        points = (along + 1j * across) * self.axis
        return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class Outline:
    """An alpha shape (Edelsbrunner et al. 1983) with its holes filled.

    Attributes:
        uv: (N, 2) points.
        triangles: (T, 3) corners, anticlockwise.
        areas: (T,).
        seen: (T,) false for the triangles that fill a hole.
        edges: (E, 2) starts and ends of the edges of the margin.
    """

    uv: np.ndarray
    triangles: np.ndarray
    areas: np.ndarray
    seen: np.ndarray
    edges: np.ndarray

    @classmethod
    def around(cls, uv: np.ndarray) -> "Outline":
        mesh = Delaunay(uv)
        corners = _complex(uv)[mesh.simplices]
        sides = np.roll(corners, -1, axis=1) - corners
        areas = np.abs((sides[:, 0].conj() * sides[:, 1]).imag) / 2
        radii = np.abs(sides).prod(axis=1) / (4 * areas + 1e-300)
        seen = radii <= GAP * np.median(radii)
        inside = seen | ~_open_to_outside(~seen, mesh.neighbors)
        triangle, facing = np.nonzero(inside[:, None] & ~np.append(inside, False)[mesh.neighbors])
        edges = mesh.simplices[triangle[:, None], (facing[:, None] + [1, 2]) % 3]
        return cls(uv, mesh.simplices[inside], areas[inside], seen[inside], edges)

    @property
    def centres(self) -> np.ndarray:
        """(T, 2) centroids of the triangles."""
        return np.asarray(self.uv[self.triangles].mean(axis=1))

    @property
    def spacing(self) -> float:
        """The side of the square that a point has to itself."""
        return float(np.sqrt(2 * self.areas[self.seen].mean()))

    @property
    def perimeter(self) -> float:
        return float(np.abs(np.diff(_complex(self.uv)[self.edges])).sum())

    @property
    def raggedness(self) -> float:
        """How far the margin's points typically stand off the line between their neighbours.

        It is near zero if they lie on the blade's true edge, as a mesh's do, and grows with the strip
        that the sampling has missed.
        """
        points, following = _complex(self.uv), np.zeros(len(self.uv), int)
        following[self.edges[:, 0]] = self.edges[:, 1]
        before, here, after = points[[*self.edges.T, following[self.edges[:, 1]]]]
        heights = np.abs(((here - before) * (after - before).conj()).imag) / np.abs(after - before)
        return float(np.minimum(heights, 3 * np.median(heights)).mean())

    def sections(self, axis: complex, count: int) -> Sections:
        """Where up to ``count`` lines, square to a unit axis, first and last cross the margin."""
        start, end = (_complex(self.uv) / axis)[self.edges.T]
        ends = start.real.min(), start.real.max()
        along = ends[0] + np.ptp(ends) * (np.arange(count)[:, None] + 0.5) / count
        crossed = (start.real < along) != (end.real < along)
        across = start.imag + (along - start.real) * (end - start).imag / np.where(
            crossed, (end - start).real, 1
        )
        right, left = (
            across.min(1, where=crossed, initial=np.inf),
            across.max(1, where=crossed, initial=-np.inf),
        )
        hit = crossed.any(axis=1)
        return Sections(axis, ends, along[hit, 0], right[hit], left[hit])


def _complex(uv: np.ndarray) -> np.ndarray:
    return uv[:, 0] + 1j * uv[:, 1]


def _open_to_outside(empty: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(T,) the empty triangles that can be reached from outside through other empty ones."""
    outside = len(empty)
    triangle, side = np.nonzero(empty[:, None] & np.append(empty, True)[neighbours])
    piece = components(outside + 1, np.stack([triangle, neighbours[triangle, side] % (outside + 1)]))
    return np.asarray(piece[:-1] == piece[-1])
