"""The main stem, and where and at what angle each leaf joins it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from petiole.geometry.graphs import path_length, unit
from petiole.traits.skeleton import Skeleton, last_shared

STATIONS = 200
TAPER = 0.7  # Above its last fork a stem keeps this share of its radius; a petiole is thinner.
IN_LINE, BEND = np.cos(np.radians([20, 40]))


@dataclass(frozen=True)
class Joint:
    """Where a whole leaf meets the stem or branch that bears it.

    Attributes:
        way: The distance from the foot, along the stem and then the branch.
        node: How far up the main stem the leaf, or its branch, leaves it.
        angle: In degrees, between the leaf's first quarter and the stem's way on; NaN if too little shows.
    """

    xyz: np.ndarray
    way: float
    node: float
    angle: float


@dataclass(frozen=True)
class Stem:
    """The main stem's centre line, as ``STATIONS`` evenly spaced (S, 3) points with their (S,) radii."""

    skeleton: Skeleton
    trunk: np.ndarray
    borne: np.ndarray
    axis: np.ndarray
    radii: np.ndarray

    @classmethod
    def bearing(cls, skeleton: Skeleton, seats: list[int]) -> "Stem | None":
        """The stem that leads to most of the whole leaves at these seats; None if it is too short to show."""
        borne = np.zeros(len(skeleton.xyz), int)
        for seat in seats:
            borne[skeleton.path(seat)] += 1
        trunk = _continued(skeleton, skeleton.heaviest_path(borne - 1), borne)
        if len(trunk) < 2:
            return None
        radii = median_filter(skeleton.radius[trunk], 7, mode="mirror")
        line = _smoothed(skeleton.xyz[trunk], max(1.0, 2 * np.median(radii) / skeleton.step))
        line[[0, -1]] += unit(line[[0, -1]] - line[[1, -2]]) * skeleton.step / 3  # From centres to ends.
        stations = _resampled(np.column_stack([line, radii]), STATIONS)
        return cls(skeleton, trunk, borne, stations[:, :3], stations[:, 3])

    @property
    def length(self) -> float:
        return float(path_length(self.axis))

    def joint(self, seat: int, blade: np.ndarray) -> Joint:
        """The joint of a leaf whose stalk ends at a seat, and which goes on along a (B, 3) line."""
        skeleton, path = self.skeleton, self.skeleton.path(seat)
        off_trunk = last_shared(path, self.trunk)
        fork = max([off_trunk, *path[self.borne[path] > 1]])
        if fork != off_trunk:
            line = _resampled(np.vstack([skeleton.xyz[path[path >= fork]], blade]), STATIONS)
            onward = skeleton.xyz[fork] - skeleton.xyz[skeleton.ancestors(4)[fork]]
            node = self._leaving(skeleton.xyz[path[path >= off_trunk]], stalked=True)[0]
            way = node + skeleton.way[fork] - skeleton.way[off_trunk]
            return Joint(line[0], way, node, _angle(onward, line[STATIONS // 4] - line[0]))
        stalk = skeleton.xyz[path[path >= fork]]
        stalked = len(stalk) > 2
        node, angle = self._leaving(np.vstack([stalk, blade]) if stalked else blade, stalked)
        return Joint(self.axis[round(node / self.length * (STATIONS - 1))], node, node, angle)

    def internodes(self, joints: list[Joint]) -> np.ndarray:
        """The lengths between nodes, from the lowest up. Leaves that join side by side share a node."""
        ways = np.sort([joint.node for joint in joints])
        apart = np.diff(ways, prepend=ways[:1]) > max(self.skeleton.step, 2 * np.median(self.radii))
        node = np.cumsum(apart)
        return np.diff(np.bincount(node, ways) / np.bincount(node))

    def diameter(self, xyz: np.ndarray, joints: list[Joint]) -> float:
        """Of the (N, 3) stem points below the first node, or in the lowest fifth; NaN if they are no tube."""
        bare = min([0.2 * self.length, *(joint.node - self.radii[0] for joint in joints)])
        top = min(STATIONS - 1, round(max(bare, 2 * self.skeleton.step) / self.length * STATIONS))
        span = self.axis[max(top, 1)] - self.axis[0]
        local = (xyz - self.axis[0]) @ np.linalg.svd(span[None])[2].T
        along, aside = (xyz - self.axis[0]) @ span / (span @ span), local[:, 1] + 1j * local[:, 2]
        radius = np.median(self.radii[: top + 1])
        inside = (along > 0.1) & (along < 1) & (np.abs(aside) < 2.5 * radius)
        return 2 * radius * _cylinder_radius(aside[inside] / radius, along[inside])

    def _leaving(self, line: np.ndarray, stalked: bool) -> tuple[float, float]:
        """How far up the stem a (B, 3) line leaves it, and at what angle."""
        line = _resampled(line, STATIONS // 2)
        distances = np.linalg.norm(line[:, None] - self.axis, axis=2)
        nearest, aside = distances.argmin(axis=1), distances.min(axis=1)
        first = int((aside > self.radii[nearest] + 1.5 * self.skeleton.step).argmax()) if stalked else 0
        station, reach = nearest[first], STATIONS // 12
        onward = self.axis[min(station + reach, STATIONS - 1)] - self.axis[max(station - reach, 0)]
        angle = _angle(onward, line[min(first + len(line) // 4, len(line) - 1)] - line[first])
        way = station / (STATIONS - 1) * self.length
        if stalked and np.isfinite(angle):  # Follow the stalk back to the stem's middle.
            offset, onward = line[first] - self.axis[station], unit(onward)
            slope = np.tan(np.radians(np.clip(angle, 25, 155)))
            way += offset @ onward - np.linalg.norm(np.cross(offset, onward)) / slope
        return float(np.clip(way, 0, self.length)), angle


def _continued(skeleton: Skeleton, trunk: np.ndarray, borne: np.ndarray) -> np.ndarray:
    """A trunk carried on past its last fork, for as long as it runs straight and is no petiole."""
    xyz, end = skeleton.xyz, trunk[-1]
    onward = unit(xyz[end] - xyz[skeleton.ancestors(6)[end]]) if len(trunk) > 3 else np.array([0, 0, 1.0])
    above = np.arange(len(xyz)) == end
    for node in range(end + 1, len(xyz)):
        above[node] = above[skeleton.parent[node]]
    rest = skeleton.path(int(np.where(above, xyz @ onward, -np.inf).argmax()))[len(trunk) :]
    to_leaf = borne[rest].any() and borne[end] > 1
    stem_like = unit(xyz[rest] - xyz[skeleton.ancestors(4)[rest]]) @ onward > (IN_LINE if to_leaf else BEND)
    if to_leaf:
        usual = np.median(skeleton.radius[trunk[len(trunk) // 2 :]])
        stem_like &= (skeleton.radius[rest] >= TAPER * usual) & (len(trunk) > 3)
    return np.append(trunk, rest[: np.cumsum([0, *np.where(stem_like, 1, -0.5)]).argmax()])


def _smoothed(line: np.ndarray, sigma: float) -> np.ndarray:
    """A (B, 3) polyline blurred over ``sigma`` of its points, with its ends where they were."""
    pad = int(4 * sigma) + 1
    padded = np.pad(line, ((pad, pad), (0, 0)), "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, sigma, axis=0)[pad:-pad])


def _resampled(line: np.ndarray, count: int) -> np.ndarray:
    """(count, C) even steps along a (B, C) polyline whose first three columns are its positions."""
    way = np.append(0, np.linalg.norm(np.diff(line[:, :3], axis=0), axis=1).cumsum())
    return np.stack([np.interp(np.linspace(0, way[-1], count), way, column) for column in line.T], axis=1)


def _angle(a: np.ndarray, b: np.ndarray) -> float:
    return (
        float(np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b)))
        if a.any() and b.any()
        else np.nan
    )


def _cylinder_radius(aside: np.ndarray, along: np.ndarray) -> float:
    """The radius, near one, of a slightly tilted cylinder through points at complex offsets from a line.

    A fit, unlike a width, also holds for a stem that was scanned from one side.
    """
    if len(aside) < 12:
        return np.nan
    terms = np.vander(along - along.mean(), 2)
    x, y = aside.real[:, None], aside.imag[:, None]
    circle = np.linalg.lstsq(np.hstack([2 * x, 2 * y, np.ones_like(x)]), np.abs(aside) ** 2)[0]
    centre, radius = np.array([0, complex(*circle[:2])]), np.abs(aside - complex(*circle[:2])).mean()
    for _ in range(8):
        offset = aside - terms @ centre
        outward, error = np.exp(1j * np.angle(offset)), np.abs(offset) - radius
        weights = 1 / np.hypot(1, error / (3 * np.median(np.abs(error)) + 1e-9))
        slopes = np.hstack([outward.real[:, None] * terms, outward.imag[:, None] * terms, np.ones_like(x)])
        step = np.linalg.lstsq(slopes * weights[:, None], error * weights)[0]
        centre, radius = centre + step[:2] + 1j * step[2:4], radius + step[4]
    is_tube = np.median(np.abs(error)) < 0.25 * radius and np.abs(outward.mean()) < 0.9 and radius < 3
    return float(radius) if is_tube else np.nan
