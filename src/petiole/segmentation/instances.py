"""The third step: single leaves and fruits, from the network's votes and links.

Votes for the centroid keep touching leaflets apart, but scatter along a long blade. Links hold the blade
together, but leak where leaves touch. So the votes' modes cut the surface into pieces, and links join them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.engine.predictor import Kind
from petiole.engine.views import Views
from petiole.geometry.graphs import components, group_means
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.pairs import distinct_pairs, jump_pairs, near_pairs
from petiole.geometry.points import Points
from petiole.geometry.voxels import voxelise
from petiole.models.spec import ModelSpec
from petiole.runtime.threads import meanwhile, thread_count
from petiole.segmentation.sites import Sites

BANDWIDTH = 0.25  # Of the mean shift, in radii of the organ.
SURE_LINK = 0.95  # Neighbours with a surer link, and the same mode, are one piece.
JOIN = 0.63  # The mean link at which two whole leaves merge.
LENIENCE, SCRAP = 0.26, 100  # A speck needs this much less; a scrap of this many nodes, half as much less.
SLIGHT = 20  # A piece that is this many times smaller than its neighbour cannot sway it.
SMALLEST = 8  # Nodes of an organ.
WHOLE = 0.6  # An organ with less than this share of the radius that its votes expect is a scrap.
JUMPS_PER_NODE = 3  # Each is a search and a link, so they set much of the time.
JUMP_SLACK = 2.0  # A jump lands anywhere, so the search for its end may be this rough.
REACH = 3.0  # A scrap goes to an organ within this many voxels.


@dataclass(frozen=True, eq=False)
class Graph:
    """M nodes about a voxel apart, and what the network says of the instances that they lie on.

    Attributes:
        nodes: (M, 3) in voxels.
        votes, radii: The (M, 3) place that each votes for, and the (M,) radius that it expects.
        pairs: (P, 2) nodes.
        near: (P,) bool: the pairs that are neighbours. The rest jump further.
        links: (P,) probabilities that a pair lies on one instance.
    """

    nodes: np.ndarray
    votes: np.ndarray
    radii: np.ndarray
    pairs: np.ndarray
    near: np.ndarray
    links: np.ndarray

    @classmethod
    def of(cls, views: Views, nodes: np.ndarray, kind: Kind = "organ") -> "Graph":
        tree, voxels = quick_tree(nodes), views.nearest(nodes)
        near = near_pairs(tree)
        anchors = np.repeat(np.arange(len(nodes)), JUMPS_PER_NODE)
        pairs = np.concatenate([near, jump_pairs(tree, anchors, np.random.default_rng(0), JUMP_SLACK)])
        is_near = np.arange(len(pairs)) < len(near)
        return cls(nodes, *views.votes(voxels, kind), pairs, is_near, views.links(voxels, pairs, kind))

    def among(self, members: np.ndarray) -> "Graph":
        """The graph of the nodes under an (M,) mask."""
        inner = members[self.pairs].all(axis=1)
        pairs = (np.cumsum(members) - 1)[self.pairs[inner]]
        of_nodes = self.nodes[members], self.votes[members], self.radii[members]
        return Graph(*of_nodes, pairs, self.near[inner], self.links[inner])

    def pieces(self, bandwidth: float, join: float, lenience: float = 0.0) -> np.ndarray:
        """(M,) piece of each node, from 0: cut where the votes' modes differ, then as `join_pieces`."""
        modes = vote_modes(self.votes, bandwidth * self.radii)
        first, second = self.pairs.T
        sure = self.near & (self.links > SURE_LINK) & (modes[first] == modes[second])
        return join_pieces(
            components(len(self.nodes), self.pairs[sure].T), self.pairs, self.links, join, lenience
        )

    def instances(self) -> np.ndarray:
        """(M,) instance of each node, from 1; 0 for specks and scraps."""
        found = self.pieces(BANDWIDTH, JOIN, LENIENCE)
        return np.where(is_whole(found, self.nodes, self.radii)[found], found + 1, 0)


def find_organs(spec: ModelSpec, sites: Sites, views: Views | None) -> dict[str, np.ndarray]:
    """The (S,) organs of each countable class, by the name of their field; 0 for none and lone specks."""

    def numbered(name: str) -> np.ndarray:
        organs = np.zeros(len(sites.labels), np.int32)
        members = np.isin(sites.labels, [label.value for label in spec.classes if label.id_field == name])
        if views and members.any():
            organs[members] = _organs(views, sites.points[members])
        return organs

    names = spec.organ_fields
    # Leaves come first, and are most of the work, so they keep the threads.
    with meanwhile(lambda: {name: numbered(name) for name in names[1:]}) as others:
        return {name: numbered(name) for name in names[:1]} | others()


