"""Thinning, grouping and neighbour graphs, on which leaves, stems and plants are all traced."""

from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from petiole.geometry.voxels import bounds, group_sums, voxelise


def subsample(count: int, limit: int) -> np.ndarray:
    """Indices of at most ``limit`` of ``count`` items, in order: random, so that no scan pattern aliases."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False, shuffle=False))


def groups(ids: np.ndarray) -> dict[int, np.ndarray]:
    """The indices that hold each positive id, by rising id."""
    at = np.flatnonzero(ids > 0)
    if not len(at):
        return {}
    keys = ids[at].astype(np.min_scalar_type(ids.max()))  # Narrow integers are sorted in linear time.
    at = at[np.argsort(keys, kind="stable")]
    return {int(ids[part[0]]): part for part in np.split(at, np.flatnonzero(np.diff(ids[at])) + 1)}


def group_means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(G, D) means of (N, D) values over the groups 0..G-1, none of which is empty."""
    return group_sums(group, values) / np.bincount(group)[:, None]


def group_minima(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(G,) the least of the (N,) values in each group."""
    least = np.full(group.max() + 1, np.inf)
    np.minimum.at(least, group, values)
    return least


def group_maxima(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(G,) the greatest of the (N,) values in each group."""
    return -group_minima(-values, group)


def thin(xyz: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The centroids of up to about ``count`` cells, each point's cell, and the cells' size."""
    corner = bounds(xyz)[0]
    xyz = xyz - corner
    size = float(xyz.max() / np.sqrt(count)) or 1.0
    sample = xyz[subsample(len(xyz), 8 * count)]
    for _ in range(4):
        filled = len(voxelise(sample, size))
        if filled < 1.25 * count and filled > 0.8 * min(count, len(sample)):
            break
        size *= max(filled / count, 0.05) ** 0.55  # Between a surface's power and a stalk's.
    voxels = voxelise(xyz, size)
    return voxels.centres + corner, voxels.inverse, size


def near_edges(nodes: np.ndarray, neighbours: int) -> tuple[np.ndarray, np.ndarray, float]:
    """(2, E) edges from each node to its nearest ones, their (E,) lengths, and a neighbourhood's usual reach.

    Edges much longer than that reach cross a gap, and are left out.
    """
    count = min(neighbours, len(nodes) - 1)
    if count < 1:
        return np.zeros((2, 0), int), np.zeros(0), 0.0
    lengths, near = KDTree(nodes).query(nodes, range(2, count + 2))
    reach = float(np.median(lengths[:, -1]))
    short = lengths <= 1.5 * reach
    return np.stack([np.nonzero(short)[0], near[short]]), lengths[short], reach


def as_graph(count: int, edges: np.ndarray, weights: np.ndarray | None = None) -> csr_array:
    """A sparse graph of ``count`` nodes, for SciPy to read as undirected."""
    return csr_array((np.ones(edges.shape[1]) if weights is None else weights, tuple(edges)), (count, count))


def components(count: int, edges: np.ndarray) -> np.ndarray:
    """(count,) connected component of each node, numbered from 0."""
    return connected_components(as_graph(count, edges), directed=False)[1]


def clusters(tree: KDTree, reach: float) -> np.ndarray:
    """(N,) groups, from 0, of the tree's points that steps of at most `reach` connect."""
    return components(tree.n, tree.query_pairs(reach, output_type="ndarray").T)


def nearest_other(nodes: np.ndarray, piece: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the wanted nodes, the (M,) distance to the nearest node of another piece, and (M,) that node.

    The pieces are parted in two by each bit of their numbers, so any two meet across some parting.
    """
    gaps, shores = np.full(len(nodes), np.inf), np.zeros(len(nodes), int)
    for bit, side in product(range(int(piece.max()).bit_length()), (0, 1)):
        across = (piece >> bit) & 1 == side
        here, there = np.flatnonzero(wanted & ~across), np.flatnonzero(across)
        if len(here):
            gap, near = KDTree(nodes[there], balanced_tree=False).query(nodes[here])
            nearer = gap < gaps[here]
            gaps[here[nearer]], shores[here[nearer]] = gap[nearer], there[near[nearer]]
    return gaps, shores


def bridges(nodes: np.ndarray, piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (2, B) shortest edges that join all pieces into one, and their (B,) lengths (Boruvka's method)."""
    found: dict[tuple[int, int], float] = {}
    while piece.max() > 0:
        lesser = piece != np.bincount(piece).argmax()
        gaps, shores = nearest_other(nodes, piece, lesser)
        order = np.flatnonzero(lesser)[np.argsort(gaps[lesser], kind="stable")]
        for node in order[np.unique(piece[order], return_index=True)[1]]:
            found[min(node, shores[node]), max(node, shores[node])] = gaps[node]
        piece = components(piece.max() + 1, piece[np.array(list(found)).T])[piece]
    return np.array(list(found), int).reshape(-1, 2).T, np.array(list(found.values()))


def bridged_graph(
    nodes: np.ndarray, edges: np.ndarray, lengths: np.ndarray, gap_cost: float = 1.0
) -> csr_array:
    """A connected graph: the edges, and `bridges` between their pieces that cost `gap_cost` a unit length."""
    graph = as_graph(len(nodes), edges, lengths)
    pieces, piece = connected_components(graph, directed=False)
    if pieces == 1:
        return graph
    links, gaps = bridges(nodes, piece)
    return as_graph(len(nodes), np.hstack([edges, links]), np.append(lengths, gap_cost * gaps))


def unit(vectors: np.ndarray) -> np.ndarray:
    """(..., D) vectors scaled to length one; zero stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))
