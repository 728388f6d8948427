"""Tell fruits apart."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree


def split_fruits(xyz: np.ndarray) -> np.ndarray:
    """(N,) int32 fruits, 1..F, of the (N, 3) points of the fruit class; 0 for specks."""
    if len(xyz) < 8:
        return np.zeros(len(xyz), np.int32)
    near = KDTree(xyz).query(xyz, 8)[1]
    graph = coo_array((np.ones(near.size), (np.repeat(np.arange(len(xyz)), 8), near.ravel())))
    return connected_components(graph, directed=False)[1].astype(np.int32) + 1
