"""Share out the skin of a whorl, where young blades are rolled into one another.

A thick scan shows one tube there, and any border that labels draw on it is arbitrary: the youngest blade,
which is innermost, often gets the most. So the skin is cut into rings at equal distances from the foot,
and a ring that holds several blades is shared by how broad each is once it stands free.
"""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from petiole.geometry.graphs import bridged_graph, components, near_edges, thin

NODES = 8000  # They are then about as far apart as the skin is thick.
NEIGHBOURS = 8  # A full ring of them on a surface.
RING_WIDTH = 2.0  # In reaches of a neighbourhood. A narrower ring falls apart.
ALONE = 0.8  # The share of a ring that a blade holds where it stands free.


def skin_shares(xyz: np.ndarray, organ: np.ndarray) -> np.ndarray:
    """(B,) how many of a plant's (N, 3) points are due to each blade.

    Args:
        organ: (N,) 0 for the stem, and 1 to B for the blades.
    """
    ring, level = _rings(xyz, organ == 0)
    held = np.zeros((len(level), organ.max() + 1))
    np.add.at(held, (ring, organ), 1)
    is_alone = held >= ALONE * held.sum(axis=1, keepdims=True)
    held, is_alone = held[:, 1:], is_alone[:, 1:]

    free_levels = [_free_level(level, *blade) for blade in zip(held.T, is_alone.T, strict=True)]
    is_free = level[:, None] >= free_levels
    own = (held * is_free).sum(axis=0)
    last_levels = (level[:, None] * (held > 0)).max(axis=0)
    breadths = own / (last_levels - free_levels + 1)

    claims = breadths * ((held > 0) & ~is_free)
    shared = (held * ~is_free).sum(axis=1)
    return np.asarray(own + shared / np.maximum(claims.sum(axis=1), 1e-9) @ claims)


def _rings(xyz: np.ndarray, is_stem: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (N,) ring of each point, and the (R,) level of each ring, counted from the foot."""
    nodes, node = thin(xyz, NODES)[:2] if len(xyz) > NODES else (xyz, np.arange(len(xyz)))
    edges, lengths, reach = near_edges(nodes, NEIGHBOURS)
    stem = np.unique(node[is_stem])
    foot = stem[nodes[stem, 2] <= nodes[stem, 2].min() + reach]
    ways = dijkstra(bridged_graph(nodes, edges, lengths), directed=False, indices=foot, min_only=True)
    levels = (ways / (RING_WIDTH * reach)).astype(int)
    rings = components(len(nodes), edges[:, levels[edges[0]] == levels[edges[1]]])
    return rings[node], levels[np.unique(rings, return_index=True)[1]]


def _free_level(level: np.ndarray, held: np.ndarray, is_alone: np.ndarray) -> int:
    """The first of two levels running at which most of a blade is in rings of its own.

    A blade that never stands free is given its first level, so that it keeps its points.
    """
    alone = np.bincount(level, held * is_alone) > np.bincount(level, held) / 2
    free = np.flatnonzero(alone[:-1] & alone[1:])
    return int(free[0] if len(free) else level[held > 0].min())
