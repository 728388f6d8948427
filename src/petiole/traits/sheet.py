"""Fit one smooth surface through a blade's points, and so lay them out flat.

Both faces of a thick scan land on the same surface, which is what makes every later measure one-sided.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

LANDMARKS = 8
NARROW = 2.0
MAX_PATCHES = 48
POINTS_PER_PATCH = 6
USUAL_BEND = np.array([9.0, 9.0, 18.0])  # Radians of droop, twist and curl, to weigh noise against.


@dataclass(frozen=True)
class Sheet:
    """A bicubic spline from chart coordinates (u along the blade, v across it) to space.

    Attributes:
        origin, step: (2,) the chart's corner and the size of a patch.
        controls: (U, V, 3) control points.
    """

    origin: np.ndarray
    step: np.ndarray
    controls: np.ndarray

    @classmethod
    def fit(cls, uv: np.ndarray, xyz: np.ndarray, noise: float) -> "Sheet":
        """Penalised least squares: the noisier the points, the stiffer the sheet."""
        origin, span = uv.min(axis=0), np.ptp(uv, axis=0)
        span = np.maximum(span, 1e-3 * span.max())
        across = np.clip(round(np.sqrt(len(uv) * span[1] / span[0]) / 2), 1, 8)
        shape = np.array([np.clip(len(uv) // (POINTS_PER_PATCH * across), 2, MAX_PATCHES // across), across])
        shape[0] = min(shape[0], 12, 2 + round(2 * span[0] / span[1]))
        step = span / shape
        along, sideways = (_splines((uv[:, i] - origin[i]) / step[i], shape[i] + 3)[0] for i in (0, 1))
        basis = _products(along, sideways)
        usual = USUAL_BEND * np.array([step[0] ** 2 / span[0], step.prod() / span[0], step[1] ** 2 / span[1]])
        stiffness = (noise**2 + 1e-6 * span.prod()) / usual**2
        normal = basis.T @ basis + np.tensordot(stiffness, _bending(*shape + 3), 1)
        normal += 1e-9 * np.eye(len(normal))
        return cls(origin, step, np.linalg.solve(normal, basis.T @ xyz).reshape(*shape + 3, 3))

    def at(self, uv: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(N, 3) each: positions, and their derivatives by u and by v."""
        rows, columns, _ = self.controls.shape
        t = (uv - self.origin) / self.step
        along, across = _splines(t[:, 0], rows), _splines(t[:, 1], columns)
        curves = (along @ self.controls.reshape(rows, -1)).reshape(2, len(uv), columns, 3)
        position, by_u = (across[0][:, None] @ curves)[:, :, 0]
        return position, by_u / self.step[0], (across[1][:, None] @ curves[0])[:, 0] / self.step[1]

    def project(self, xyz: np.ndarray, uv: np.ndarray) -> tuple[np.ndarray, float]:
        """One Gauss-Newton step from ``uv`` to the points' feet on the sheet, and their spread about it."""
        position, by_u, by_v = self.at(uv)
        offset = xyz - position
        uu, vv, mixed = dot(by_u, by_u) + 0.01, dot(by_v, by_v) + 0.01, dot(by_u, by_v)
        along, across = dot(offset, by_u), dot(offset, by_v)
        move = np.stack([vv * along - mixed * across, uu * across - mixed * along]) / (uu * vv - mixed**2)
        rest = offset - move[0, :, None] * by_u - move[1, :, None] * by_v
        return uv + move.T, float(np.sqrt(dot(rest, rest).mean()))


