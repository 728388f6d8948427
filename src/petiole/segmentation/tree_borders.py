"""Settling the borders between crowns.

The cheapest paths from two stems meet halfway, even within a bough. So each tuft sides with those that it
hangs together with, which moves the borders to the gaps.

Lengths are in heights of the stand. Comments give them for trees of 20 m.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, hstack, vstack

from petiole.geometry.graphs import group_means
from petiole.geometry.voxels import cells_of, ranks
from petiole.segmentation.tree_graph import NODE, StandGraph

TUFT = 0.04  # 80 cm: the wood or the foliage of one tree in such a cube goes together.
ROUNDS, STEPS = 3, 14  # More would let large crowns swallow the small ones that grow through them.
LIKENESS = 3.0  # Tufts whose spacings differ by a factor of n sway each other n to this power times less.
STEADFAST = 0.1  # Sparse foliage shows no gaps, so it keeps to its path: this share for each e-fold spacing.
FAINT = 0.01  # Smaller shares are dropped, so that the work does not grow with the number of trees.


def with_settled_borders(stand: StandGraph, ids: np.ndarray, seeded: np.ndarray) -> np.ndarray:
    """The (N,) trees of the nodes, which paths gave as `ids`. Those that are `seeded`, or have none, stay."""
    tuft = ranks(2 * ranks(cells_of(stand.nodes, TUFT) * (ids.max() + 1) + ids) + (stand.wood > 0.5))
    sizes = np.bincount(tuft)
    owners = np.empty(len(sizes), int)
    owners[tuft] = ids
    measures = np.array([stand.wood, np.log(stand.links.spacing / NODE), seeded]).T
    wood, sparseness, seeds = group_means(measures, tuft).T
    kept = np.where((seeds > 0) | (owners == 0), 1, (STEADFAST * sparseness).clip(1e-4, 1))
    sway = _sway(stand, tuft, wood, sparseness, sizes * (owners > 0))
    shares = _shares(owners, sizes, kept, sway).tocoo()
    by_share = np.argsort(shares.data)  # So that the greatest is written last.
    owners[shares.row[by_share]] = shares.col[by_share]
    return owners[tuft]


def _sway(
    stand: StandGraph, tuft: np.ndarray, wood: np.ndarray, sparseness: np.ndarray, sizes: np.ndarray
) -> csr_array:
    """(C, C) the say of each tuft's neighbours: more if they are near, woody, alike and large."""
    first, second = tuft[stand.links.edges]
    crossing = np.flatnonzero(first != second)
    nearness = np.minimum(NODE / stand.links.lengths[crossing], 1) ** 4
    holds = csr_array((nearness, (first[crossing], second[crossing])), (len(sizes), len(sizes)))
    holds = (holds + holds.T).tocoo()
    own, other = holds.coords
    alike = np.exp(-LIKENESS * np.abs(sparseness[own] - sparseness[other]))
    holds.data = holds.data**0.25 * (1 + np.minimum(wood[own], wood[other])) * alike * np.sqrt(sizes[other])
    return _normalised(holds.tocsr())


def _shares(owners: np.ndarray, sizes: np.ndarray, kept: np.ndarray, sway: csr_array) -> csr_array:
    """(C, T) each tree's share of each tuft. At each step, the (C,) part `kept` goes to its owner."""
    shares = csr_array((np.ones(len(owners)), (np.arange(len(owners)), owners)))
    trees, first_sizes = eye_array(shares.shape[1], format="csr"), sizes @ shares
    step = hstack([diags_array(1 - kept) @ sway, diags_array(kept) @ shares], "csr")
    for _ in range(ROUNDS):
        for _ in range(STEPS):
            shares.data[shares.data < FAINT] = 0
            shares.eliminate_zeros()
            shares = step @ vstack([shares, trees])
        shares = _normalised(shares.power(2))
        # A tree that has lost much presses back, or a small crown would shrink for its curvature alone.
        shares = _normalised(shares @ diags_array(((first_sizes + 1) / (sizes @ shares + 1)) ** 2))
    return shares


def _normalised(rows: csr_array) -> csr_array:
    return diags_array(1 / (rows.sum(axis=1) + 1e-300)) @ rows
