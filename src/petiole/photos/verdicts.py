"""What masks change in the drafted leaves: shape proposes a cut or a join, and two views must bear it out.

SAM often follows a shadow, or misses the edge of a leaf that lies on another, so it is never heard alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from petiole.geometry.graphs import components, groups
from petiole.geometry.pairs import distinct_pairs
from petiole.photos.prompting import FEWEST_NODES, Testimony
from petiole.segmentation.instances import Graph, is_whole, join_pieces

_BANDWIDTH, _JOIN, _LENIENCE = 0.1, 0.99, 0.1  # For pieces that all but never straddle two leaves.
_VIEWS = 2  # One view's mask may follow a shadow. Three seldom show the same leaf well.
_SEAM = 0.72  # The mean link under which a cut is proposed. At surer ones, masks follow veins and shade.
_CONFIRMED = 0.5  # The fit of a leaf that is made by a cut or a join. Half a blade has about 0.4.
_SIZEABLE = (
    0.4  # A cut's smaller part, over its larger. Less is mostly the tip of a leaf that another crosses.
)
_BETTER_JOINED = 0.02  # A scrap adds little to its leaf.
_ALONE = 0.6  # The smaller part of a blade cannot fit so well, so what does is a leaf of its own.
_LINKED = 0.47  # The least mean link of a join. Under it, most of what SAM joins are two leaves.
_STACKED = 1.0  # Leaves that lie on each other vote for places within this many radii.


def sure_pieces(graph: Graph) -> np.ndarray:
    """(M,) pieces of a graph of foliage, from 0. No mask can cut one."""
    return graph.pieces(_BANDWIDTH, _JOIN, _LENIENCE)


def in_doubt(graph: Graph, leaves: np.ndarray) -> np.ndarray:
    """(M,) bool: the nodes of those of the (M,) leaves for which shape proposes a cut or a join."""
    doubted = np.isin(leaves, _linked_ends(leaves, graph))
    for parts in _seams(leaves, graph):
        doubted |= parts.any(axis=0)
    return doubted


def leaves_by_masks(graph: Graph, heard: Sequence[Testimony]) -> np.ndarray:
    """(M,) leaves of a graph of foliage, from 1, with 0 for scraps.

    Args:
        heard: About these nodes; any others are numbered M.
    """
    drafted = graph.instances()
    pairs = _linked_ends(drafted, graph)
    are_one = np.array([_are_one(drafted == pair[:, None], heard) for pair in pairs], bool)
    leaves = components(drafted.max() + 1, pairs[are_one].T)[drafted]
    for larger, smaller in _seams(leaves, graph):
        if _are_two(larger, smaller, heard):
            leaves[smaller] = leaves.max() + 1
    return leaves


def _linked_ends(leaves: np.ndarray, graph: Graph) -> np.ndarray:
    """(J, 2) pairs of the (M,) leaves that are well linked, and lie end to end."""

    def are_stacked(pair: np.ndarray) -> bool:
        first, second = (np.median(graph.votes[leaves == number], axis=0) for number in pair)
        return bool(np.linalg.norm(first - second) < _STACKED * np.median(graph.radii[np.isin(leaves, pair)]))

    ends = leaves[graph.pairs]
    between = (ends[:, 0] != ends[:, 1]) & (ends > 0).all(axis=1)
    pairs, border = distinct_pairs(ends[between])
    pairs = pairs[np.bincount(border, graph.links[between]) > _LINKED * np.bincount(border)]
    return pairs[~np.array([are_stacked(pair) for pair in pairs], bool)]


def _seams(leaves: np.ndarray, graph: Graph) -> Iterator[np.ndarray]:
    """(2, M) masks of the larger and the smaller side of each leaf's seam, if both could be leaves."""
    pieces = sure_pieces(graph)
    for number, rows in groups(leaves).items():
        own, parts = graph.among(leaves == number), np.unique(pieces[rows], return_inverse=True)[1]
        parts = join_pieces(parts, own.pairs, own.links, _SEAM, _LENIENCE)
        sizes = np.bincount(parts) * is_whole(parts, own.nodes, own.radii)
        if np.count_nonzero(sizes > _SIZEABLE * sizes.max()) > 1:
            sides, is_smaller = np.zeros((2, len(leaves)), bool), parts == np.argsort(sizes)[-2]
            sides[:, rows] = ~is_smaller, is_smaller
            yield sides


def _are_one(parts: np.ndarray, heard: Sequence[Testimony]) -> bool:
    """Whether the masks fit (2, M) sets of nodes better as one leaf."""
    smaller, larger = sorted(parts, key=np.count_nonzero)
    needed = max(_CONFIRMED, _fit(larger, heard) + _BETTER_JOINED)
    return _fit(smaller, heard) < _ALONE and _fit(smaller | larger, heard) > needed


def _are_two(larger: np.ndarray, smaller: np.ndarray, heard: Sequence[Testimony]) -> bool:
    """Whether the masks show each of two (M,) sets of nodes as a leaf."""
    needed = max(_CONFIRMED, _fit(larger | smaller, heard))
    return _fit(smaller, heard) > _CONFIRMED and _fit(larger, heard) > needed


def _fit(leaf: np.ndarray, heard: Sequence[Testimony]) -> float:
    """How well masks fit an (M,) set of nodes, in the views where they fit it best."""
    fits = sorted(_fit_in_view(np.append(leaf, False)[testimony.nodes], testimony) for testimony in heard)
    return sum(fits[-_VIEWS:]) / _VIEWS


def _fit_in_view(shown: np.ndarray, testimony: Testimony) -> float:
    """The best IoU of (S,) nodes with a view's masks, less for a mask that is not trusted."""
    if shown.sum() < 2 * FEWEST_NODES:
        return 0.0
    ious = (testimony.inside & shown).sum(axis=1) / (testimony.inside | shown).sum(axis=1)
    return float((ious * np.sqrt(testimony.trust)).max(initial=0))
