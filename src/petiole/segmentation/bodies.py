"""Votes can give a plant a far piece of its rig, so what is judged is each body of sites by itself."""

import numpy as np

from petiole.geometry.graphs import clusters
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.points import Points

GAP = 40.0  # In voxels. With 20, true leaves are cut off.


def bodies(xyz: np.ndarray) -> np.ndarray:
    """(N,) groups, from 0, of (N, 3) sites in voxels, which lie a `GAP` or more apart."""
    cells, cell_of = Points(xyz).thinned(GAP / 4)
    return np.asarray(clusters(quick_tree(cells.xyz), GAP)[cell_of])


def main_body(xyz: np.ndarray) -> np.ndarray:
    """(M, 3) the sites of the largest."""
    body = bodies(xyz)
    return np.asarray(xyz[body == np.bincount(body).argmax()])
