"""Grasses: a stem of rolled sheaths, and blades that flow out of it at each collar."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from petiole.simulation import blades
from petiole.simulation.parts import Organ, Part, Span, between
from petiole.simulation.shapes import Pose, arc, heading, pipe, ripple, triangulate, unit

_ALONG = np.linspace(0, 1, 64)
_ACROSS = np.linspace(-1, 1, 11)
_TUBE_ROWS = 4  # Of `_ALONG`, for which every blade in the whorl is still wrapped round the next.
_FLARED = 0.7  # The share of the plants with a whorl whose stem widens below it.


@dataclass(frozen=True)
class GrassLeaf:
    """A blade, in metres and radians.

    Attributes:
        height: Distance along the stem to where it leaves its sheath.
        angle: Between the blade's base and the stem.
        droop: How much further it turns down on the way to its tip.
        rolled: 0 for a blade with a collar, towards 1 for one still rolled in the whorl.
    """

    height: float
    azimuth: float
    length: float
    width: float
    angle: float
    droop: float
    rolled: float = 0.0


@dataclass(frozen=True)
class GrassHabit:
    """The ranges from which a grass is drawn. Lengths are in blade lengths unless stated.

    Attributes:
        blade: Length of the longest blade, in metres.
        aspect: Its width.
        stem: Height of the highest collar.
        girth: The stem's radius, in blade widths.
    """

    blade: Span
    leaves: tuple[int, int]
    aspect: Span
    stem: Span
    girth: Span = (0.13, 0.26)
    tillers: int = 0


GRASS_HABITS = {
    "maizeseedling": GrassHabit((0.06, 0.4), (2, 8), aspect=(0.065, 0.2), stem=(0.2, 0.65)),
    "sorghumseedling": GrassHabit(
        (0.06, 0.3), (2, 6), aspect=(0.04, 0.12), stem=(0.15, 0.6), girth=(0.13, 0.3)
    ),
    "maizewhorl": GrassHabit((0.4, 0.9), (6, 14), aspect=(0.07, 0.18), stem=(0.35, 1.7), girth=(0.12, 0.22)),
    "cereal": GrassHabit((0.1, 0.4), (2, 6), aspect=(0.025, 0.08), stem=(0.15, 1.2), tillers=4),
}
TUFT = GrassHabit((0.15, 0.45), (2, 5), aspect=(0.02, 0.05), stem=(0.15, 0.9), tillers=12)


def grass(rng: np.random.Generator, habit: GrassHabit) -> list[Part]:
    """A random grass before it flowers, with its base at the origin."""
    length, aspect = between(rng, habit.blade), between(rng, habit.aspect)
    count = int(rng.integers(habit.leaves[0], habit.leaves[1] + 1))
    radius = length * aspect * between(rng, habit.girth) * min(1, 0.55 + 0.09 * count)
    parts: list[Part] = []
    for tiller in range(1 + max(0, int(rng.integers(-habit.tillers // 2, habit.tillers + 1)))):
        vigour, lean = (rng.uniform(0.6, 1), rng.uniform(0.15, 0.6)) if tiller else (1.0, rng.normal(0, 0.08))
        azimuth, height = rng.uniform(0, 2 * np.pi), vigour * length * between(rng, habit.stem)
        foot = heading(azimuth, 0.0) * 1.5 * radius * bool(tiller) - (0, 0, radius)
        axis = arc(Pose(foot, azimuth, np.pi / 2 - lean), height, rng.normal(-0.3 * lean, 0.12), steps=12)
        leaves = _leaves(rng, max(2, round(count * vigour**2)), height, vigour * length, aspect)
        parts += culm(rng, axis.points, radius * vigour, leaves, first_compound=len(parts) + 1)
    return parts


def _leaves(
    rng: np.random.Generator, count: int, height: float, length: float, aspect: float
) -> list[GrassLeaf]:
    """Leaves in two ranks: short ones low down, the longest near the top, the youngest in the whorl."""
    in_whorl = int(np.clip(round(count * rng.uniform(0.25, 0.45)), 1, count - 1))
    collared = count - in_whorl
    first, angle, droop = rng.uniform(0.18, 0.45), rng.uniform(0.18, 0.9), rng.uniform(0.4, 2.4)
    azimuth, scatter, spacing = rng.uniform(0, 2 * np.pi), rng.uniform(0.1, 0.5), rng.uniform(0.8, 1.3)
    youngest = rng.uniform(0.2, 0.9)
    leaves = []
    for index in range(count):
        rolled = max(0.0, (index - collared + rng.uniform(0.5, 1)) / in_whorl)
        size = first + (1 - first) * min(1, index / collared) if not rolled else 1.15 - youngest * rolled**2
        size *= rng.uniform(0.85, 1.1)
        leaf = GrassLeaf(
            height=height * min(1, (index + rng.uniform(0.85, 1)) / collared) ** spacing,
            azimuth=azimuth + np.pi * index + rng.normal(0, scatter),
            length=length * size,
            width=length * aspect * size**0.45,
            angle=angle * rng.uniform(0.7, 1.3) * (1.25 - 0.5 * index / count) * (1 - 0.85 * rolled),
            droop=droop * rng.uniform(0.4, 1.4) * size * (1 - 0.9 * rolled**3),
            rolled=rolled,
        )
        leaves.append(leaf)
    return leaves


def culm(
    rng: np.random.Generator,
    axis: np.ndarray,
    radius: float,
    leaves: Sequence[GrassLeaf],
    first_compound: int,
) -> list[Part]:
    """A stem through (n, 3) points, which narrows at each collar, and its blades."""
    knots = np.append(0, np.linalg.norm(np.diff(axis, axis=0), axis=1).cumsum())
    heights = np.linspace(0, knots[-1], 80)
    line = np.column_stack([np.interp(heights, knots, column) for column in axis.T])
    collars = np.array([leaf.height for leaf in leaves if not leaf.rolled])
    passed = (heights[:, None] > collars + knots[-1] / 80).sum(axis=1)
    swelling = np.exp(-(((heights[:, None] - collars) / (2 * radius)) ** 2)).sum(axis=1).clip(max=1)
    radii = radius * rng.uniform(0.55, 0.95) ** (passed / max(len(collars), 1))
    radii *= 1 + rng.uniform(0, 0.2) * swelling + 0.04 * ripple(rng, heights[:, None], 12 * radius)
    if any(leaf.rolled for leaf in leaves) and rng.random() < _FLARED:
        radii *= _flare(rng, heights, radius)
    parts = [Part(pipe(line, radii, sides=12), Organ.STEM)]
    forward, waviness = unit(np.gradient(line, axis=0)), between(rng, (0.02, 0.16))
    outermost = min((leaf.rolled for leaf in leaves if leaf.rolled), default=0)
    for compound, leaf in enumerate(leaves, first_compound):
        at = min(int(np.searchsorted(heights, leaf.height)), len(line) - 1)
        outward, girth = heading(leaf.azimuth, 0.0), radii[at] * (1 - 0.5 * max(0, leaf.rolled - outermost))
        elevation = float(np.arctan2(forward[at, 2], forward[at] @ outward))
        start = Pose(line[at] + girth * heading(leaf.azimuth, elevation - np.pi / 2), leaf.azimuth, elevation)
        sheet = blades.rest_on_ground(_sheet(rng, start, girth, leaf, waviness), 0.1 * leaf.width)
        parts += _blade(sheet, leaf, compound)
    return parts


def _flare(rng: np.random.Generator, heights: np.ndarray, radius: float) -> np.ndarray:
    """(n,) factors on a stem's radius at these heights, where loose sheaths widen it under the whorl."""
    within = _ease(1 + (heights / heights[-1] - 0.9) / rng.uniform(0.2, 0.55)) ** 2
    return np.asarray(1 + within * (rng.uniform(0.4, 1.6) + 0.2 * ripple(rng, heights[:, None], 6 * radius)))


