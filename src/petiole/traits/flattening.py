"""Lay a blade's points out flat, on one sheet.

Both faces of a thick scan land on the same sheet, which is what makes every later measure one-sided.
Points are (3, N), centred, and along their principal axes, the longest first.
"""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from petiole.geometry.graphs import bridged_graph, near_edges, thin
from petiole.traits.sheet import Feet, Sheet, roughness, splines
from petiole.traits.vectors import inner

NODES = 120  # Enough to unroll a blade; the sheet is then fitted to all its points.
LANDMARKS = 8  # Three would fix a plane; more even out the errors of paths.
NARROW = 2.0  # Length over width, from which a blade may be a ribbon.
SHALLOW = 0.35  # Depth over width, up to which no part of a blade hides another from its best plane.
STRAIGHT = 0.3  # A ribbon seen edge-on has more of its width than this in its bend.
NODE_NOISE = 0.3  # In cells: how far a node may be from the surface that it stands for.
STIFFNESS = 0.05  # Of a ribbon's centre line: enough to bridge a hole, and too little to cut a bend.


def flatten(xyz: np.ndarray) -> tuple[Sheet, Feet]:
    """The sheet through the points, and their feet on it."""
    places, noise = _on_a_plane(xyz) or _unrolled(xyz)
    return Sheet.fit(places, xyz, noise)


def _on_a_plane(xyz: np.ndarray) -> tuple[np.ndarray, float] | None:
    """(N,) places on the best plane, and the points' noise; None if the blade curves too much for that."""
    x, y, z = xyz
    if z @ z > SHALLOW**2 * (y @ y):
        return None
    xx, yy = x * x, y * y
    cubic = np.array([np.ones(len(x)), x, xx, xx * x, y, x * y, xx * y, yy, x * yy, yy * y])
    if _unexplained(y, cubic[:4]) < (1 - STRAIGHT) * (y @ y):
        return None
    return x + 1j * y, np.sqrt(_unexplained(z, cubic) / len(z))


def _unexplained(values: np.ndarray, terms: np.ndarray) -> float:
    """The sum of squares that is left of (N,) values after a least-squares fit of (K, N) terms."""
    weights = np.linalg.solve(terms @ terms.T + 1e-9 * np.eye(len(terms)), terms @ values)
    rest = values - weights @ terms
    return float(rest @ rest)


def _unrolled(xyz: np.ndarray) -> tuple[np.ndarray, float]:
    """(N,) places in a chart that follows the surface, and the points' noise."""
    centres, cell, size = thin(xyz.T, NODES)
    nodes = np.ascontiguousarray(centres.T)
    charts = [_isomap(nodes)]
    if charts[0].real.std() > NARROW * charts[0].imag.std():
        charts.append(_as_ribbon(nodes, charts[0].real))
    trials = [Sheet.fit(chart, nodes, NODE_NOISE * size) for chart in charts]
    sheet, on_nodes = min(trials, key=lambda trial: trial[1].spread)
    feet = sheet.project(xyz, on_nodes.places[cell])
    return feet.places, feet.spread


def _isomap(nodes: np.ndarray) -> np.ndarray:
    """(M,) places that keep distances along the surface (landmark Isomap; de Silva and Tenenbaum 2003)."""
    landmarks, distance = [], inner(nodes, nodes)
    for index in range(LANDMARKS):
        landmarks.append(distance.argmax())
        offsets = nodes - nodes[:, landmarks[-1], None]
        distance = np.minimum(distance, inner(offsets, offsets)) if index else inner(offsets, offsets)
    edges, lengths, _ = near_edges(nodes.T, 10)
    ways = dijkstra(bridged_graph(nodes.T, edges, lengths), directed=False, indices=landmarks)
    squared = ways**2
    between = squared[:, landmarks]
    centring = np.eye(LANDMARKS) - 1 / LANDMARKS
    values, vectors = np.linalg.eigh(-0.5 * centring @ between @ centring)
    axes = vectors[:, :-3:-1] / np.sqrt(np.maximum(values[:-3:-1], 1e-6 * values[-1]))
    return np.asarray(-0.5 * (squared.T - between.mean(axis=0)) @ axes @ (1, 1j))


def _as_ribbon(nodes: np.ndarray, u: np.ndarray) -> np.ndarray:
    """(M,) places whose v is the offset from a centre line. Isomap cannot resolve v on a narrow blade."""
    count = min(max(len(u) // 8, 2), 12)
    along, slope = splines((u - u.min()) / np.ptp(u) * count, count + 3)
    controls = np.linalg.solve(along @ along.T + STIFFNESS * roughness(count + 3, 3), along @ nodes.T).T
    offsets, tangents = nodes - controls @ along, controls @ slope
    offsets -= tangents * inner(offsets, tangents) / (inner(tangents, tangents) + 1e-12)
    scatter = np.einsum("kn,in,jn->kij", along, offsets, offsets)
    sides = np.linalg.eigh(scatter)[1][:, :, -1].T
    flips = np.where(inner(sides[:, 1:], sides[:, :-1]) < 0, -1, 1)
    sides[:, 1:] *= np.cumprod(flips)
    side = sides @ along
    return np.asarray(u + 1j * inner(offsets, side) / np.sqrt(inner(side, side)))
