"""Fitting a short cylinder to a stem's bark, among twigs and leaves and with one side unseen."""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.graphs import subsample

FEWEST_POINTS = 10  # Twice the five numbers that are fitted.
MOST_POINTS = 400  # They give a radius to a twentieth of the noise.
LEAST_ARC = 100  # Degrees. A shorter arc fits circles of very different sizes.
WIDEST_GAP = np.radians(45)  # A wider gap between neighbours on the circle was not seen.
_TRIPLES = np.random.default_rng(0).random((3, 120))  # Enough for bark that is a third of the points.
_JUDGES = 120  # Points, by which the circles are ranked.
_STEPS = 6  # At most. Most fits settle in four.
_MOST_TILT = 0.7  # 35° from the axis that was given. Beyond, the fit has found a branch.

# In radii:
_NEAR = 1.5  # What lies this near to the axis crowds the bark.
_HOLLOW = 0.7  # What lies this near is inside the stem.
_OUT_OF_ROUND = 0.15  # How far bark may be from a circle,
_ROUGH = 0.14  # and its greatest residual, beyond the noise.
_WIDEST_BAND = 0.8  # However noisy the scan, the axis is no bark.

_MOST_INSIDE = 0.1  # Of the points on the bark. A bush has as many within as on any circle.
_LEAST_BARK = 0.6  # Of those near the axis. With fewer, a circle was picked out of clutter.


@dataclass(frozen=True, eq=False)
class Cylinder:
    """A fitted cylinder.

    Attributes:
        centre: (3,) on the axis, and `axis` its (3,) direction.
        residual: The root mean square distance of the bark from it.
        arc: The degrees of its girth that the bark covers.
        bark: How many points lie on it, and `inside` how many lie well within it.
        across: (M, 2) the points, seen along the axis, about the centre.
    """

    centre: np.ndarray
    axis: np.ndarray
    radius: float
    residual: float
    arc: float
    bark: int
    inside: int
    across: np.ndarray

    def is_shell(self, noise: float) -> bool:
        """Whether it is thin and hollow, stands clear of what is around it, and enough of it is seen."""
        around = (np.hypot(*self.across.T) < _NEAR * self.radius).sum()
        thin = self.residual < noise / 2 + _ROUGH * self.radius
        clear = self.inside <= _MOST_INSIDE * self.bark and self.bark > _LEAST_BARK * around
        return bool(thin and clear and self.arc >= LEAST_ARC)


def fit_cylinder(
    xyz: np.ndarray, centre: np.ndarray, axis: np.ndarray, radii: tuple[float, float], noise: float
) -> Cylinder | None:
    """The hollow cylinder on which most of the (N, 3) points lie, if there is one.

    Args:
        centre: (3,) roughly on the axis. The result's centre is level with it, along the axis.
        axis: (3,) roughly its direction.
        radii: The least and greatest radius.
        noise: How far good points may lie from the surface.
    """
    if len(xyz) < FEWEST_POINTS:
        return None
    xyz = xyz[subsample(len(xyz), MOST_POINTS)]
    frame = _frame(axis)
    local = (xyz - centre) @ frame.T
    circle = _consensus(local[:, :2], radii, noise)
    if circle is None:
        return None
    shape, limit = _refined(local, *circle, noise)
    radius, tilt = float(shape[4]), shape[2:4]
    if not (radii[0] <= radius <= radii[1] and np.hypot(*tilt) < _MOST_TILT):
        return None
    centre = centre + shape[:2] @ frame[:2]
    axis = np.append(tilt, 1) @ frame / np.hypot(1, np.hypot(*tilt))
    across = (xyz - centre) @ _frame(axis)[:2].T
    distances = np.hypot(*across.T)
    bark = np.abs(distances - radius) < limit
    if bark.sum() < FEWEST_POINTS:
        return None
    radius = float(distances[bark].mean())
    inside = int((distances < min(_HOLLOW * radius, radius - limit)).sum())
    residual = float(distances[bark].std())
    return Cylinder(centre, axis, radius, residual, _arc(across[bark]), int(bark.sum()), inside, across)


def _frame(axis: np.ndarray) -> np.ndarray:
    """(3, 3) rows at right angles, of which the last is this axis, which points upwards."""
    x, y, z = axis
    return np.array(
        [[1 - x * x / (1 + z), -x * y / (1 + z), -x], [-x * y / (1 + z), 1 - y * y / (1 + z), -y], axis]
    )


def _consensus(xy: np.ndarray, radii: tuple[float, float], noise: float) -> tuple[complex, float] | None:
    """The centre and radius of the circle through three points that has most on it and least in it."""
    points = (xy[:, 0] + 1j * xy[:, 1]).astype(np.complex64)
    first, second, third = points[(_TRIPLES * len(points)).astype(int)]
    with np.errstate(all="ignore"):  # Three points may lie in a line, or be the same.
        ratio = (third - first) / (second - first)
        centres = first + (second - first) * (ratio - np.abs(ratio) ** 2) / (2j * ratio.imag)
        sizes = np.abs(first - centres)
    possible = (sizes >= radii[0]) & (sizes <= radii[1])
    if not possible.any():
        return None
    centres, sizes = centres[possible], sizes[possible, None]
    # Tighter than in the fit that follows, or a wide circle through twigs would win.
    tolerance = np.minimum(noise + 0.05 * sizes, 0.4 * sizes)
    off = (np.abs(points[:: len(points) // _JUDGES + 1] - centres[:, None]) - sizes) / tolerance
    best = ((1 - off**2).clip(min=0).sum(axis=1) - (off < -2).sum(axis=1)).argmax()
    return complex(centres[best]), float(sizes[best, 0])


def _refined(local: np.ndarray, centre: complex, radius: float, noise: float) -> tuple[np.ndarray, float]:
    """The (5,) centre, tilt and radius by Tukey's least squares, and how far off bark may lie."""
    shape = np.array([centre.real, centre.imag, 0, 0, radius])
    x, y, along = np.ascontiguousarray(local.T)
    limit = min(2 * noise + _OUT_OF_ROUND * radius, _WIDEST_BAND * radius)
    damping = np.diag([1e-3, 1e-3, 3 * noise**2, 3 * noise**2, 1e-3])
    slopes = np.ones((5, len(local)))
    for _ in range(_STEPS):
        slopes[0], slopes[1] = x - shape[0] - along * shape[2], y - shape[1] - along * shape[3]
        distances = np.sqrt(slopes[0] ** 2 + slopes[1] ** 2) + 1e-12
        errors = distances - shape[4]
        weights = np.maximum(1 - (errors / limit) ** 2, 0) ** 2
        if np.count_nonzero(weights) < FEWEST_POINTS:
            break
        slopes[:2] /= distances
        slopes[2:4] = slopes[:2] * along
        weighted = slopes * weights
        step = np.linalg.solve(weighted @ slopes.T + damping, weighted @ errors)
        shape += step
        spread = np.sqrt(weights @ errors**2 / weights.sum())
        tukey = max(4.5 * spread, noise)  # The usual width, which loses little on normal errors.
        limit = min(tukey, 3 * noise + _OUT_OF_ROUND * radius, _WIDEST_BAND * radius)
        if step[:2] @ step[:2] + step[4] ** 2 < (noise / 6) ** 2:  # The next would be far smaller.
            break
    return shape, float(limit)


def _arc(across: np.ndarray) -> float:
    angles = np.sort(np.arctan2(across[:, 1], across[:, 0]))
    gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
    return float(360 - np.degrees(gaps[gaps >= WIDEST_GAP].sum()))
