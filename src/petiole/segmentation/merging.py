"""Merging pieces of plants, two at a time, for as long as they look like parts of one.

No one cue will do. Links join crowns that touch, votes scatter over a large plant, and a plant that is seen
from above has no foot. So a judge, fitted by recipes/merging.py, weighs them all. No cue has a unit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from petiole.geometry.graphs import group_maxima, group_means, group_minima
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.numbering import commonest
from petiole.geometry.pairs import distinct_pairs
from petiole.segmentation.instances import Graph, best_merges
from petiole.segmentation.judges import bundled, judge

RIVALS = 3  # A piece is compared with those that it has links to, and with these whose votes are nearest.
LENIENCE = 0.3  # Added to the log odds, as a piece that is wrongly left over spoils two rows of a table.
SQUASH = np.array([1, 1, 0.4])  # Plants stand side by side, so height counts for less, as in training.
FURTHEST = 2.2  # Votes further apart, in radii, are not for one plant. The judge never saw a stray piece.
FOOT = 0.3  # A piece's foot is its stem up to this height above its lowest node, in expected radii.

Score = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the (M,) pieces of the nodes, (E, 2) pairs of pieces and their (E, F) cues, to (E,) log odds."""


@dataclass(frozen=True, eq=False)
class Pieces:
    """What is known of G pieces, with z up.

    Attributes:
        sizes, stems, blades: (G,) counts of its nodes, of those on a stem, and of its leaves.
        centres, variances: (G, 3) of its nodes.
        votes, scatter: The (G, 3) mean of its votes, and their (G,) distance from that.
        radii: (G,) that the votes expect of its plant.
        bottom, top: (G,) heights.
        feet, has_foot: (G, 3) the place where its stem is lowest, or else its centre; and (G,) bool.
    """

    sizes: np.ndarray
    stems: np.ndarray
    blades: np.ndarray
    centres: np.ndarray
    variances: np.ndarray
    votes: np.ndarray
    scatter: np.ndarray
    radii: np.ndarray
    bottom: np.ndarray
    top: np.ndarray
    feet: np.ndarray
    has_foot: np.ndarray

    @classmethod
    def of(cls, graph: Graph, stem: np.ndarray, blades: np.ndarray, piece: np.ndarray) -> "Pieces":
        """From the (M,) piece of each node, and the (B,) nodes that stand for the leaves."""
        sizes, heights = np.bincount(piece), graph.nodes[:, 2]
        centres, votes = group_means(graph.nodes, piece), group_means(graph.votes, piece)
        radii = np.bincount(piece, graph.radii) / sizes
        bottom = group_minima(heights, piece)
        on_foot = stem & (heights < (bottom + FOOT * radii)[piece])
        weights = on_foot[:, None] + 1e-6
        return cls(
            sizes=sizes,
            stems=np.bincount(piece, stem),
            blades=np.bincount(piece[blades], minlength=len(sizes)),
            centres=centres,
            variances=group_means((graph.nodes - centres[piece]) ** 2, piece) + 0.1,
            votes=votes,
            scatter=np.sqrt(group_means((graph.votes - votes[piece]) ** 2, piece).sum(axis=1)),
            radii=radii,
            bottom=bottom,
            top=group_maxima(heights, piece),
            feet=group_means(graph.nodes * weights, piece) / group_means(weights, piece),
            has_foot=np.bincount(piece, on_foot) >= 2,
        )


def merged(
    graph: Graph, stem: np.ndarray, leaves: np.ndarray, piece: np.ndarray, score: Score | None = None
) -> tuple[np.ndarray, Pieces]:
    """The (M,) pieces of an upright graph's nodes after merging, from 0. `score` stands in for the judge."""
    blades = _node_of_each_leaf(leaves, piece)
    while True:
        graph = _between_pieces(graph, piece)
        pieces = Pieces.of(graph, stem, blades, piece)
        ends, contact = _neighbours(graph, piece, pieces)
        cues = np.column_stack([*contact, *_cues(pieces, *ends.T)]).astype(np.float32)
        odds = score(piece, ends, cues) if score else judge(cues, bundled("merging")) + LENIENCE
        votes_apart = np.linalg.norm((pieces.votes[ends[:, 0]] - pieces.votes[ends[:, 1]]) * SQUASH, axis=1)
        odds = np.where(votes_apart < FURTHEST * pieces.radii[ends].max(axis=1), odds, -1)
        if not (odds > 0).any():
            return piece, pieces
        piece = best_merges(ends, odds, pieces.sizes)[piece]


