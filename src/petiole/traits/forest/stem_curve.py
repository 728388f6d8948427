"""A tree's stem, as sections that are fitted square to it from the foot upwards. Lengths are in metres."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from petiole.geometry.cylinders import Cylinder, fit_cylinder
from petiole.geometry.graphs import unit

BREAST = 1.3
LOW_STATIONS = (0.65, BREAST)  # Then every metre from 2.
FIRST_TRIED = (BREAST, 2.0, 3.0, 0.65, 4.0, 5.0)
# Between what heights above the lowest wood the stem's rough line is drawn, and how far from that line a
# first section is sought. They are tried in turn.
SEARCHES = (
    (0.0, 2.8, 0.6),
    (0.0, 1.4, 0.3),  # A thin or bent stem among branches.
    (2.0, 5.0, 0.6),  # A log or a bush lies against the butt.
    (0.0, 2.8, 2.0),  # A giant.
)
NOISE = 0.012  # Of bark and scanner together. Fits widen it for mobile scans.
RADII = (0.015, 2.0)  # From a sapling to a giant.
HALF_LENGTHS = (0.15, 0.3, 0.5)  # Of a section: the first that holds enough points.
ENOUGH_POINTS = 80  # For a diameter that is good to a few millimetres.
SURE_LEAN = 30  # Degrees. What leans further may be a log, so the longest of all searches is taken.
MOST_MISSED = 3  # Sections in a row, after which the stem counts as lost.

Ground = Callable[[np.ndarray], float]  # The level at a (3,) place.


@dataclass(frozen=True, eq=False)
class StemCurve:
    """A stem's (3,) foot, and the sections that can be trusted by their distance from it along the stem."""

    foot: np.ndarray
    sections: dict[float, Cylinder]

    @classmethod
    def of(cls, xyz: np.ndarray, wood: np.ndarray, ground: Ground) -> "StemCurve | None":
        """The stem among a tree's (N, 3) upright points, given which are wood; None if none shows."""
        order = np.argsort(xyz[:, 2])
        xyz, timber = xyz[order], xyz[order[wood[order]]]
        # Bark in foliage is often labelled leaf, so all points get a turn where the wood alone gives no fit.
        sources = (timber, xyz)
        curves: list[StemCurve] = []
        for low, high, reach in SEARCHES:
            if (line := _rough_line(timber, ground, low, high)) is None:
                continue
            foot, axis = line
            curves.append(cls(foot, {}))
            for station in (station for station in FIRST_TRIED if station < 2 * high):
                first = _section(sources, foot + station * axis, axis, reach, (RADII[0], reach))
                if first and len((curve := cls._traced(sources, first, ground)).sections) > 1:
                    curves.append(curve)
                    break
            if curves[-1].sections and curves[-1].lean < SURE_LEAN:
                return curves[-1]
        return max(curves, key=lambda curve: len(curve.sections), default=None)

    @classmethod
    def _traced(cls, sources: tuple[np.ndarray, ...], first: Cylinder, ground: Ground) -> "StemCurve":
        foot = _on_ground(first.centre, first.axis, ground)
        start = float(np.linalg.norm(first.centre - foot))
        stations = [*LOW_STATIONS, *map(float, range(2, int(2 * (sources[-1][-1, 2] - foot[2]))))]
        sections = _followed(sources, first, start, [s for s in stations[::-1] if s <= start])
        sections |= _followed(sources, first, start, [s for s in stations if s > start])
        return cls(foot, dict(sorted(sections.items())))

    @property
    def dbh(self) -> float:
        """The diameter at breast height or, if that is hidden, between the nearest sections; else NaN."""
        stations, diameters = self._profile()
        known = len(stations) and stations[0] <= BREAST <= stations[-1]
        if not known or stations[np.searchsorted(stations, BREAST)] > 3:
            return np.nan
        return float(np.interp(BREAST, stations, diameters))

    @property
    def volume(self) -> float:
        """From the foot to the highest section, as frusta over a cylinder."""
        stations, diameters = self._profile()
        lower, upper = np.append(diameters[0], diameters[:-1]), diameters
        return float(np.pi / 12 * np.diff(stations, prepend=0) @ (lower**2 + lower * upper + upper**2))

    @property
    def lean(self) -> float:
        """Degrees from upright, of the line from the foot to the highest section within 6 m."""
        stations = list(self.sections)
        highest = max([station for station in stations if station <= 6] or stations[:1])
        return float(np.degrees(np.arccos(unit(self.sections[highest].centre - self.foot)[2].clip(max=1))))

    def _profile(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(list(self.sections)), np.array([2 * s.radius for s in self.sections.values()])


def _rough_line(
    timber: np.ndarray, ground: Ground, low: float, high: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The (3,) foot and direction of (N, 3) wood, sorted upwards, from `low` to `high` above its end."""
    if len(timber) < 20:
        return None
    bottom = timber[2, 2]
    if bottom - ground(timber[2]) > FIRST_TRIED[-1] - 1:
        return None
    limits = np.searchsorted(timber[:, 2], bottom + np.linspace(low, high, 8))
    middles = np.array([np.median(part, axis=0) for part in np.split(timber, limits)[1:-1] if len(part) > 2])
    if len(middles) < 3:
        return None
    # Medians, as Theil and Sen take them, since a low branch or a log draws some slices aside.
    steps = np.array([upper - lower for lower, upper in combinations(middles, 2)])
    slant = np.median(steps / steps[:, 2:], axis=0)
    through = np.median(middles - (middles[:, 2:] - bottom) * slant, axis=0)
    return _on_ground(through, unit(slant), ground), unit(slant)


def _on_ground(point: np.ndarray, axis: np.ndarray, ground: Ground) -> np.ndarray:
    """(3,) where the line through a point meets the ground."""
    for _ in range(2):
        point = point - axis * (point[2] - ground(point)) / max(axis[2], 0.5)
    return point


def _followed(
    sources: tuple[np.ndarray, ...], last: Cylinder, at: float, stations: Iterable[float]
) -> dict[float, Cylinder]:
    """The sections at these stations, each sought where the one before, `at` a station, points to."""
    sections, missed, axis = {}, 0, last.axis
    for station in stations:
        step = station - at
        section = _next_section(sources, last, axis, step)
        missed = 0 if section else missed + 1
        if missed > MOST_MISSED:
            break
        if section:
            if abs(step) > 0.5:  # A short section's own axis is less sure than the line between two.
                axis = unit(unit((section.centre - last.centre) / step) + section.axis)
            sections[station], last, at = section, section, station
    return sections


def _next_section(
    sources: tuple[np.ndarray, ...], last: Cylinder, axis: np.ndarray, step: float
) -> Cylinder | None:
    least, most = (0.6, 1.12) if step > 0 else (0.85, 1.5)  # A stem tapers upwards, and swells to its butt.
    radii = (max(least * last.radius, RADII[0]), most * last.radius + 0.005)
    # The next section lies further aside the thicker the stem and the longer the step. Sizes are in metres.
    reach = 1.4 * last.radius + 0.04 + 0.1 * abs(step)
    return _section(sources, last.centre + step * axis, axis, reach, radii)


def _section(
    sources: tuple[np.ndarray, ...],
    centre: np.ndarray,
    axis: np.ndarray,
    reach: float,
    radii: tuple[float, float],
) -> Cylinder | None:
    """A section that can be trusted within `reach` of a place, from the first of the sources that has one."""
    if axis[2] < 0.3:  # Past 72° it is a limb or a log.
        return None
    tried = 0
    for xyz in sources:
        slab = _slab(xyz, centre, axis, reach)
        if len(slab) == tried:  # All of it is wood, which has had its turn.
            continue
        tried = len(slab)
        section = fit_cylinder(slab, centre, axis, radii, NOISE)
        if section and section.is_shell(NOISE):
            return section
    return None


def _slab(xyz: np.ndarray, centre: np.ndarray, axis: np.ndarray, reach: float) -> np.ndarray:
    """Those of (N, 3) points, sorted upwards, that lie within `reach` of the axis in a short length of it."""
    depth = HALF_LENGTHS[-1] + reach * np.hypot(*axis[:2])
    low, high = np.searchsorted(xyz[:, 2], [centre[2] - depth, centre[2] + depth])
    offsets = xyz[low:high] - centre
    along = np.abs(offsets @ axis)
    near = np.einsum("ij,ij->i", offsets, offsets) - along**2 < reach**2
    for half_length in HALF_LENGTHS:
        chosen = near & (along < half_length)
        if chosen.sum() >= ENOUGH_POINTS:
            break
    return np.asarray(xyz[low:high][chosen])
