"""The cheapest one-to-one links among a few candidate pairs."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

COST_STEPS = 1000  # SciPy's solver can circle for ever on rounding errors, so it gets whole numbers.


def near_pairs(old: np.ndarray, new: np.ndarray, candidates: int) -> tuple[np.ndarray, np.ndarray]:
    """(P,) rows of `old` and (P,) rising rows of `new`: each new point with its nearest old ones."""
    if len(old) <= candidates:
        rows = np.tile(np.arange(len(old)), len(new))
    else:
        rows = KDTree(old).query(new, k=candidates)[1].ravel()
    return rows, np.repeat(np.arange(len(new)), min(candidates, len(old)))


def assign(old: np.ndarray, new: np.ndarray, costs: np.ndarray, count: int) -> np.ndarray:
    """(count,) the old row linked to each new one, or -1, for the least sum of the (P,) pairs' costs."""
    useful = costs < 0
    if not useful.any():
        return np.full(count, -1)
    spare = old.max() + 1  # From this column on, each new row has one of its own, for staying unlinked.
    rows = np.concatenate([new[useful], np.arange(count)])
    columns = np.concatenate([old[useful], spare + np.arange(count)])
    steps = np.concatenate([np.floor(COST_STEPS * costs[useful]), np.zeros(count)])
    graph = csr_array((steps - steps.min() + 1, (rows.astype(np.int32), columns.astype(np.int32))))
    chosen = min_weight_full_bipartite_matching(graph)[1]
    return np.where(chosen < spare, chosen, -1)
