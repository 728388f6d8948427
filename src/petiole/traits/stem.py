"""The main stem, and where and at what angle each leaf joins it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial.distance import cdist

from petiole.geometry.graphs import unit
from petiole.traits.skeleton import Skeleton, last_shared
from petiole.traits.vectors import angle_between, cross, middle_value, norms

STATIONS = 200  # A step is then half a percent of the stem's length.
TAPER = 0.7  # Above its last fork a stem keeps this share of its radius; a petiole is thinner.
CLEAR_STEPS = 1.5  # Within this many slices of the stem's surface, a stalk's centres are drawn towards it.
CENTRES_APART = 3  # A stalk's length is taken through every third centre, or their jitter would add to it.
STEEPEST = (25, 155)  # Degrees. A stalk that lies closer along the stem cannot be followed back into it.
DIAMETER_POINTS = 30_000  # Of the whole stem. They leave plenty on its foot.
FEWEST_TUBE_POINTS = 12  # Over two for each of a cylinder's five unknowns.
SETTLED = 0.005  # Of the radius: a step of the cylinder's fit that ends it.
LOWEST = 0.2  # Of the stem's length: the most that its diameter is taken over.
BUTT = 0.1  # Of that stretch: it swells, or has soil on it, and is left out.
AROUND = 2.5  # In radii: points further from the axis are on a stalk.
IN_LINE, BEND = np.cos(np.radians([20, 40]))


@dataclass(frozen=True)
class Joint:
    """Where a whole leaf meets the stem or branch that bears it.

    Attributes:
        way: The distance from the foot, along the stem and then the branch.
        node: How far up the main stem the leaf, or its branch, leaves it.
        angle: In degrees, between the leaf's first quarter and the stem's way on; NaN if too little shows.
        petiole: The stalk's length from the stem's surface to the blade, or to the first leaflet.
    """

    xyz: np.ndarray
    way: float
    node: float
    angle: float
    petiole: float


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

    @cached_property
    def length(self) -> float:
        return float(_ways(self.axis)[-1])

    def joint(self, seat: int, blade: np.ndarray, leaflet_seats: np.ndarray) -> Joint:
        """The joint of a leaf whose stalk ends at a seat, and which goes on along a (B, 3) line."""
        skeleton, path = self.skeleton, self.skeleton.path(seat)
        off_trunk = last_shared(path, self.trunk)
        fork = max([off_trunk, *path[self.borne[path] > 1]])
        stalk = path[path >= fork]
        if fork == off_trunk:
            stalked = len(stalk) > 2
            node, angle = self.leaving(np.vstack([skeleton.xyz[stalk], blade]) if stalked else blade, stalked)
            station = node / self.length * (STATIONS - 1)
            xyz = np.array([np.interp(station, np.arange(STATIONS), column) for column in self.axis.T])
            way, radius = node, self.radii[round(station)]
        else:
            line = _resampled(np.vstack([skeleton.xyz[stalk], blade]), STATIONS)
            onward = skeleton.xyz[fork] - skeleton.xyz[skeleton.ancestors(4)[fork]]
            node = self.leaving(skeleton.xyz[path[path >= off_trunk]], stalked=True)[0]
            way = node + skeleton.way[fork] - skeleton.way[off_trunk]
            xyz, angle = line[0], angle_between(onward, line[STATIONS // 4] - line[0])
            radius = skeleton.radius[skeleton.ancestors(2)[fork]]

        if len(leaflet_seats) > 1:
            first_leaflet = min(last_shared(path, skeleton.path(other)) for other in leaflet_seats)
            stalk, end = stalk[stalk < first_leaflet], skeleton.xyz[max(first_leaflet, fork)]
        else:
            end = blade[0]
        inside = radius / np.sin(np.radians(np.clip(np.nan_to_num(angle, nan=90), *STEEPEST)))
        return Joint(xyz, way, node, angle, self._petiole(xyz, skeleton.xyz[stalk[1:-1]], end, inside))

    def _petiole(self, joint: np.ndarray, stalk: np.ndarray, end: np.ndarray, inside: float) -> float:
        """The length from a joint along (B, 3) centres to an end, less the part that is inside the stem."""
        is_clear = norms((stalk - joint).T) > inside + CLEAR_STEPS * self.skeleton.step
        line = np.vstack([joint, stalk[is_clear][1::CENTRES_APART], end])
        return max(float(_ways(line)[-1]) - inside, 0.0)

    def internodes(self, joints: list[Joint]) -> np.ndarray:
        """The lengths between nodes, from the lowest up. Leaves that join side by side share a node."""
        ways = np.sort([joint.node for joint in joints])
        apart = np.diff(ways, prepend=ways[:1]) > max(self.skeleton.step, 2 * np.median(self.radii))
        node = np.cumsum(apart)
        return np.diff(np.bincount(node, ways) / np.bincount(node))

    def diameter(self, xyz: np.ndarray, joints: list[Joint]) -> float:
        """Of the (N, 3) stem points below the first node, or in the lowest fifth; NaN if they are no tube."""
        xyz = xyz[:: 1 + len(xyz) // DIAMETER_POINTS]
        bare = min([LOWEST * self.length, *(joint.node - self.radii[0] for joint in joints)])
        top = min(STATIONS - 1, round(max(bare, 2 * self.skeleton.step) / self.length * STATIONS))
        span = self.axis[max(top, 1)] - self.axis[0]
        local = (xyz - self.axis[0]) @ np.linalg.svd(span[None])[2].T
        along, aside = (xyz - self.axis[0]) @ span / (span @ span), local[:, 1] + 1j * local[:, 2]
        radius = np.median(self.radii[: top + 1])
        inside = (along > BUTT) & (along < 1) & (np.abs(aside) < AROUND * radius)
        return 2 * radius * _cylinder_radius(aside[inside] / radius, along[inside])

    def leaving(self, line: np.ndarray, stalked: bool) -> tuple[float, float]:
        """How far up the stem a (B, 3) line leaves it, and at what angle.

        A `stalked` line starts inside the stem, where it is not to be trusted.
        """
        line = _resampled(line, STATIONS // 2)
        distances = cdist(line if stalked else line[:1], self.axis)
        nearest = distances.argmin(axis=1)
        is_clear = distances.min(axis=1) > self.radii[nearest] + CLEAR_STEPS * self.skeleton.step
        first = int(is_clear.argmax())
        station, reach = nearest[first], STATIONS // 12
        onward = unit(self.axis[min(station + reach, STATIONS - 1)] - self.axis[max(station - reach, 0)])
        angle = angle_between(onward, line[min(first + len(line) // 4, len(line) - 1)] - line[first])
        offset = line[first] - self.axis[station]
        way = station / (STATIONS - 1) * self.length + offset @ onward
        if stalked and np.isfinite(angle):  # Follow the stalk back to the stem's middle.
            way -= norms(cross(offset, onward)) / np.tan(np.radians(np.clip(angle, *STEEPEST)))
        return float(min(max(way, 0), self.length)), angle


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


def _ways(line: np.ndarray) -> np.ndarray:
    """(B,) distances along a (B, 3) polyline."""
    return np.append(0, norms(np.diff(line, axis=0).T).cumsum())


def _resampled(line: np.ndarray, count: int) -> np.ndarray:
    """(count, C) even steps along a (B, C) polyline whose first three columns are its positions."""
    way = _ways(line[:, :3])
    stations = np.arange(count) * (way[-1] / (count - 1))
    return np.array([np.interp(stations, way, column) for column in line.T]).T


def _cylinder_radius(aside: np.ndarray, along: np.ndarray) -> float:
    """The radius, near one, of a slightly tilted cylinder through points at complex offsets from a line.

    A fit, unlike a width, also holds for a stem that was scanned from one side.
    """
    if len(aside) < FEWEST_TUBE_POINTS:
        return np.nan
    x, y, ones = aside.real, aside.imag, np.ones(len(aside))
    along = along - along.mean()
    circle = np.linalg.lstsq(np.array([2 * x, 2 * y, ones]).T, x * x + y * y)[0]
    centre, lean = complex(*circle[:2]), 0j
    radius = np.abs(aside - centre).mean()
    for _ in range(8):
        offset = aside - centre - lean * along
        outward, error = np.exp(1j * np.angle(offset)), np.abs(offset) - radius
        usual_error = middle_value(np.abs(error))
        weights = 1 / np.hypot(1, error / (3 * usual_error + 1e-9))
        slopes = np.array([outward.real, outward.imag, outward.real * along, outward.imag * along, ones])
        step = np.linalg.lstsq((slopes * weights).T, error * weights)[0]
        centre += complex(*step[:2])
        lean += complex(*step[2:4])
        radius += step[4]
        if np.abs(step).max() < SETTLED:
            break
    is_round = usual_error < 0.25 * radius
    shows_a_curve = np.abs(outward.mean()) < 0.9  # The points span 90 degrees or more.
    return float(radius) if is_round and shows_a_curve and radius < 3 else np.nan