def flatten(
    xyz: np.ndarray, nodes: np.ndarray, cell: np.ndarray, graph: csr_array
) -> tuple[Sheet, np.ndarray, float]:
    """The sheet through (N, 3) points, their (N, 2) places on it, and their spread about it.

    Args:
        nodes, cell, graph: The points thinned, each point's node, and a connected graph of the nodes.
    """
    unrolled = _unroll(nodes, graph)
    rough = 0.3 * float(np.median(graph.data))
    narrow = unrolled[:, 0].std() > NARROW * unrolled[:, 1].std()
    trials = []
    for chart in [unrolled, _as_ribbon(nodes, unrolled[:, 0])] if narrow else [unrolled]:
        sheet = Sheet.fit(chart, nodes, rough)
        trials.append((sheet, *sheet.project(nodes, chart)))
    sheet, chart, _ = trials[-1] if trials[-1][2] < 0.8 * trials[0][2] else trials[0]
    uv, noise = sheet.project(xyz, chart[cell])
    sheet = Sheet.fit(uv, xyz, noise)
    return sheet, *sheet.project(xyz, uv)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N,) dot products of matching rows."""
    return np.einsum("ij,ij->i", a, b)


def _unroll(nodes: np.ndarray, graph: csr_array) -> np.ndarray:
    """(M, 2) chart that keeps distances along the surface (landmark Isomap; de Silva and Tenenbaum 2003)."""
    landmarks, distance = [], dot(nodes, nodes)
    for index in range(LANDMARKS):
        landmarks.append(distance.argmax())
        offset = nodes - nodes[landmarks[-1]]
        distance = np.minimum(distance, dot(offset, offset)) if index else dot(offset, offset)
    squared = dijkstra(graph, directed=False, indices=landmarks) ** 2
    between = squared[:, landmarks]
    centring = np.eye(LANDMARKS) - 1 / LANDMARKS
    values, vectors = np.linalg.eigh(-0.5 * centring @ between @ centring)
    axes = vectors[:, :-3:-1] / np.sqrt(np.maximum(values[:-3:-1], 1e-6 * values[-1]))
    return -0.5 * (squared.T - between.mean(axis=0)) @ axes


def _as_ribbon(nodes: np.ndarray, u: np.ndarray) -> np.ndarray:
    """(M, 2) chart whose v is the offset from a centre line. Unrolling cannot resolve v on a narrow blade."""
    count = int(np.clip(len(u) // 8, 2, 12))
    along, slope = _splines((u - u.min()) / np.ptp(u) * count, count + 3)
    bends = np.diff(np.eye(count + 3), 3, axis=0)
    controls = np.linalg.solve(along.T @ along + 0.05 * bends.T @ bends, along.T @ nodes)
    offset, tangent = nodes - along @ controls, slope @ controls
    offset -= tangent * (dot(offset, tangent) / (dot(tangent, tangent) + 1e-12))[:, None]
    sides = np.linalg.eigh((along.T @ _products(offset, offset)).reshape(-1, 3, 3))[1][:, :, -1]
    sides[1:] *= np.cumprod(np.where(dot(sides[1:], sides[:-1]) < 0, -1, 1))[:, None]
    side = along @ sides
    return np.stack([u, dot(offset, side) / np.sqrt(dot(side, side))], axis=1)


_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_SLOPE = np.array([[-3, 0, 3, 0], [6, -12, 6, 0], [-3, 9, -9, 3], [0, 0, 0, 0]]) / 6


def _splines(t: np.ndarray, count: int) -> np.ndarray:
    """(2, N, count) uniform cubic B-splines and their slopes at ``t``, which runs from 0 to count - 3."""
    patch = np.clip(t, 0, count - 4).astype(int)
    powers = np.vander(t - patch, 4, increasing=True)
    basis = np.zeros((2, len(t) * count))
    places = (np.arange(len(t)) * count + patch)[:, None] + np.arange(4)
    basis[0][places], basis[1][places] = powers @ _CUBIC, powers @ _SLOPE
    return basis.reshape(2, len(t), count)


def _products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, A * B) outer products of matching rows."""
    return np.einsum("ni,nj->nij", a, b).reshape(len(a), -1)


@cache
def _bending(rows: int, columns: int) -> np.ndarray:
    """(3, C, C) quadratic forms of the control points' second differences: along, mixed and across."""
    differences = (
        np.kron(np.diff(np.eye(rows), order, axis=0), np.diff(np.eye(columns), 2 - order, axis=0))
        for order in (2, 1, 0)
    )
    return np.stack([matrix.T @ matrix for matrix in differences])
