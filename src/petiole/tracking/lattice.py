"""The rows and columns that best explain where a tray's plants stand.

Costs are rough negative log-likelihoods. Some pots may be empty, shifted or taken for two plants.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

SCATTER = 0.15  # In pitches, how far a plant usually stands from the middle of its position.
STRAY_COST = 4.5  # Of a plant on no line: three times the scatter.
SHARING_COST = 3.0  # Of a second plant in one position.
OBLONG_COST = 3.0  # At most, of pitches that differ. Most trays have square cells, but a field has not.
OBLONG_SCATTER = 0.25  # Of the logarithm of the ratio of the pitches.
EMPTY_EDGE_COST = 1.0  # An empty outer line is less likely than a full one.
SOIL_REWARD = 2.0  # For lines that the soil just covers.
TURN_COST = 1.5  # Of a tray that is not square to the file's axes.
ANGLES = np.radians(np.arange(-45, 45, 0.25))  # A step moves the end of 50 columns by a fifth of a pitch.
BEST_ANGLES = 2  # The diagonals may line up better than the rows.
SOIL_ENDS = (0.005, 0.995)  # Quantiles, as a few points of soil lie anywhere.
BEST_PER_AXIS = 6  # Every pair of them is tried.


@dataclass(frozen=True)
class Lines:
    """`count` evenly spaced lines across one axis. They are `settled` if it is known which is the first."""

    count: int
    first: float
    pitch: float
    settled: bool = True
    cost: float = 0.0

    def steps(self, places: np.ndarray) -> np.ndarray:
        """(P,) places, in pitches from the first line."""
        return (places - self.first) / self.pitch


@dataclass(frozen=True, eq=False)
class Lattice:
    """Columns and rows, along the (2, 2) `axes`."""

    axes: np.ndarray
    columns: Lines
    rows: Lines
    cost: float = 0.0

    @property
    def settled(self) -> bool:
        return self.columns.settled and self.rows.settled

    def steps(self, feet: np.ndarray) -> np.ndarray:
        """(P, 2) feet, in pitches from the first column and the first row."""
        along, across = self.axes @ feet.T
        return np.stack([self.columns.steps(along), self.rows.steps(across)], axis=1)

    def positions(self, feet: np.ndarray) -> np.ndarray:
        """(P,) the position of each foot, from 1 and along the rows; 0 is outside the tray."""
        cells = np.rint(self.steps(feet)).astype(int)
        inside = ((cells >= 0) & (cells < [self.columns.count, self.rows.count])).all(axis=1)
        return np.where(inside, 1 + cells[:, 0] + self.columns.count * cells[:, 1], 0)

    def centres(self) -> np.ndarray:
        """(rows x columns, 2) the middle of each position, in their order."""
        lines = (line.first + line.pitch * np.arange(line.count) for line in (self.columns, self.rows))
        return np.asarray(np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 2) @ self.axes)


def fit_lattice(feet: np.ndarray, soil: np.ndarray, rows: int, columns: int) -> Lattice:
    """The likeliest lattice for (P, 2) feet, P > 0, that stand on (S, 2) soil, of which there may be none."""
    found = [_fit_along(np.eye(2), feet, soil, rows, columns)]
    for angle in _tray_angles(feet) if len(feet) > 2 else ():
        axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        turned = _fit_along(axes, feet, soil, rows, columns)
        found.append(replace(turned, cost=turned.cost + TURN_COST))
    return min(found, key=lambda lattice: lattice.cost)


def _tray_angles(feet: np.ndarray) -> np.ndarray:
    """The turns at which the feet line up best: those at which their coordinates have least entropy."""
    spacing = np.median(KDTree(feet).query(feet, k=2)[0][:, 1]) or 1.0
    turned = np.outer(np.exp(-1j * ANGLES), feet @ [1, 1j])
    gaps = np.diff(np.sort([turned.real, turned.imag]))
    entropy = np.log(gaps + SCATTER * spacing / np.sqrt(len(feet))).sum(axis=(0, 2))
    dips = np.flatnonzero(entropy == minimum_filter1d(entropy, len(ANGLES) // 6, mode="wrap"))
    return np.asarray(ANGLES[dips[np.argsort(entropy[dips])[:BEST_ANGLES]]])


def _fit_along(axes: np.ndarray, feet: np.ndarray, soil: np.ndarray, rows: int, columns: int) -> Lattice:
    x, y = axes @ feet.T
    soil_x, soil_y = np.quantile(soil @ axes.T, SOIL_ENDS, axis=0).T if len(soil) else np.zeros((2, 2))
    column_choices, row_choices = _spread_lines(x, soil_x, columns), _spread_lines(y, soil_y, rows)
    pairs = list(product(column_choices, row_choices))
    pairs += [(lines, _one_line(y, soil_y, rows, lines.pitch)) for lines in column_choices]
    pairs += [(_one_line(x, soil_x, columns, lines.pitch), lines) for lines in row_choices]
    if len(feet) == 1 or not pairs:
        pitch = max(np.ptp(soil_x) / columns, 4 * np.ptp(feet, axis=0).max()) or 1.0
        pairs.append((_one_line(x, soil_x, columns, pitch), _one_line(y, soil_y, rows, pitch)))
    lattices = [Lattice(axes, *pair) for pair in pairs]
    return min((replace(one, cost=_cost(one, feet)) for one in lattices), key=lambda one: one.cost)


def _cost(lattice: Lattice, feet: np.ndarray) -> float:
    positions = lattice.positions(feet)
    positions = positions[positions > 0]
    sharing = len(positions) - len(np.unique(positions))
    oblong = 0.5 * (np.log(lattice.columns.pitch / lattice.rows.pitch) / OBLONG_SCATTER) ** 2
    return float(lattice.columns.cost + lattice.rows.cost + SHARING_COST * sharing + min(oblong, OBLONG_COST))


def _spread_lines(places: np.ndarray, soil: np.ndarray, count: int) -> list[Lines]:
    """The best few ways to put (P,) places on two or more of `count` lines."""
    shares = [(places - low) / (high - low) for low, high in _ends(places)]
    found = []
    for span in range(1, count):
        lines = (np.rint(span * share).astype(int) for share in shares)
        for line in {line.tobytes(): line for line in lines}.values():
            on = (line >= 0) & (line <= span)
            offsets = line[on] - line[on].mean()
            pitch = offsets @ places[on] / (offsets @ offsets)
            first = np.mean(places[on] - pitch * line[on])
            found.append(_placed(places, soil, Lines(count, first, pitch), span))
    return sorted(found, key=lambda lines: lines.cost)[:BEST_PER_AXIS]


def _ends(places: np.ndarray) -> Iterator[tuple[float, float]]:
    """Places that may be on the first and the last line. The outermost may be weeds or shifted pots."""
    ordered = np.sort(places)
    skips = {skip for skip in (0, 1, 3, len(places) // 12) if skip <= len(places) / 4}
    for low, high in product(skips, repeat=2):
        if ordered[-1 - high] > ordered[low]:
            yield ordered[low], ordered[-1 - high]


def _one_line(places: np.ndarray, soil: np.ndarray, count: int, pitch: float) -> Lines:
    return _placed(places, soil, Lines(count, float(np.median(places)), pitch), span=0)


def _placed(places: np.ndarray, soil: np.ndarray, lines: Lines, span: int) -> Lines:
    """Lines of which the first `span` + 1 hold the plants, moved to fit the (2,) ends of the soil."""
    steps = lines.steps(places)
    misses = (steps - np.rint(steps).clip(0, span)) / SCATTER
    cost = float(np.minimum(misses**2 / 2, STRAY_COST).sum())
    spare = lines.count - 1 - span
    start, end = lines.steps(soil)
    empty = (lines.count - 1 - start - end) / 2  # Lines before the first plant, if centred on the soil.
    covers = abs(end - start - lines.count) < 0.7  # Pots are narrower than a pitch, and trays have rims.
    if covers and abs(empty - round(empty)) < 0.3 and 0 <= round(empty) <= spare:
        return replace(lines, first=lines.first - round(empty) * lines.pitch, cost=cost - SOIL_REWARD)
    return replace(lines, settled=not spare, cost=cost + EMPTY_EDGE_COST * bool(spare))
