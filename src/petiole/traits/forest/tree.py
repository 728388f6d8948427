"""The sizes of one tree."""

from contextlib import suppress
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull, KDTree, QhullError

from petiole.geometry.cylinders import Cylinder
from petiole.geometry.graphs import subsample
from petiole.geometry.surfaces import Surfaces
from petiole.geometry.voxels import bounds, cells_of
from petiole.runtime.threads import meanwhile
from petiole.traits import canopy
from petiole.traits.columns import Row
from petiole.traits.forest.stem_curve import BREAST, StemCurve

NOMINAL_HEIGHT = 20.0  # Metres. In unknown units, sections are spaced as if the tree were this tall.
FEWEST_POINTS = 12  # For a crown's sizes. An airborne scan gives a small tree no more.
SPECK_GAP = 1 / 25  # A point with no company within this share of the height is a bird or noise.
BUTT = 0.03  # Of the height: the part of a stem that a slope may cut aslant.
CROWN_SLICES = 40  # Half a metre each in a tree of 20 m.
CROWN_AREA = 0.15  # The crown is where a slice fills this share of the area that the widest does.
CROWN_GAP = 4  # A bare length of this many slices parts the crown from shoots lower down.
OUTLINE_POINTS = 48  # Enough to see how well a section fits.
_AREA_POINTS = 4000  # They outline a crown, and more would take longer than its stem.


def measure_tree(
    xyz: np.ndarray, wood: np.ndarray, surfaces: Surfaces, metric: bool
) -> tuple[Row, list[Row]]:
    """The row of a tree's (N, 3) upright points, and those of its stem's sections.

    Positions are upright too: the row's ``base`` and ``outline``, and each section's ``centre``.
    """
    top, grounded = _top(xyz), len(surfaces.ground) > 0
    cut = 0.0 if grounded else _cut_level(xyz)

    def level(place: np.ndarray) -> float:
        return float(surfaces.level(place[None, :2])[0] if grounded else cut)

    scale = 1.0 if metric else NOMINAL_HEIGHT / max(top[2] - level(top), 1e-12)
    with meanwhile(lambda: _crown(xyz.compress(xyz[:, 2] <= top[2], axis=0))) as measured_crown:
        stem = StemCurve.of(xyz * scale, wood, lambda place: level(place / scale) * scale)
        crown = measured_crown()
    foot = stem.foot / scale if stem else np.append(top[:2], level(top))
    row: Row = {"base": foot, "height": top[2] - foot[2], "flags": set() if grounded else {"no_ground"}}
    if crown:
        row |= crown | {"crown_base": max(crown["crown_base"] - foot[2], 0.0)}
    else:
        row["flags"].add("too_sparse")
    if not stem:
        row["flags"].add("no_stem")
    if not stem or not stem.sections:
        row["flags"].add("no_dbh")
        return row, []
    row |= {
        "lean": stem.lean,
        "stem_length": max(stem.sections) / scale,
        "stem_volume": stem.volume / scale**3,
    }
    if not metric or np.isnan(stem.dbh):
        row["flags"].add("no_dbh" if metric else "no_units")
    elif breast := stem.sections.get(BREAST):
        row |= {"dbh": stem.dbh, "dbh_arc": breast.arc, "dbh_residual": breast.residual}
    else:
        row["dbh"] = stem.dbh
        row["flags"].add("interpolated_dbh")
    return row, [_section_row(station, section, scale, metric) for station, section in stem.sections.items()]


def _top(xyz: np.ndarray) -> np.ndarray:
    """(3,) the highest of (N, 3) points that has company."""
    if len(xyz) < FEWEST_POINTS:
        return np.asarray(xyz[xyz[:, 2].argmax()])
    highest = xyz[np.argpartition(-xyz[:, 2], min(200, len(xyz) - 1))[:200]]
    company = KDTree(highest).query(highest, [3])[0][:, 0]
    highest = highest[company <= max(SPECK_GAP * np.ptp(xyz[:, 2]), 4 * np.median(company))]
    return np.asarray(highest[highest[:, 2].argmax()])


