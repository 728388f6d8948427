"""A smooth surface through a blade's points.

Places on it are complex numbers: the real part runs along the blade, and the imaginary part across it.
Points are (3, N) here, as NumPy is quickest along long rows.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from petiole.traits.vectors import cross, inner, norms

POINTS_PER_PATCH = 5  # With fewer, a patch follows the noise.
MOST_ACROSS = 6  # Patches: enough for a fold and a wavy margin, too few for a scanner's lumps.
MOST_ALONG = 24  # Patches: two or three to each wave of a maize leaf.
PATCH_SHAPE = 1.5  # Length over width. Blades bend more sharply across than along.
USUAL_BEND = np.array([9.0, 9.0, 18.0])  # Radians of wave, twist and curl within a blade's width.
DAMPING = 0.01  # Where a sheet is pinched, an undamped step towards a point would be huge.

_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]).T / 6
_SLOPE = np.array([[-3, 0, 3, 0], [6, -12, 6, 0], [-3, 9, -9, 3], [0, 0, 0, 0]]).T / 6
_CUBIC_AND_SLOPE = np.stack([_CUBIC, _SLOPE])
_FOUR = np.arange(4)[:, None]


@dataclass(frozen=True)
class Feet:
    """Where N points fall on a sheet.

    Attributes:
        places: (N,) complex.
        xyz: (3, N).
        normals: (3, N), as long as the sheet's area for a unit of area in the chart.
        lifts: (N,) signed distances of the points from the sheet.
    """

    places: np.ndarray
    xyz: np.ndarray
    normals: np.ndarray
    lifts: np.ndarray

    @property
    def spread(self) -> float:
        return float(np.sqrt(self.lifts @ self.lifts / len(self.lifts)))


@dataclass(frozen=True)
class Sheet:
    """A bicubic spline from places to space. A step in its chart is on average as long as in space.

    Attributes:
        step: The size of a patch. The chart's corner is at zero.
        controls: (3, V, U) control points.
    """

    step: complex
    controls: np.ndarray

    @classmethod
    def fit(cls, places: np.ndarray, xyz: np.ndarray, noise: float) -> tuple["Sheet", Feet]:
        """The sheet through points at roughly these places, and their feet on it.

        It is a penalised least-squares fit: the noisier the points, the stiffer the sheet.
        """
        u, v = places.real - places.real.min(), places.imag - places.imag.min()
        length, width = max(u.max(), 1e-3 * v.max()), max(v.max(), 1e-3 * u.max())
        rows, columns = _patches(len(u), length / width)
        patch_length, patch_width = length / rows, width / columns
        u, v = u / patch_length, v / patch_width
        along, across = splines(u, rows + 3), splines(v, columns + 3)
        basis = (across[0][:, None] * along[0]).reshape(-1, len(u))

        usual = USUAL_BEND * (patch_length**2, patch_length * patch_width, patch_width**2) / width
        stiffness = (noise**2 + 1e-6 * length * width) / usual**2
        short = basis.astype(np.float32)  # This product is the fit's main cost, and needs no more digits.
        equations = short @ short.T + (stiffness @ _bending(columns + 3, rows + 3)).reshape(len(basis), -1)
        equations.flat[:: len(equations) + 1] += 1e-6
        controls = np.linalg.solve(equations, basis @ xyz.T).T.reshape(3, columns + 3, rows + 3)

        positions, by_u, by_v = _evaluate(controls, along, across)
        step = complex(norms(by_u).mean(), norms(by_v).mean()) + complex(1e-9, 1e-9)
        places = u * step.real + 1j * step.imag * v
        return cls(step, controls), _feet(xyz, places, positions, by_u / step.real, by_v / step.imag)

    def at(self, places: np.ndarray) -> np.ndarray:
        """(3, N) positions."""
        along, across = self._splines(places)
        return np.asarray(np.einsum("cvn,vn->cn", self.controls @ along[0], across[0]))

    def project(self, xyz: np.ndarray, places: np.ndarray) -> Feet:
        """The feet of points that are near these places."""
        positions, by_u, by_v = _evaluate(self.controls, *self._splines(places))
        return _feet(xyz, places, positions, by_u / self.step.real, by_v / self.step.imag)

    def _splines(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, columns, rows = self.controls.shape
        return splines(places.real / self.step.real, rows), splines(places.imag / self.step.imag, columns)


def splines(t: np.ndarray, count: int) -> np.ndarray:
    """(2, count, N) uniform cubic B-splines and their slopes at `t`, which runs from 0 to count - 3."""
    patch = np.minimum(np.maximum(t, 0), count - 4).astype(int)
    within = t - patch
    squared = within * within
    powers = np.array([np.ones(len(t)), within, squared, squared * within])
    cells = (patch + _FOUR) * len(t) + np.arange(len(t))
    basis = np.zeros((2, count * len(t)))
    basis[0][cells], basis[1][cells] = _CUBIC_AND_SLOPE @ powers
    return basis.reshape(2, count, len(t))


def _patches(points: int, slenderness: float) -> tuple[int, int]:
    """How many patches a sheet has along and across."""
    affordable = points / POINTS_PER_PATCH
    across = min(max(round((affordable * PATCH_SHAPE / slenderness) ** 0.5), 1), MOST_ACROSS)
    along = min(affordable / across, 1 + slenderness * MOST_ACROSS / PATCH_SHAPE, MOST_ALONG)
    return max(round(along), 2), across


def _evaluate(controls: np.ndarray, along: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, ...]:
    """(3, N) each: positions, and their change over one patch along and across."""
    _, columns, rows = controls.shape
    curves = (controls.reshape(-1, rows) @ along).reshape(2, 3, columns, -1)
    positions, by_u = np.einsum("dcvn,vn->dcn", curves, across[0])
    return positions, by_u, np.einsum("cvn,vn->cn", curves[0], across[1])


def _feet(
    xyz: np.ndarray, places: np.ndarray, positions: np.ndarray, by_u: np.ndarray, by_v: np.ndarray
) -> Feet:
    """One Gauss-Newton step from positions on the sheet towards the points."""
    offsets = xyz - positions
    uu, vv, uv = inner(by_u, by_u) + DAMPING, inner(by_v, by_v) + DAMPING, inner(by_u, by_v)
    pull_u, pull_v = inner(offsets, by_u), inner(offsets, by_v)
    determinant = uu * vv - uv * uv
    move_u = (vv * pull_u - uv * pull_v) / determinant
    move_v = (uu * pull_v - uv * pull_u) / determinant
    normals = cross(by_u, by_v)
    return Feet(
        places=places + move_u + 1j * move_v,
        xyz=positions + move_u * by_u + move_v * by_v,
        normals=normals,
        lifts=inner(offsets, normals) / (norms(normals) + 1e-12),
    )


@cache
def _bending(columns: int, rows: int) -> np.ndarray:
    """(3, C * C) quadratic forms of the control points' second differences: along, mixed and across."""
    forms = [np.kron(roughness(columns, order), roughness(rows, 2 - order)) for order in range(3)]
    return np.reshape(forms, (3, -1))


@cache
def roughness(count: int, order: int) -> np.ndarray:
    """(count, count) quadratic form that sums a sequence's squared differences of this order."""
    differences = np.diff(np.eye(count), order, axis=0)
    return np.asarray(differences.T @ differences)
