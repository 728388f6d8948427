"""Which points lie near another class.

A point is on a boundary if one of its k nearest neighbours has another label, k being a fixed share of
the plant. That is so exactly when the nearest point of another class is no farther than the k-th
neighbour, so two distances replace a table of neighbours.
"""

import numpy as np
from scipy.spatial import KDTree

UNLABELLED = -1
BOUNDARY_SHARE = 1_000 / 200_000  # The paper's neighbours, of the paper's points.
SAMPLE = 4_800
"""The points that stand for a plant. Its boundary share is 24 of them."""


def even_sample(xyz: np.ndarray, count: int) -> np.ndarray:
    """Up to ``count`` rows of (N, 3) points, spread as they are and the same in whatever order they come."""
    order = np.argsort(xyz @ [0.8, 0.5, 0.33])
    return order[np.linspace(0, len(xyz), min(count, len(xyz)), endpoint=False, dtype=int)]


def class_sample(xyz: np.ndarray, labels: np.ndarray, label: int, count: int) -> np.ndarray:
    """Up to ``count`` rows of one class."""
    rows = np.flatnonzero(labels == label)
    return rows[even_sample(xyz[rows], count)]


def boundary_reach(xyz: np.ndarray, rows: np.ndarray, plants: float = 1) -> np.ndarray:
    """(Q,) the radius about each of ``rows`` that holds ``BOUNDARY_SHARE`` of one of the cloud's plants.

    Exact up to `SAMPLE` points a plant; beyond, it is the same share of a sample of that size.
    """
    sample = xyz[even_sample(xyz, round(plants * SAMPLE))]
    neighbours = max(1, round(len(sample) * BOUNDARY_SHARE / plants))
    itself = len(sample) == len(xyz)
    return KDTree(sample).query(xyz[rows], [neighbours + itself])[0][:, 0]


def on_boundary(xyz: np.ndarray, labels: np.ndarray, rows: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(Q,) bool: whether each of ``rows`` has another class within its reach. Unlabelled is no class."""
    near = np.zeros(len(rows), bool)
    for label in np.unique(labels[labels != UNLABELLED]):
        others = labels[rows] != label
        tree = KDTree(xyz[labels == label], balanced_tree=False)
        distance = tree.query(xyz[rows[others]], distance_upper_bound=1.001 * reach.max())[0]
        near[others] |= distance <= reach[others]
    return near
