"""The region that a blade's points cover once they are laid out flat. Places are complex numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import Delaunay

from petiole.traits.vectors import middle_value

GAP = 2.8  # An empty circle this many times the usual one is no accident of sampling.
STATIONS = 17  # Along the midrib: its ends, and four steps in each quarter.
FEWEST_INNER = 20  # Points. Fewer give no density to compare the margin's with.
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])
_ALONG_MIDRIB, _ALONG_CUT = np.linspace(0, 1, STATIONS), np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Sections:
    """S cuts across a blade.

    Attributes:
        midrib: (STATIONS,) places from base to tip.
        cuts: (S, 9) places along each cut, from edge to edge.
        area: Of all that lies between the two edges, breaks included.
        asymmetry: The share of the blade that is on one side of the midrib and not on the other.
    """

    midrib: np.ndarray
    cuts: np.ndarray
    area: float
    asymmetry: float


@dataclass(frozen=True)
class Outline:
    """An alpha shape (Edelsbrunner et al. 1983) with its holes filled.

    Attributes:
        places: (N,) of the points.
        triangles: (3, T) corners, anticlockwise.
        sides: (3, T) the length from each corner to the next.
        areas: (T,).
        seen: (T,) false for the triangles that fill a hole.
        edges: (2, E) starts and ends of the edges of the margin.
    """

    places: np.ndarray
    triangles: np.ndarray
    sides: np.ndarray
    areas: np.ndarray
    seen: np.ndarray
    edges: np.ndarray

    @classmethod
    def around(cls, places: np.ndarray) -> "Outline":
        mesh = Delaunay(places.view(float).reshape(-1, 2))
        triangles = mesh.simplices.T.astype(int, order="C")
        neighbours = mesh.neighbors.T.astype(int, order="C")
        corners = places[triangles]
        steps = corners[_NEXT] - corners
        sides = np.abs(steps)
        areas = np.abs((steps[0].conj() * steps[1]).imag) / 2
        radii = sides[0] * sides[1] * sides[2] / (4 * areas + 1e-300)
        seen = radii <= GAP * middle_value(radii)
        outside = _open_to_outside(~seen, neighbours)
        inside = np.flatnonzero(~outside[:-1])
        triangles = triangles.take(inside, axis=1)
        facing, at = np.nonzero(outside[neighbours.take(inside, axis=1)])
        edges = np.array([triangles[_NEXT[facing], at], triangles[_PREVIOUS[facing], at]])
        return cls(places, triangles, sides.take(inside, axis=1), areas[inside], seen[inside], edges)

    @cached_property
    def shares(self) -> np.ndarray:
        """(N,) the area that falls to each point: a third of each of its triangles."""
        return np.bincount(self.triangles.ravel(), np.tile(self.areas / 3, 3), len(self.places))

    @cached_property
    def spacing(self) -> float:
        """The side of the square that a point has to itself."""
        return float(np.sqrt(2 * (self.areas @ self.seen) / np.count_nonzero(self.seen)))

    @cached_property
    def perimeter(self) -> float:
        starts, ends = self.places[self.edges]
        return float(np.abs(ends - starts).sum())

    def rises(self, values: np.ndarray) -> np.ndarray:
        """(3, T) how much (N,) values change along each side."""
        at_corners = values[self.triangles]
        return np.abs(at_corners[_NEXT] - at_corners)

    def usual_least(self, values: np.ndarray) -> float:
        """The median over the points of the least of the (3, T) values of the sides that leave each."""
        least = np.full(len(self.places), np.inf)
        np.minimum.at(least, self.triangles.ravel(), values.ravel())
        return middle_value(least[least < np.inf])

    @property
    def raggedness(self) -> float:
        """How far the margin's points typically stand off the line between their neighbours.

        It is near zero if they lie on the blade's true edge, as a mesh's do, and grows with the strip
        that the sampling has missed.
        """
        starts, ends = self.edges
        following = np.zeros(len(self.places), int)
        following[starts] = ends
        before, here, after = self.places[starts], self.places[ends], self.places[following[ends]]
        heights = np.abs(((here - before) * (after - before).conj()).imag) / np.abs(after - before)
        return float(np.minimum(heights, 3 * middle_value(heights)).mean())

    def crowding(self, counts: np.ndarray) -> float:
        """The width of the strip that the margin would need, to be no denser than the middle.

        Args:
            counts: (N,) how many points each place stands for.
        """
        outer = np.zeros(len(self.places), bool)
        outer[self.edges[0]] = True
        outer[self.triangles[:, outer[self.triangles].any(axis=0)]] = True
        inner = ~outer & (self.shares > 0)
        if np.count_nonzero(inner) <= FEWEST_INNER:
            return 0.0
        area_per_point = (self.shares @ inner) / (counts @ inner)
        return float((counts @ outer * area_per_point - self.shares @ outer) / self.perimeter)

    def sections(self, axis: complex, count: int) -> Sections:
        """Where up to `count` lines, square to a unit axis, first and last cross the margin."""
        starts, ends = self.places[self.edges] / axis
        base, tip = starts.real.min(), starts.real.max()
        share = (np.arange(count) + 0.5) / count
        along = base + (tip - base) * share[:, None]
        crossed = (starts.real < along) != (ends.real < along)
        slopes = (ends - starts).imag / ((ends - starts).real + 1e-300)
        across = starts.imag + (along - starts.real) * slopes
        hit = crossed.any(axis=1)
        right = np.where(crossed, across, np.inf).min(axis=1)[hit]
        left = np.where(crossed, across, -np.inf).max(axis=1)[hit]
        share, along, widths, middles = share[hit], along[hit], left - right, (left + right) / 2

        # The longer the blade, the more its midrib may wind.
        terms = 1 + min(max(int((tip - base) / widths.max()), 1), 5, len(widths) - 1)
        powers = np.vander(2 * share - 1, terms)
        winding = np.linalg.solve(
            powers.T * widths @ powers + 1e-12 * np.eye(terms), widths * middles @ powers
        )
        aside = np.vander(2 * _ALONG_MIDRIB - 1, terms) @ winding
        bounds = np.concatenate([[0], share, [1]]) * (tip - base)
        return Sections(
            midrib=(base + (tip - base) * _ALONG_MIDRIB + 1j * aside) * axis,
            cuts=(along + 1j * (right[:, None] + widths[:, None] * _ALONG_CUT)) * axis,
            area=float(widths @ (bounds[2:] - bounds[:-2]) / 2),
            asymmetry=float(2 * np.abs(middles - powers @ winding).sum() / widths.sum()),
        )


def _open_to_outside(empty: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(T + 1,) the empty triangles that can be reached through other empty ones; last, the outside."""
    is_open, waiting = np.append(np.zeros(len(empty), bool), True), np.flatnonzero(empty)
    while (reached := is_open[neighbours[:, waiting]].any(axis=0)).any():
        is_open[waiting[reached]] = True
        waiting = waiting[~reached]
    return is_open