def _blade(sheet: np.ndarray, leaf: GrassLeaf, compound: int) -> list[Part]:
    """A blade. The tube that it forms at the foot of the whorl is stem, as people label it."""
    opens = _TUBE_ROWS + round(3 * leaf.rolled) if leaf.rolled else 0
    parts = [blades.blade(sheet[opens:], np.ones(sheet[opens:].shape[:2]), compound)]
    if opens:
        parts.append(Part(triangulate(sheet[: opens + 1]), Organ.STEM, compound=compound))
    return parts


def _ease(share: np.ndarray) -> np.ndarray:
    return np.sin(np.pi / 2 * share.clip(0, 1))


def _sheet(
    rng: np.random.Generator, start: Pose, girth: float, leaf: GrassLeaf, waviness: float
) -> np.ndarray:
    """A sheet that starts wrapped round a stem of radius ``girth``, then opens, arches and twists."""
    knee = between(rng, (0.03, 0.25)) + rng.uniform(0.2, 0.5) * np.sqrt(leaf.rolled)
    droop = leaf.angle * _ease(_ALONG / knee) ** (1 + 2 * leaf.rolled) + leaf.droop * _ALONG ** rng.uniform(
        1, 2.2
    )
    if rng.random() < 0.15 * (1 - leaf.rolled):
        droop += rng.uniform(0.5, 1.6) * _ease((_ALONG - rng.uniform(0.3, 0.7)) / 0.1)
    midrib = arc(start, leaf.length, droop.clip(max=2.9), rng.normal(0, 0.45) * _ALONG**2, len(_ALONG))

    wraps = rng.uniform(2.6, 3.3) if leaf.rolled else rng.uniform(1.6, 2.9)
    widest, clasp = rng.uniform(0.2, 0.6), min(girth * wraps, leaf.width / 2)
    taper = (1.001 - ((_ALONG - widest) / (1 - widest)).clip(0) ** rng.uniform(1.8, 3.2)) ** rng.uniform(
        0.6, 1
    )
    if leaf.length < 6 * leaf.width:  # A seedling's first blade ends bluntly.
        taper = np.sqrt(taper)
    half = (clasp + (leaf.width / 2 - clasp) * _ease(_ALONG / widest)) * taper
    opened = _ease(_ALONG / (rng.uniform(0.06, 0.3) + rng.uniform(0.4, 0.9) * leaf.rolled))
    cupping = rng.uniform(-0.4, 0.8) + rng.uniform(0.5, 2.2) * leaf.rolled**3
    wrap = (1 - opened) * clasp / girth + opened * cupping
    fold = rng.uniform(0, 0.55) * opened * (1 - _ALONG)
    twist = rng.normal(0, rng.choice([0.4, 0.4, 1.4])) * _ALONG**1.7
    sheet = blades.sweep(midrib, half[:, None] * _ACROSS, wrap / half, twist, fold)

    sides = np.stack(np.broadcast_arrays(leaf.length * _ALONG[:, None], leaf.width * _ACROSS), axis=-1)
    waves = ripple(rng, sides, leaf.width * rng.uniform(1.8, 3.5)) * _ACROSS**2
    return sheet + (2 * waviness * (half * opened)[:, None] * waves)[..., None] * blades.sheet_normals(sheet)
