"""Which of the things that stand before the backdrop is the plant that was photographed."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from petiole.geometry.graphs import as_graph, bridges, clusters, group_means
from petiole.photos.colours import commonness, is_green
from petiole.photos.framing import Ball

LINK = 2.2  # Cells that are this many widths apart touch.


def pieces(xyz: np.ndarray, cell: float) -> np.ndarray:
    """(N,) connected piece of each of (N, 3) points that lie `cell` apart, numbered from 0."""
    return clusters(KDTree(xyz), LINK * cell)


def find_foliage(xyz: np.ndarray, colours: np.ndarray, framed: np.ndarray) -> np.ndarray:
    """(N,) bool for upright points: green, or else, on a red or grey plant, coloured like its top.

    Each point goes with the majority around it, so that spots and veins count as their leaf does.
    """
    foliage = is_green(colours)
    central = np.flatnonzero(framed >= np.median(framed))
    by_height = central[np.argsort(xyz[central, 2])]
    top, bottom = by_height[-max(len(central) // 6, 1) :], by_height[: max(len(central) // 6, 1)]
    if foliage[top].mean() < 0.1 and foliage[top[-max(len(top) // 10, 1) :]].mean() < 0.25:
        foliage = foliage | (commonness(colours, colours[top]) > 3 * commonness(colours, colours[bottom]))
    around = KDTree(xyz).query(xyz, range(1, min(9, len(xyz)) + 1))[1]
    return np.asarray(foliage[around].mean(axis=1) > 0.5)


def find_subject(
    xyz: np.ndarray, foliage: np.ndarray, framed: np.ndarray, cell: float, ball: Ball
) -> np.ndarray:
    """(N,) bool for upright points: the plant in the middle of the pictures, with its pot.

    Stereo misses thin stalks, so a loose piece belongs to it unless it is far off or nearer to a rival:
    something that stands on a foot of its own, or a crown that the photographer did not keep in the picture.

    Args:
        framed: (N,) share of the pictures that each point falls in.
    """
    piece = pieces(xyz, cell)
    sizes = np.bincount(piece)
    off_centre = np.linalg.norm(xyz[:, :2] - ball.centre[:2], axis=1) / (0.4 * ball.radius)
    main = int(np.bincount(piece, (foliage + 0.02) * framed**2 * np.exp(-(off_centre**2))).argmax())
    own = xyz[piece == main]
    axis = np.median(own[:, :2], axis=0)
    reach = np.quantile(np.linalg.norm(own[:, :2] - axis, axis=1), 0.95)
    span = max(2 * reach, np.ptp(own[:, 2]))
    columns = np.linalg.norm(xyz[:, :2] - axis, axis=1), xyz[:, 2], foliage, framed
    aside, height, leafiness, in_frame = group_means(np.column_stack(columns), piece).T
    leafy = leafiness > 0.5
    beneath = ~leafy & (aside < max(reach, 0.25 * span)) & (height < height[main]) & (sizes > 20)

    lowest = np.full(len(sizes), np.inf)
    np.minimum.at(lowest, piece[~foliage], xyz[~foliage, 2])
    foot = xyz[beneath[piece] | (piece == main), 2].min()
    stands = (lowest < foot + 0.15 * span) & (np.bincount(piece, ~foliage) > 20) & (aside > reach)
    neglected = (sizes > 0.1 * sizes[main]) & ((in_frame < 0.7 * in_frame[main]) | (aside > reach + span))
    rivals = np.flatnonzero((stands | neglected) & ~beneath & (np.arange(len(sizes)) != main))

    loose = leafy & (sizes >= 8)  # Smaller ones are specks, unless they lie close.
    links, gaps = bridges(xyz, piece)
    ends = piece[links]
    short = gaps < np.where(loose[ends].any(axis=0), max(0.3 * span, 0.15 * ball.radius), 5 * cell)
    seeds = [main, *np.flatnonzero(beneath)]
    graph = as_graph(len(sizes), ends[:, short], gaps[short])
    away, _, owner = dijkstra(graph, False, [*seeds, *rivals], True, min_only=True)
    kept = np.isin(owner, seeds) & (away < np.where(loose, 0.6 * span, 6 * cell))
    return np.asarray(kept[piece])
