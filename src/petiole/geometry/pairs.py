"""The pairs of points that the network is asked to link."""

import numpy as np
from scipy.spatial import KDTree

from petiole.runtime.threads import thread_count

_NEAR = 10  # Neighbours: a full ring of them on a surface.
_JUMPS = (2.0, 24.0)  # In voxels: from past the neighbours to across a leaf.


def near_pairs(tree: KDTree, rows: np.ndarray | None = None) -> np.ndarray:
    """(P, 2) pairs of a point, from these rows or from all, and one of its nearest, each pair once."""
    rows = np.arange(tree.n) if rows is None else rows
    others = tree.query(tree.data.take(rows, axis=0), np.arange(2, _NEAR + 2), workers=thread_count())[1]
    first, second = np.repeat(rows, _NEAR), others.ravel()
    keys = np.minimum(first, second) * tree.n + np.maximum(first, second)
    keys = np.sort(keys[second < tree.n])  # Several times quicker than np.unique, which hashes.
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], tree.n), axis=1)


def distinct_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of (P, 2) pairs once, as (E, 2) with the lower number first; and the (P,) row of each there."""
    (first, second), total = pairs.T, int(pairs.max(initial=0)) + 1
    keys = np.minimum(first, second).astype(np.int64) * total + np.maximum(first, second)
    keys, rows = np.unique(keys, return_inverse=True)
    return np.stack(np.divmod(keys, total), axis=1), rows


def jump_pairs(tree: KDTree, anchors: np.ndarray, rng: np.random.Generator, slack: float = 0.5) -> np.ndarray:
    """(P, 2) pairs of an anchor and the point nearest to a random spot 2 to 24 voxels away.

    They cross the gaps of a scan, and compare leaves away from where they touch. The point may be further
    than the nearest by the share `slack`, which saves searching.
    """
    direction = rng.normal(size=(len(anchors), 3))
    low, high = np.log(_JUMPS)
    length = np.exp(rng.uniform(low, high, len(anchors))) / np.linalg.norm(direction, axis=1)
    spots = tree.data[anchors] + direction * length[:, None]
    others = tree.query(spots, eps=slack, workers=thread_count())[1]
    return np.stack([anchors, others], axis=1)[anchors != others]
