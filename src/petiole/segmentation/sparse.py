"""Surroundings whose points lie too far apart to have a shape: a wide floor, or a shell of sky."""

import numpy as np

from petiole.geometry.graphs import clusters
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.points import Points
from petiole.runtime.threads import taken

LONE = 10.0  # A point with fewer than three others within this many voxels is beyond the network's reach.
LONE_SHARE = 0.03  # A smaller share of such points is only noise around a plant.
THIN = 3  # A coarse voxel with fewer points is on no surface.
BODY = 25  # Fewer points in a group of the other voxels met by chance: a sparse floor has a hundred such.
FEWEST_DENSE = 100  # With fewer points in bodies, there is nothing to be surrounded.


def sparse_surroundings(cells: Points, cell_of: np.ndarray) -> np.ndarray:
    """(N,) bool: the points that lie away from every dense body, from their coarse voxels."""
    none = np.zeros(len(cell_of), bool)
    third_nearest = quick_tree(cells.xyz).query(cells.xyz, [4], distance_upper_bound=LONE)[0][:, 0]
    is_thin = cells.weights < THIN
    if np.average(np.isinf(third_nearest) & is_thin, weights=cells.weights) < LONE_SHARE:
        return none
    dense = cells[~is_thin]
    group = clusters(quick_tree(dense.xyz), LONE)
    bodies = dense[np.bincount(group, dense.weights)[group] >= BODY]
    if bodies.weights.sum() < FEWEST_DENSE:
        return none
    return taken(np.isinf(quick_tree(bodies.xyz).query(cells.xyz, distance_upper_bound=LONE)[0]), cell_of)
