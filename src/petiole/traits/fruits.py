"""Tell fruits apart, where their labels come without ids."""

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import clusters, components, groups, near_edges, thin
from petiole.geometry.voxels import rms_radius
from petiole.traits.vectors import dot

FEWEST_POINTS = 8  # Fewer are specks.
NODES = 6000  # At most. It bounds the time.
PULL, LINK = 0.6, 0.45  # In radii: how far the skin is drawn in, and the gap that then parts two fruits.
SPECK = 0.1  # A loose patch under this share of a usual fruit's surface is not a fruit of its own.
NEIGHBOURS = 16  # Two rings of them, which show the skin's curvature.
LEAST_LINK = 0.7  # In reaches of a node's neighbourhood, so that a sparse fruit holds together.
STRAGGLERS = 0.3  # The share of the drawn nodes, the least crowded, that may bridge two fruits.


def split_fruits(xyz: np.ndarray) -> np.ndarray:
    """(N,) int32 fruits, 1..F, of the (N, 3) points of the fruit class; 0 for specks.

    Each patch of skin is drawn in towards the centre of its curvature, which parts fruits that touch and
    joins the sides of one that was seen in pieces.
    """
    if len(xyz) < FEWEST_POINTS:
        return np.zeros(len(xyz), np.int32)
    nodes, cell, _ = thin(xyz, int(np.clip(len(xyz) // 3, 200, NODES)))
    if len(nodes) <= NEIGHBOURS:
        return np.ones(len(xyz), np.int32)
    edges, _, reach = near_edges(nodes, 8)
    pieces = groups(components(len(nodes), edges) + 1).values()
    inward, radius = _curvature(nodes)
    for at in pieces:
        radius[at] = min(np.median(radius[at]), rms_radius(nodes[at]))
    drawn = nodes + PULL * radius[:, None] * inward
    link = max(LINK * float(np.median(radius)), LEAST_LINK * reach)
    crowd = KDTree(drawn).query_ball_point(drawn, link, return_length=True)
    dense = np.concatenate([at[crowd[at] >= np.quantile(crowd[at], STRAGGLERS)] for at in pieces])
    core = clusters(KDTree(drawn[dense]), link)
    sizes = np.bincount(core)[core]
    kept = sizes >= SPECK * np.median(sizes)
    nodes[dense] = drawn[dense]  # The others may have been drawn the wrong way, into a neighbour.
    gaps, near = KDTree(drawn[dense[kept]]).query(nodes)
    fruits = np.unique(core[kept], return_inverse=True)[1][near] + 1
    return np.where(gaps < 2 * (radius[dense[kept]][near] + reach), fruits, 0).astype(np.int32)[cell]


def _curvature(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(M, 3) unit normals on the hollow side, and the (M,) radius of the sphere that fits there."""
    offsets = nodes[KDTree(nodes).query(nodes, NEIGHBOURS + 1)[1]]
    offsets -= offsets.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1][:, :, 0]
    squares = (offsets**2).sum(axis=2)
    squares -= squares.mean(axis=1, keepdims=True)
    bend = 2 * dot(squares, (offsets @ normals[:, :, None])[..., 0]) / (dot(squares, squares) + 1e-300)
    return normals * np.sign(bend)[:, None], 1 / (np.abs(bend) + 1e-300)