def _cut_level(xyz: np.ndarray) -> float:
    """The level of the foot of a tree without ground. On a slope its stem ends lower on one side."""
    lowest = xyz[:, 2].min()
    butt = xyz[xyz[:, 2] <= lowest + BUTT * np.ptp(xyz[:, 2])]
    x, y = (butt[:, :2] - np.median(butt[:, :2], axis=0)).T
    ends = np.full(6, np.inf)
    np.minimum.at(ends, (np.arctan2(y, x) * 3 // np.pi).astype(int) % 6, butt[:, 2])
    return float(np.median(ends[np.isfinite(ends)]))


def _crown(xyz: np.ndarray) -> Row:
    """The crown's sizes, with the level of its base; nothing if the (N, 3) points are too few."""
    if len(xyz) < FEWEST_POINTS or np.equal(*bounds(xyz)).any():
        return {}
    base = _crown_base(xyz)
    row: Row = {"crown_base": base}
    row["projected_area"] = canopy.projected_area(xyz[subsample(len(xyz), _AREA_POINTS)])
    with suppress(QhullError):  # The points lie in a plane.
        in_crown = xyz[:, 2] >= base
        crown = ConvexHull(_outermost(xyz.compress(in_crown, axis=0)))
        corners = crown.points[crown.vertices]
        whole = ConvexHull(_outermost(np.vstack([corners, xyz[~in_crown]])))
        shadow = ConvexHull(corners[:, :2])
        row |= {
            "crown_volume": crown.volume,
            "crown_area": shadow.volume,
            "outline": corners[shadow.vertices, :2],
        }
        row |= {"hull_volume": whole.volume, "width": canopy.width(whole.points[whole.vertices])}
    return row


def _outermost(xyz: np.ndarray) -> np.ndarray:
    """The (N, 3) points, less most of those that cannot be corners of their hull.

    A point is within the hull if each of the eight octants around it holds another.
    """
    side = int(np.clip(np.cbrt(len(xyz)) / 2, 3, 48))
    cells = np.zeros(len(xyz), int)
    for column, low, high in zip(xyz.T, *bounds(xyz), strict=True):
        cells = cells * side + ((column - low) * ((side - 0.01) / (high - low or 1))).astype(int)
    filled = np.bincount(cells, minlength=side**3).reshape(side, side, side) > 0
    within = np.zeros_like(filled)
    within[1:-1, 1:-1, 1:-1] = True
    for steps in product((1, -1), repeat=3):
        turn = tuple(slice(None, None, step) for step in steps)
        behind = filled[turn].cumsum(axis=0).cumsum(axis=1).cumsum(axis=2) > 0
        within[turn][1:, 1:, 1:] &= behind[:-1, :-1, :-1]
    return xyz.compress(~within.ravel()[cells], axis=0)


def _crown_base(xyz: np.ndarray) -> float:
    """The level under which the (N, 3) points of a tree stay close to its stem."""
    count = int(np.clip(len(xyz) // 10, 1, CROWN_SLICES))
    bottom, depth = xyz[:, 2].min(), np.ptp(xyz[:, 2]) / count
    slices = ((xyz[:, 2] - bottom) / depth).astype(int).clip(max=count - 1)
    cells = cells_of(np.array([*xyz.T[:2] / (depth / 2), slices]).T, 1.0)
    slice_of_cell = np.empty(cells.max() + 1, int)
    slice_of_cell[cells] = slices
    areas = np.bincount(slice_of_cell)
    least_wide = areas.min() + CROWN_AREA * np.ptp(areas)
    wide = np.flatnonzero(areas[: areas.argmax() + 1] >= least_wide)
    lowest = wide[np.diff(wide, prepend=-CROWN_SLICES) > CROWN_GAP][-1]
    return float(bottom + depth * lowest)


def _section_row(station: float, section: Cylinder, scale: float, metric: bool) -> Row:
    shown = section.across[:: len(section.across) // OUTLINE_POINTS + 1] * (1000 / section.radius)
    return {
        "height": station / scale,
        "breast": metric and station == BREAST,
        "diameter": 2 * section.radius / scale,
        "arc": section.arc,
        "residual": section.residual / scale,
        "centre": section.centre / scale,
        "points": section.bark,
        "outline": " ".join(map(str, shown.round().astype(int).ravel())),
    }
