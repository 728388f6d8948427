"""Finding trees by their tops, where a scan does not show their stems.

Lengths are in heights of the stand. Comments give them for trees of 20 m.
"""

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.floor import column_keys
from petiole.segmentation.tree_graph import SHORTEST, StandGraph

WINDOW, WINDOW_GROWTH = 0.035, 0.035  # A top is the highest within 0.7 m and this share of its own height.
PLAIN_SPACING = 0.02  # 40 cm: stems with nodes further apart were only grazed, from the air.
MOST_TOPS = 8  # To a tree. A broadleaf has up to five.
WIDEST_CROWN = 0.4  # 8 m: where stems show, only a top further than this from any is another tree.
OVER_STEM = 0.07  # 1.4 m: the same where they do not.
CORE = 0.02  # 40 cm: the nodes this near the plumb line of a top stand in for its stem.
_PIXEL = 0.02  # 40 cm, well within a window: only the highest node of each can be a top.


def stemless_tops(stand: StandGraph, boles: np.ndarray) -> np.ndarray:
    """(T,) the nodes that are tops of trees other than those with the (N,) numbered `boles`."""
    tops = _tops(stand)
    if not boles.any() or not len(tops):
        return tops
    from_stem = KDTree(stand.nodes[boles > 0, :2]).query(stand.nodes[tops, :2])[0]
    # Where stems are few or barely seen, most were missed. Elsewhere a top is part of a wide crown.
    plainly_seen = np.median(stand.links.spacing[boles > 0]) < PLAIN_SPACING
    stems_show = plainly_seen and boles.max() >= len(tops) / MOST_TOPS
    return np.asarray(tops[from_stem > (WIDEST_CROWN if stems_show else OVER_STEM)])


def cores(stand: StandGraph, tops: np.ndarray) -> np.ndarray:
    """(N,) the number, from 1, of the top whose upper half each node lies straight under; else 0."""
    if not len(tops):
        return np.zeros(len(stand.nodes), np.int32)
    distances, top = KDTree(stand.nodes[tops, :2]).query(stand.nodes[:, :2], distance_upper_bound=CORE)
    top_height = np.append(stand.heights[tops], 0)[top]
    under = np.isfinite(distances) & (stand.heights > top_height / 2) & (stand.heights <= top_height)
    return np.asarray((top + 1) * under, np.int32)


def _tops(stand: StandGraph) -> np.ndarray:
    """(T,) the nodes that are the highest around them, in a window that widens with their height."""
    spacing = stand.links.spacing
    in_company = spacing < max(0.05, 4 * np.median(spacing))  # A bird is no treetop.
    rows = np.flatnonzero((stand.heights > SHORTEST) & in_company)
    if not len(rows):
        return rows
    rows = rows[np.argsort(-stand.nodes[rows, 2], kind="stable")]
    surface = rows[np.sort(np.unique(column_keys(stand.nodes[rows] / _PIXEL), return_index=True)[1])]
    xy = stand.nodes[surface, :2]
    window = np.maximum(
        WINDOW + WINDOW_GROWTH * stand.heights[surface].clip(max=1.5), 2.5 * np.median(spacing)
    )
    higher, lower = KDTree(xy).query_pairs(window.max(), output_type="ndarray").T
    overtopped = lower[np.linalg.norm(xy[higher] - xy[lower], axis=1) < window[lower]]
    return np.delete(surface, overtopped)
