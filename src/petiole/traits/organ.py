"""The size of a fruit, or of any other organ that is counted."""

import numpy as np

from petiole.geometry.axes import principal_axes
from petiole.geometry.graphs import subsample
from petiole.traits.canopy import SPARSE_POINTS, hull
from petiole.traits.columns import Row
from petiole.traits.vectors import inner, norms

FEWEST_POINTS = 10  # Fewer do not settle an ellipsoid.
SPECK_OF_USUAL = 0.03  # Of a usual organ's points: a fruit a sixth as wide as the others.
SPECK_OF_PLANT = 2e-4  # Of the plant's points.
MOST_POINTS = 800  # Plenty for an ellipsoid or a hull, whose time grows with them.
STRAY = 3.0  # Times the usual distance from the middle. The ends of a pod are at two.
ROUND = 0.06  # The skin of an ellipsoid strays from it by less than this share of its radius.
SEEN = 0.7  # Of an ellipsoid's length. If the points span less, the rest of it is a guess.
WHOLE = 0.6  # Of an ellipsoid's volume. If the points enclose less, a side was hidden.


def real_organs(organs: dict[int, np.ndarray], plant_points: int) -> dict[int, np.ndarray]:
    """Those of a plant's organs of one class, each as its rows, that are more than specks."""
    if not organs:
        return organs
    counts = [len(rows) for rows in organs.values()]
    usual = np.average(counts, weights=counts)
    fewest = max(FEWEST_POINTS, SPECK_OF_USUAL * usual, min(SPECK_OF_PLANT * plant_points, SPARSE_POINTS))
    return {number: rows for number, rows in organs.items() if len(rows) >= fewest}


def measure_organ(xyz: np.ndarray) -> Row:
    """The centroid, length, width and volume of (N, 3) points.

    A round organ is measured by the ellipsoid that fits it, which restores a side that the scanner did not
    see. Any other is measured by its points' extent and convex hull.
    """
    xyz = xyz[subsample(len(xyz), MOST_POINTS)]
    distances = norms((xyz - np.median(xyz, axis=0)).T)
    xyz = xyz[distances <= STRAY * np.median(distances)]
    centre = xyz.mean(axis=0)
    spreads, axes = principal_axes((xyz - centre).T)
    volume = hull(xyz)[1]
    flags = {"sparse"} if len(xyz) < SPARSE_POINTS else set()
    if np.isnan(volume):
        flags.add("flat")
    local = axes.T @ (xyz - centre).T
    diameters = np.sort(np.ptp(local, axis=1))
    if not flags and (ellipsoid := _ellipsoid(local / spreads[0])):
        middle, radii = ellipsoid[0] * spreads[0], ellipsoid[1] * spreads[0]
        if diameters[-1] > SEEN * 2 * radii[-1]:
            enclosed, volume = volume, 4 / 3 * np.pi * radii.prod()
            centre, diameters = centre + axes @ middle, 2 * radii
            if enclosed < WHOLE * volume:
                flags.add("partly_hidden")
    return {
        "centroid": centre,
        "length": diameters[2],
        "width": diameters[1],
        "volume": volume,
        "flags": flags,
    }


def _ellipsoid(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The (3,) centre and (3,) rising radii of the ellipsoid through (3, N) points; None if they are on none.

    It is fitted as a sphere plus a departure from it, so that a part of the skin gives the whole.
    """
    x, y, z = xyz
    terms = np.array([x * x - z * z, y * y - z * z, x * y, x * z, y * z, x, y, z, np.ones(len(x))])
    xx, yy, xy, xz, yz, *linear, constant = np.linalg.lstsq(terms.T, inner(xyz, xyz))[0]
    departure = np.array([[xx, xy / 2, xz / 2], [xy / 2, yy, yz / 2], [xz / 2, yz / 2, -xx - yy]])
    form = np.eye(3) - departure
    strengths = np.linalg.eigvalsh(form)
    if strengths[0] < 1e-3:
        return None
    centre = np.linalg.solve(form, linear) / 2
    offsets = xyz - centre[:, None]
    level = constant + centre @ form @ centre
    reaches = np.sqrt(inner(offsets, form @ offsets) / level)
    if norms(reaches - 1) > ROUND * np.sqrt(len(x)):
        return None
    return centre, np.sqrt(level / strengths[::-1])
