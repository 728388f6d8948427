"""Giving boughs back to the trees that bear them.

The cheapest path to the end of a long limb may come through a neighbour's twig. Such a bough hangs on its
own tree by far more wood than on that neighbour.
"""

import numpy as np
from scipy.sparse import coo_array

from petiole.geometry.paths import Paths
from petiole.segmentation.tree_graph import NODE, StandGraph

LEVELS = 10  # Of cost, at which the paths are cut into boughs, from the large to the small.
FIRMER = 3.0  # A bough moves to a tree that holds it this many times more firmly.
LARGEST = 0.2  # Of a tree's nodes. More may be the whole crown of a small tree, inside a large one's.
WOOD_HOLD = 20.0  # A link through wood holds this much more than one through foliage.
WEAKEST = 0.5  # Links that hold less are most of all, and add up to little.
LEAST_HOLD = 15.0  # About one such link: leaves that mingle say nothing of who bears them.


def with_boughs_returned(stand: StandGraph, paths: Paths, ids: np.ndarray) -> np.ndarray:
    """The (N,) trees of the nodes, which `paths` gave as `ids`, with the boughs moved that hang on others."""
    reached = np.isfinite(paths.costs)
    edges, holds = _holds(stand)
    for level in np.quantile(paths.costs[reached], np.linspace(0.1, 0.95, LEVELS)):
        beyond = (paths.costs > level) & reached & (ids > 0)
        # Each bough is named by its lowest node.
        bough = np.where(beyond, paths.first(~beyond[paths.parents]), -1).astype(np.int32)
        between = np.flatnonzero(bough[edges[0]] != bough[edges[1]])
        starts, ends, hold = (
            edges[:, between].ravel(),
            edges[::-1, between].ravel(),
            np.tile(holds[between], 2),
        )
        own = beyond[starts] & (ids[starts] == ids[ends])
        rival = beyond[starts] & ~own & (ids[ends] > 0)
        own_hold = np.bincount(bough[starts[own]], hold[own], len(ids))
        rivals = coo_array((hold[rival], (bough[starts[rival]], ids[ends[rival]])), (len(ids), ids.max() + 1))
        rivals.sum_duplicates()
        held, holder, hold = rivals.row, rivals.col, rivals.data
        small = np.bincount(bough[beyond])[held] < LARGEST * np.bincount(ids)[ids[held]]
        moved = np.flatnonzero(small & (hold > FIRMER * own_hold[held] + LEAST_HOLD))
        moved = moved[np.argsort(hold[moved])]  # So that the firmest holder is written last.
        new = np.zeros_like(ids)
        new[held[moved]] = holder[moved]
        ids = np.where(beyond & (new[bough] > 0), new[bough], ids)
    return ids


def _holds(stand: StandGraph) -> tuple[np.ndarray, np.ndarray]:
    """The (2, E) links that hold, and (E,) how firmly."""
    links = stand.links
    holds = (1 + WOOD_HOLD * np.minimum(*stand.wood[links.edges])) * np.minimum(NODE / links.lengths, 1) ** 4
    firm = np.flatnonzero(holds > WEAKEST)
    return links.edges.take(firm, axis=1).astype(np.intp), holds[firm]
