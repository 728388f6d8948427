"""Single leaves and fruits, from the network's votes and links.

Votes for the centroid keep touching leaflets apart, but scatter along a long blade. Links hold the blade
together, but leak where leaves touch. So the votes' modes cut the surface into pieces, and links join them.
"""

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import components, group_means
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.pairs import jump_pairs, near_pairs
from petiole.geometry.voxels import voxelise
from petiole.runtime.threads import meanwhile, thread_count
from petiole.segmentation.views import Views

_BANDWIDTH = 0.25
_SURE_LINK = 0.95
_JOIN = 0.63
_SMALLEST = 8
_WHOLE = 0.6
_LENIENCE = 0.26
_SCRAP = 100
_JUMPS_PER_NODE = 3
_SLACK = 2.0
_REACH = 3.0


def find_organs(views: Views, counts: np.ndarray) -> np.ndarray:
    """(S,) organ of each site, given its (S,) `counts` of points of a class; 0 for none and lone specks."""
    used, organs = np.flatnonzero(counts), np.zeros(len(counts), np.int32)
    if len(used):
        sites = views.sites.centres.take(used, axis=0)
        nodes = voxelise(sites, 1.0, counts[used])
        found = find_instances(views, nodes.centres) + 1
        tree = quick_tree(nodes.centres[found > 0])
        index = tree.query(sites, distance_upper_bound=_REACH, workers=thread_count())[1]
        organs[used] = np.append(found[found > 0], 0)[index]
    return organs


def find_instances(views: Views, xyz: np.ndarray) -> np.ndarray:
    """(N,) organ of each of the (N, 3) voxel centres of one class, from 0; -1 for specks and scraps."""
    tree = quick_tree(xyz)

    def voted() -> tuple[np.ndarray, np.ndarray]:
        votes, radii = views.votes(xyz)
        return vote_modes(votes, radii), radii

    with meanwhile(voted) as outcome:
        near = near_pairs(tree)
        anchors = np.repeat(np.arange(len(xyz)), _JUMPS_PER_NODE)
        pairs = np.concatenate([near, jump_pairs(tree, anchors, np.random.default_rng(0), _SLACK)])
        links, (modes, radii) = views.links(xyz, pairs), outcome()
    sure = near[(links[: len(near)] > _SURE_LINK) & (modes[near[:, 0]] == modes[near[:, 1]])]
    organs = join_pieces(components(len(xyz), sure.T), pairs, links)
    return np.where(is_whole(organs, xyz, radii)[organs], organs, -1)


def is_whole(organs: np.ndarray, xyz: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(G,) bool: not a speck, and not far smaller than the organ that its (N,) predicted `radii` describe."""
    counts = np.bincount(organs)
    spread = ((xyz - group_means(xyz, organs)[organs]) ** 2).sum(axis=1)
    variances, predicted = group_means(np.stack([spread, radii], axis=1), organs).T
    return np.asarray((counts >= _SMALLEST) & (np.sqrt(variances) >= _WHOLE * predicted))


def vote_modes(votes: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(N,) mode of each of (N, 3) votes, by mean shift with a bandwidth in proportion to its (N,) radius."""
    bandwidths = _BANDWIDTH * radii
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


def join_pieces(pieces: np.ndarray, pairs: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Merge (N,) `pieces` by average linkage, for as long as the (P,) links between two of them favour it."""
    ends, sums, counts = pieces[pairs], links, np.ones_like(links)
    while True:
        total = int(pieces.max()) + 1
        first, second = ends.T
        apart = first != second
        keys = np.minimum(first, second)[apart].astype(np.int64) * total + np.maximum(first, second)[apart]
        keys, edge = np.unique(keys, return_inverse=True)
        ends = np.stack(np.divmod(keys, total), axis=1)
        sums, counts = np.bincount(edge, sums[apart]), np.bincount(edge, counts[apart])
        sizes = np.bincount(pieces)
        # Two whole leaves need good evidence to merge. A scrap is seldom a leaf of its own, and needs less.
        needed = _JOIN - _LENIENCE * _SCRAP / (_SCRAP + sizes[ends].min(axis=1))
        # One imagined link at the threshold keeps a single lucky pair from outranking a long common border.
        strength = (sums + needed) / (counts + 1) - needed
        if not (strength > 0).any():
            return pieces
        best = np.zeros(total)
        np.maximum.at(best, ends, strength[:, None])
        # A piece joins its best neighbour if that is mutual, or if it is too small to sway the neighbour.
        chosen = best[ends] == strength[:, None]
        slight = 20 * sizes[ends] <= sizes[ends[:, ::-1]]
        joining = (strength > 0) & (chosen.all(axis=1) | (chosen & slight).any(axis=1))
        merged = components(total, ends[joining].T)
        pieces, ends = merged[pieces], merged[ends]
