"""Groups of points that stand well apart."""

import numpy as np

from petiole.geometry.graphs import clusters, components, group_maxima, group_means, groups, subsample
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.pairs import near_pairs
from petiole.geometry.voxels import rms_radius, voxelise
from petiole.runtime.threads import taken

_PROBES = 300  # Points of a group that are enough to tell how near it comes to another.
_GAP = 0.4  # In radii. The shreds of one plant lie closer.
_TOUCHING = 1.3  # In cells: the centres of two that share a face are seldom further apart.


def find_islands(xyz: np.ndarray, cell: float, fewest: int) -> np.ndarray:
    """(N,) island of each of (N, 3) points, from 0, as they appear on a grid with this `cell`.

    An island has `fewest` points or more, and lies further from each other one than 0.4 times the root mean
    square radius of the larger. Smaller groups go with the nearest island.
    """
    cells = voxelise(xyz, cell)
    group = _connected(cells.centres, cell)
    large = np.flatnonzero(np.bincount(group, cells.counts) >= fewest)
    if len(large) < 2:
        return np.zeros(len(xyz), int)
    members = np.isin(group, large)
    centres, group = cells.centres[members], np.searchsorted(large, group[members])
    islands = np.zeros(len(cells), int)
    islands[members] = components(len(large), close_groups(centres, group).T)[group]
    islands[~members] = islands[members][quick_tree(centres).query(cells.centres[~members])[1]]
    return taken(islands, cells.inverse) if islands.any() else np.zeros(len(xyz), int)


def _connected(centres: np.ndarray, cell: float) -> np.ndarray:
    """(M,) groups of cells that touch, or are among each other's nearest, as on a sparse surface."""
    tree = quick_tree(centres)
    piece = clusters(tree, _TOUCHING * cell)
    # The largest piece is often nearly all. Those beside it find it, so it need not search.
    lesser = np.flatnonzero(piece != np.bincount(piece).argmax())
    return np.asarray(components(piece.max() + 1, piece[near_pairs(tree, lesser).T])[piece])


def close_groups(xyz: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(E, 2) pairs of the (N,) groups, which count from 0, that are too close to be islands."""
    parts, centres = [xyz[rows] for rows in groups(group + 1).values()], group_means(xyz, group)
    reaches = group_maxima(np.linalg.norm(xyz - centres[group], axis=1), group)
    probes = [part[subsample(len(part), _PROBES)] for part in parts]
    by_centre, pairs = quick_tree(centres), []
    for number, part in enumerate(parts):
        tree, gap = quick_tree(part), _GAP * rms_radius(part)
        for other in by_centre.query_ball_point(centres[number], 2 * reaches[number] + gap):
            if other != number and tree.query(probes[other], distance_upper_bound=gap)[0].min() < gap:
                pairs.append((number, other))
    return np.array(pairs, int).reshape(-1, 2)
