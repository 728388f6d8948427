"""Which leaves the masks confirm. Shape proposes the borders, and the masks of several views choose.

SAM is often surest of two leaves that lie on each other, so of two confirmed leaves the smaller stands.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array

from petiole.photos.prompting import FEWEST_NODES, Testimony
from petiole.segmentation.instances import Graph, is_whole, join_pieces

_BANDWIDTH, _JOIN, _LENIENCE = 0.1, 0.99, 0.1  # For pieces that all but never straddle two leaves.
_VIEWS = 2  # One view's mask may follow a shadow. Three seldom show the same leaf well.
_CONFIRMED = 0.55  # The fit in those views. At 0.5, half a blade can pass.
_SAME = 0.8  # Above this IoU with a drafted leaf, the draft stands, as its border is the sharper.
_SMALLEST = 5 * FEWEST_NODES
_SHARED = 0.3  # Two proposals that share more of the smaller one are rivals.


def sure_pieces(graph: Graph) -> np.ndarray:
    """(M,) pieces of a graph of foliage, from 0. No mask can cut one."""
    return graph.pieces(_BANDWIDTH, _JOIN, _LENIENCE)


def leaves_by_masks(graph: Graph, heard: Sequence[Testimony], at_stem: np.ndarray) -> np.ndarray:
    """(M,) leaves of a graph of foliage, from 1, with 0 for scraps.

    Args:
        heard: About these nodes; any others are numbered M.
        at_stem: (M,) bool.
    """
    piece, drafted = sure_pieces(graph), graph.instances()
    views = [_by_piece(testimony, piece) for testimony in heard]
    proposals = _proposals(views, np.bincount(piece))
    proposals = proposals[~_hold_two_stalks(proposals, piece, drafted, at_stem)]
    fits = np.sort([_fits(proposals, *view) for view in views], axis=0)
    leaf = _chosen(proposals[fits[-_VIEWS:].sum(axis=0) > _VIEWS * _CONFIRMED], np.bincount(piece))[piece]
    leaf = _as_drafted(leaf, drafted)

    first, second = leaf[graph.pairs.T]
    links = np.where((first != second) & (first > 0) & (second > 0), 0, graph.links)
    starts = np.unique(np.where(leaf > 0, -leaf, piece), return_inverse=True)[1]
    found = join_pieces(starts, graph.pairs, links)
    return np.where(is_whole(found, graph.nodes, graph.radii)[found], found + 1, 0)


View = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The (K, P + 1) nodes of each piece in each mask, the (P + 1,) that it shows, and the masks' (K,) trust.

The last column counts what is no foliage.
"""


def _by_piece(testimony: Testimony, piece: np.ndarray) -> View:
    count = piece.max() + 2
    shown = np.append(piece, count - 1)[testimony.nodes]
    held = np.array([np.bincount(shown[inside], minlength=count) for inside in testimony.inside])
    return held.reshape(-1, count), np.bincount(shown, minlength=count), testimony.trust


def _proposals(views: Sequence[View], sizes: np.ndarray) -> np.ndarray:
    """(C, P) bool: each distinct set of pieces that lie mostly in one mask."""
    within = np.vstack([((held > shown / 2) & (shown > 2))[:, :-1] for held, shown, _ in views])
    return np.unique(within[within @ sizes >= _SMALLEST], axis=0)


def _hold_two_stalks(
    proposals: np.ndarray, piece: np.ndarray, drafted: np.ndarray, at_stem: np.ndarray
) -> np.ndarray:
    """(C,) bool: the proposals that hold most of two `drafted` leaves, each with a stalk of its own."""
    nodes = _overlaps(piece, drafted)
    is_stalked = np.bincount(drafted, at_stem * (drafted > 0)) > 0
    is_held = proposals @ nodes > nodes.sum(axis=0) / 2
    return np.asarray((is_held & is_stalked).sum(axis=1) > 1)


def _fits(proposals: np.ndarray, held: np.ndarray, shown: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """(C,) each proposal's best IoU with a mask of one view, less for a mask that is not trusted."""
    shared, own = proposals @ held[:, :-1].T, proposals @ shown[:-1]
    ious = shared / np.maximum(own[:, None] + held.sum(axis=1) - shared, 1)
    return np.asarray((ious * np.sqrt(trust)).max(axis=1, initial=0) * (own >= 2 * FEWEST_NODES))


def _chosen(confirmed: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(P,) the leaf of each piece, from 1, among (C, P) confirmed sets of them; 0 if it is in none."""
    leaf = np.zeros(len(sizes), int)
    for number, members in enumerate(confirmed[np.argsort(confirmed @ sizes, kind="stable")], 1):
        taken = np.bincount(leaf, sizes * members)[1:]
        if (taken <= _SHARED * np.bincount(leaf, sizes)[1:]).all():
            leaf[members & (leaf == 0)] = number
    return leaf


def _as_drafted(confirmed: np.ndarray, drafted: np.ndarray) -> np.ndarray:
    """The (M,) confirmed leaves, with those that the draft has too as they are there."""
    shared = _overlaps(confirmed, drafted)
    ious = shared / np.maximum(shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared, 1)
    ious[0] = ious[:, 0] = 0
    twin = ious.argmax(axis=0) * (ious.max(axis=0) > _SAME)
    return np.where(twin[drafted] > 0, twin[drafted], confirmed * ~np.isin(confirmed, twin))


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(A, B) how many nodes have each pair of two (M,) numberings."""
    return np.asarray(coo_array((np.ones(len(first)), (first, second))).toarray())