def _organs(views: Views, sites: Points) -> np.ndarray:
    """(S,) organs of sites that are all of one class."""
    nodes = voxelise(sites.xyz, 1.0, sites.counts)
    graph = Graph.of(views, nodes.centres)
    found = graph.instances()
    # Only at a border, or on a scrap, may a site be nearer to a node of another organ than to its own.
    is_plain = found > 0
    neighbours = graph.pairs[graph.near]
    is_plain[neighbours[found[neighbours[:, 0]] != found[neighbours[:, 1]]]] = False
    organs, rows = found[nodes.inverse], np.flatnonzero(~is_plain[nodes.inverse])
    tree = quick_tree(nodes.centres[found > 0])
    nearest = tree.query(sites.xyz[rows], distance_upper_bound=REACH, workers=thread_count())[1]
    organs[rows] = np.append(found[found > 0], 0)[nearest]
    return organs


def is_whole(organs: np.ndarray, xyz: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(G,) bool: not a speck, and not far smaller than the organ that its (N,) predicted `radii` describe."""
    counts = np.bincount(organs)
    spread = ((xyz - group_means(xyz, organs)[organs]) ** 2).sum(axis=1)
    variances, predicted = group_means(np.stack([spread, radii], axis=1), organs).T
    return np.asarray((counts >= SMALLEST) & (np.sqrt(variances) >= WHOLE * predicted))


def vote_modes(votes: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
    """(N,) mode of each of (N, 3) votes, by mean shift with (N,) bandwidths."""
    octaves = np.floor(np.log2(bandwidths))
    bins = np.zeros(len(votes), np.int64)
    for octave in np.unique(octaves):  # Votes much closer than their bandwidth move as one.
        rows = octaves == octave
        bins[rows] = bins.max() + 1 + voxelise(votes[rows], 2**octave / 1.5).inverse
    bins -= 1
    mass = np.bincount(bins)
    centres, widths = group_means(votes, bins), np.bincount(bins, bandwidths) / mass
    tree, ranks = KDTree(centres), np.arange(1, min(16, len(centres)) + 1)
    modes = centres
    for _ in range(6):
        distance, index = tree.query(modes, ranks, workers=thread_count())
        weights = mass[index] * np.exp(-0.5 * (distance / widths[:, None]) ** 2)
        modes = np.einsum("nk,nkc->nc", weights, centres[index]) / weights.sum(axis=1, keepdims=True)
    distance, index = KDTree(modes).query(modes, ranks)
    first, rank = np.nonzero(distance < 0.5 * np.minimum(widths[:, None], widths[index]))
    return components(len(modes), np.stack([first, index[first, rank]]))[bins]


def join_pieces(
    pieces: np.ndarray, pairs: np.ndarray, links: np.ndarray, join: float = JOIN, lenience: float = LENIENCE
) -> np.ndarray:
    """Merge (N,) `pieces` by average linkage, for as long as the (P,) links between two of them favour it."""
    ends, sums, counts = pieces[pairs], links, np.ones_like(links)
    while True:
        apart = ends[:, 0] != ends[:, 1]
        ends, edge = distinct_pairs(ends[apart])
        sums, counts = np.bincount(edge, sums[apart]), np.bincount(edge, counts[apart])
        sizes = np.bincount(pieces)
        # Two whole leaves need good evidence to merge. A scrap is seldom a leaf of its own, and needs less.
        needed = join - lenience * SCRAP / (SCRAP + sizes[ends].min(axis=1))
        # One imagined link at the threshold keeps a single lucky pair from outranking a long common border.
        strength = (sums + needed) / (counts + 1) - needed
        if not (strength > 0).any():
            return pieces
        merged = best_merges(ends, strength, sizes)
        pieces, ends = merged[pieces], merged[ends]


def best_merges(ends: np.ndarray, strength: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(G,) new numbers of G pieces, after one round of merges between (E, 2) pairs of positive `strength`."""
    best = np.zeros(len(sizes))
    np.maximum.at(best, ends, strength[:, None])
    # A piece joins its best neighbour if that is mutual, or if it is too small to sway the neighbour.
    chosen = best[ends] == strength[:, None]
    slight = SLIGHT * sizes[ends] <= sizes[ends[:, ::-1]]
    joining = (strength > 0) & (chosen.all(axis=1) | (chosen & slight).any(axis=1))
    return components(len(sizes), ends[joining].T)
