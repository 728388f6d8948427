"""Giving boughs back to the trees that bear them.

The cheapest path to the end of a long limb may come through a neighbour's twig. Such a bough hangs on its
own tree by far more wood than on that neighbour.
"""

import numpy as np

from petiole.geometry.paths import Paths
from petiole.segmentation.tree_graph import NODE, StandGraph

LEVELS = 10  # Of cost, at which the paths are cut into boughs, from the large to the small.
FIRMER = 3.0  # A bough moves to a tree that holds it this many times more firmly.
LARGEST = 0.15  # Of a tree's nodes. More may be the whole crown of a small tree, inside a large one's.
WOOD_HOLD = 20.0  # A link through wood holds this much more than one through foliage.
WEAKEST = 0.5  # Links that hold less are most of all, and add up to little.
LEAST_HOLD = 15.0  # About one such link: leaves that mingle say nothing of who bears them.


def with_boughs_returned(stand: StandGraph, paths: Paths, ids: np.ndarray) -> np.ndarray:
    """The (N,) trees of the nodes, which `paths` gave as `ids`, with the boughs moved that hang on others."""
    costs = paths.costs[np.isfinite(paths.costs)]
    if ids.max() < 2:
        return ids
    starts, ends, holds = _holds(stand)
    for level in np.quantile(costs, np.linspace(0.1, 0.95, LEVELS)):
        beyond = (paths.costs > level) & (ids > 0)
        bough = paths.first(beyond & ~beyond[paths.parents])  # Each is named by its lowest node.
        leaving = np.flatnonzero(beyond[starts] & (bough[starts] != bough[ends]))
        held, holder, hold = bough[starts[leaving]], ids[ends[leaving]], holds[leaving]
        own = holder == ids[held]
        own_hold = np.bincount(held[own], hold[own], len(ids))
        held, holder, hold = _totals(held[~own], holder[~own], hold[~own])
        small = np.bincount(bough, minlength=len(ids))[held] < LARGEST * np.bincount(ids)[ids[held]]
        moved = np.flatnonzero(small & (holder > 0) & (hold > FIRMER * own_hold[held] + LEAST_HOLD))
        moved = moved[np.argsort(hold[moved])]  # So that the firmest holder is written last.
        new = np.zeros_like(ids)
        new[held[moved]] = holder[moved]
        ids = np.where(beyond & (new[bough] > 0), new[bough], ids)
    return ids


def _holds(stand: StandGraph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (E,) starts and ends of the links, both ways round, and how firmly each holds."""
    links = stand.links
    near = links.lengths < 4 * np.minimum(*links.spacing[links.edges])
    edges, lengths = links.edges[:, near], links.lengths[near]
    holds = (1 + WOOD_HOLD * np.minimum(*stand.wood[edges])) * np.minimum(NODE / lengths, 1) ** 4
    edges = edges[:, holds > WEAKEST].astype(np.intp)
    return edges.ravel(), edges[::-1].ravel(), np.tile(holds[holds > WEAKEST], 2)


def _totals(
    held: np.ndarray, holder: np.ndarray, hold: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct pairs of bough and tree among links, and the sum of each pair's holds."""
    count = int(holder.max(initial=0)) + 1
    pairs, pair = np.unique(held.astype(np.int64) * count + holder, return_inverse=True)
    return pairs // count, pairs % count, np.bincount(pair, hold)
