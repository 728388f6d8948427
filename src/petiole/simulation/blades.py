"""Leaf blades: a curved sheet, cut to an outline and measured.

A sheet is an (n, m, 3) grid. Its rows run from base to tip, and its middle column is the midrib.
An outline is an (n, m) field over the same grid, positive inside the blade.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from petiole.simulation.parts import LeafSize, Organ, Part, area_vectors, between, inclination_of
from petiole.simulation.shapes import Curve, Pose, Profile, arc, pipe, ripple, triangulate, unit

ROWS, COLUMNS = 33, 21
ALONG, ACROSS = np.meshgrid(np.linspace(0, 1, ROWS), np.linspace(-0.5, 0.5, COLUMNS), indexing="ij")
_ROUNDED_MARGIN = 0.2  # The share of its width over which a swollen blade thins to an edge.
Margin = Literal["entire", "toothed", "lobed", "spoon", "heart", "palmate"]


def outline(rng: np.random.Generator, margin: Margin) -> np.ndarray:
    """A random outline of one kind."""
    if margin in ("heart", "palmate"):
        return _radial_outline(rng, lobed=margin == "palmate")
    base, tip = rng.uniform(0.4, 0.8), rng.uniform(0.5, 1.2)
    if margin == "spoon":
        base, tip = rng.uniform(0.7, 1.5), rng.uniform(0.35, 0.6)
    half = ALONG**base * (1 - ALONG) ** tip
    half *= 0.49 / half.max()
    if margin in ("toothed", "lobed"):
        teeth, depth = (rng.uniform(2, 5), rng.uniform(0.25, 0.7)) if margin == "lobed" else (9, 0.15)
        phase = teeth * (ALONG - 0.35 * np.abs(ACROSS)) + rng.uniform(0, 0.4) * (ACROSS > 0)
        half *= 1 - depth * (1 - np.abs(np.sin(np.pi * phase)))
    half *= 1 - rng.uniform(0, 0.07) * (1 + ripple(rng, np.dstack([ALONG, np.sign(ACROSS)]), 0.4)).clip(0)
    return half - np.abs(ACROSS) + 0.004


def _radial_outline(rng: np.random.Generator, lobed: bool) -> np.ndarray:
    """A blade whose stalk meets it in a notch, as in cucumber, cotton or currant."""
    stalk = rng.uniform(0.15, 0.3)
    x, y = ALONG - stalk, ACROSS
    angle = np.abs(np.arctan2(y, x))
    reach = np.interp(
        angle, [0, 0.45, 1.0, 1.57, 2.2, 2.7, np.pi], [1 - stalk, 0.63, 0.55, 0.48, 0.35, 0.22, 0]
    )
    if lobed:
        reach *= 1 - rng.uniform(0.2, 0.5) * np.abs(np.sin(np.pi * angle / rng.uniform(0.75, 1.1))) ** 1.5
    return reach - np.hypot(x, y) + 0.004


def sweep(
    midrib: Curve, offsets: np.ndarray, curl: Profile, roll: Profile, fold: Profile = 0.0
) -> np.ndarray:
    """A sheet with its points at (n, m) distances from the midrib, measured along the surface.

    Each half rises at the angle ``fold`` and curls up with curvature ``curl``; all three are per row.
    """
    left, above = midrib.frames(roll)
    half_turn = np.reshape(curl, (-1, 1)) * np.abs(offsets) / 2
    chord, slope = offsets * np.sinc(half_turn / np.pi), half_turn + np.reshape(fold, (-1, 1))
    out, rise = chord * np.cos(slope), np.abs(chord) * np.sin(slope)
    return midrib.points[:, None] + out[..., None] * left[:, None] + rise[..., None] * above[:, None]


@dataclass(frozen=True)
class Posture:
    """How a plant holds its blades: angles in radians over a whole blade."""

    droop: float
    cup: float
    fold: float


def broad_sheet(
    rng: np.random.Generator, start: Pose, length: float, width: float, how: Posture
) -> np.ndarray:
    """The sheet of a broad leaf."""
    along = ALONG[:, 0]
    droop = (how.droop + rng.normal(0, 0.3)) * along ** rng.uniform(0.8, 2)
    midrib = arc(start, length, droop, rng.normal(0, 0.2), ROWS)
    roll = rng.normal(0, 0.3) + rng.normal(0, 0.35) * along
    curl = 2 * (how.cup + rng.normal(0, 0.25)) / width
    return sweep(midrib, ACROSS * width, curl, roll, how.fold * rng.uniform(0.5, 1.5) * (1 - 0.6 * along))


def sheet_normals(sheet: np.ndarray) -> np.ndarray:
    """(n, m, 3) unit normals."""
    return unit(np.cross(np.gradient(sheet, axis=0), np.gradient(sheet, axis=1)))


def crumple(rng: np.random.Generator, sheet: np.ndarray, amount: float) -> np.ndarray:
    """A broad sheet with blisters and wavy edges, about ``amount`` times its width high."""
    width = np.linalg.norm(sheet[ROWS // 2, 0] - sheet[ROWS // 2, -1])
    flat = np.stack([ALONG, ACROSS], axis=-1)
    blisters = ripple(rng, flat, between(rng, (0.25, 0.8))) * np.minimum(4 * np.abs(ACROSS), 1)
    waves = np.sin(
        2 * np.pi * rng.uniform(2, 5) * ALONG + rng.uniform(0, 6) * np.sign(ACROSS) + rng.uniform(0, 6)
    )
    height = amount * width * (0.7 * blisters + 6 * waves * ACROSS**2)
    return sheet + height[..., None] * sheet_normals(sheet)


def rest_on_ground(sheet: np.ndarray, softness: float) -> np.ndarray:
    """A sheet with whatever hung below z = 0 laid just above it, in a bend about ``softness`` high."""
    return np.dstack([sheet[..., :2], softness * (0.3 + np.logaddexp(0.0, sheet[..., 2] / softness - 0.3))])


def stalk_row(inside: np.ndarray) -> int:
    """The row at which the midrib enters an outline."""
    return int(np.argmax(inside[:, inside.shape[1] // 2] > 0))


def blade(sheet: np.ndarray, inside: np.ndarray, compound: int = 0) -> Part:
    """Cut a sheet to an outline, and measure it."""
    triangles = _clip(triangulate(np.dstack([sheet, inside])))
    size = LeafSize(
        area=float(np.linalg.norm(area_vectors(triangles), axis=1).sum()),
        length=float(_spans(sheet[None, :, sheet.shape[1] // 2], inside.max(axis=1)[None])[0]),
        width=float(_spans(sheet, inside).max()),
        inclination=inclination_of(triangles),
    )
    return Part(triangles, Organ.LEAF, size, compound)


def swollen_blade(sheet: np.ndarray, inside: np.ndarray, swelling: float, compound: int) -> Part:
    """A blade as a closed body, whose faces stand `swelling` off it and meet at its margin."""
    part = blade(sheet, inside, compound)
    if not swelling:
        return part
    rounded = np.sqrt(np.clip(inside / _ROUNDED_MARGIN, 0, 1))
    lift = swelling * rounded[..., None] * sheet_normals(sheet)
    faces = [blade(sheet + side * lift, inside).triangles for side in (1, -1)]
    return replace(part, triangles=np.concatenate([faces[0], faces[1][:, ::-1]]))


def stalked_blade(
    sheet: np.ndarray, inside: np.ndarray, joint: np.ndarray, rib: float, compound: int
) -> Part:
    """A broad blade at the (3,) end of its stalk, which runs on under it as a midrib of radius ``rib``."""
    row, middle = stalk_row(inside), COLUMNS // 2
    length = float(np.linalg.norm(sheet[-1, middle] - sheet[0, middle]))
    sheet = rest_on_ground(sheet + (joint - sheet[row, middle]), 0.04 * length + 1e-9)
    part = blade(sheet, inside, compound)
    line, normals = sheet[row:-3:2, middle], sheet_normals(sheet)[row:-3:2, middle]
    radii = rib * np.linspace(1, 0.1, len(line))
    midrib = pipe(line - 0.5 * radii[:, None] * normals, radii, sides=5)
    return replace(part, triangles=np.concatenate([part.triangles, midrib]))


def _spans(lines: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(k,) lengths of (k, n, 3) polylines between their first and last crossing of an outline."""
    inside = np.minimum(np.maximum.accumulate(inside, 1), np.maximum.accumulate(inside[:, ::-1], 1)[:, ::-1])
    high, low = np.maximum(inside[:, 1:], inside[:, :-1]), np.minimum(inside[:, 1:], inside[:, :-1])
    share = np.clip(high / (high - low + 1e-12), 0, 1)
    return (share * np.linalg.norm(np.diff(lines, axis=1), axis=-1)).sum(axis=1)


def _clip(triangles: np.ndarray) -> np.ndarray:
    """(T', 3, 3): the parts of (T, 3, 4) triangles where the fourth coordinate is positive."""
    inside = triangles[..., 3] > 0
    corners = inside.sum(axis=1)
    pieces = [triangles[corners == 3]]
    for count in (1, 2):
        # Turn each triangle so that the corner that is alone on its side comes first.
        first = np.argmax(inside[corners == count] == (count == 1), axis=1)
        order = (first[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[corners == count], order[..., None], axis=1).transpose(1, 0, 2)
        ab, ac = (a + (end - a) * (a[:, 3:] / (a[:, 3:] - end[:, 3:])) for end in (b, c))
        kept = [(a, ab, ac)] if count == 1 else [(ab, b, c), (ab, c, ac)]
        pieces += [np.stack(piece, axis=1) for piece in kept]
    return np.concatenate(pieces)[..., :3]