def _node_of_each_leaf(leaves: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """(B,) for each leaf, a node of the piece that has most of it."""
    nodes = np.flatnonzero((leaves > 0) & (commonest(leaves, piece)[leaves] == piece))
    return nodes[np.unique(leaves[nodes], return_index=True)[1]]


def _between_pieces(graph: Graph, piece: np.ndarray) -> Graph:
    crossing = piece[graph.pairs[:, 0]] != piece[graph.pairs[:, 1]]
    return replace(graph, pairs=graph.pairs[crossing], near=graph.near[crossing], links=graph.links[crossing])


def _neighbours(graph: Graph, piece: np.ndarray, pieces: Pieces) -> tuple[np.ndarray, list[np.ndarray]]:
    """(E, 2) pieces to compare, the smaller first; and (E,) cues from the links between them."""
    count = len(pieces.sizes)
    nearest = quick_tree(pieces.votes).query(pieces.votes, np.arange(1, min(RIVALS + 1, count) + 1))[1]
    rivals = np.column_stack([np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel()])
    ends, edge = distinct_pairs(np.vstack([piece[graph.pairs], rivals[rivals[:, 0] != rivals[:, 1]]]))
    ends = np.take_along_axis(ends, pieces.sizes[ends].argsort(axis=1, kind="stable"), axis=1)

    edge, cues = edge[: len(graph.pairs)], []
    for of_kind in (graph.near, ~graph.near):
        counts = np.bincount(edge, of_kind, len(ends))
        agreeing = np.bincount(edge, graph.links * of_kind, len(ends))
        cues += [np.log((agreeing + 0.5) / (counts - agreeing + 0.5)) / 2]
        cues += [np.log1p(counts) / 3, np.sqrt(counts / pieces.sizes[ends[:, 0]])]
    return ends, cues


def _cues(pieces: Pieces, small: np.ndarray, large: np.ndarray) -> list[np.ndarray]:
    """(E,) cues of how two pieces lie to each other, of what they would make, and of what each is alone."""
    share = pieces.sizes[small] / (pieces.sizes[small] + pieces.sizes[large])
    radius = share * pieces.radii[small] + (1 - share) * pieces.radii[large]
    apart = pieces.centres[small] - pieces.centres[large]
    votes_apart = pieces.votes[small] - pieces.votes[large]
    widths = np.sqrt(pieces.variances[:, :2].sum(axis=1))
    variances = pieces.variances.sum(axis=1)
    joint_variance = share * variances[small] + (1 - share) * variances[large]
    joint_variance += share * (1 - share) * (apart**2).sum(axis=1)
    ratios = [
        _in_plan(apart) / (widths[small] + widths[large]),
        _in_plan(apart) / radius,
        _in_plan(votes_apart) / radius,
        _in_plan(pieces.feet[small] - pieces.feet[large]) / radius,
        np.abs(votes_apart[:, 2]) / radius,
        np.linalg.norm(votes_apart, axis=1) / (np.linalg.norm(apart, axis=1) + 1),
        np.sqrt(joint_variance) / radius,
        share,
    ]
    rises = [apart[:, 2], *(height[small] - height[large] for height in (pieces.bottom, pieces.top))]
    alone = _wholeness(pieces)
    return [
        *map(_eased, ratios),
        *(np.tanh(rise / radius) for rise in rises),
        *alone[:, small],
        *alone[:, large],
    ]


def _wholeness(pieces: Pieces) -> np.ndarray:
    """(F, G) cues of whether each piece is a whole plant."""
    astray = pieces.votes - pieces.centres
    lengths = [
        np.sqrt(pieces.variances[:, :2].sum(axis=1)),
        np.sqrt(pieces.variances[:, 2]),
        pieces.scatter,
        _in_plan(astray),
        _in_plan(pieces.feet - pieces.centres),
    ]
    return np.array(
        [
            *(_eased(length / pieces.radii) for length in lengths),
            np.tanh(astray[:, 2] / pieces.radii),
            np.log(pieces.radii / 10),
            np.log(pieces.sizes.clip(max=2000)) / 3 - 1,
            np.log1p(pieces.blades.clip(max=20)) / 2,
            np.sqrt(pieces.stems / pieces.sizes),
            pieces.has_foot,
        ]
    )


def _in_plan(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.hypot(vectors[:, 0], vectors[:, 1]))


def _eased(ratios: np.ndarray) -> np.ndarray:
    """Logarithms, which level off near zero and for very large ratios."""
    return np.asarray(np.log(ratios.clip(max=10) + 0.05))
