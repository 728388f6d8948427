"""Groups of points that stand well apart."""

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import components, group_means
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.pairs import near_pairs
from petiole.geometry.voxels import rms_radius, voxelise

_SAMPLE = 100_000
_PROBES = 500
_GAP = 0.5


def find_islands(xyz: np.ndarray, fewest: int) -> np.ndarray:
    """(N,) island of each of (N, 3) points, from 0.

    An island has `fewest` points or more, and lies further from each other one than half the root mean
    square radius of the larger. Smaller groups go with the nearest island. Density plays no part.
    """
    share = min(1, _SAMPLE / len(xyz))
    sample = xyz if share == 1 else xyz[np.random.default_rng(0).random(len(xyz)) < share]
    groups = components(len(sample), near_pairs(quick_tree(sample)).T)
    large = np.flatnonzero(np.bincount(groups) >= max(fewest * share, 30))
    if len(large) < 2:
        return np.zeros(len(xyz), int)
    members = np.isin(groups, large)
    sample, groups = sample[members], np.searchsorted(large, groups[members])
    islands = components(len(large), _close_groups(sample, groups).T)[groups]
    if not islands.any():
        return np.zeros(len(xyz), int)
    # Any gap is wider than these cells, so each goes whole to its nearest island.
    radii = sorted(rms_radius(sample[islands == island]) for island in range(islands.max() + 1))
    cells = voxelise(xyz, _GAP * radii[1] / 4)
    return islands[quick_tree(sample).query(cells.centres)[1]][cells.inverse]


def _close_groups(xyz: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(E, 2) pairs of groups that are too close to be islands."""
    parts = [xyz[groups == group] for group in range(groups.max() + 1)]
    centres = group_means(xyz, groups)
    reaches = np.array(
        [np.linalg.norm(part - c, axis=1).max() for part, c in zip(parts, centres, strict=True)]
    )
    pairs = []
    for group, part in enumerate(parts):
        tree, gap = KDTree(part), _GAP * rms_radius(part)
        apart = np.linalg.norm(centres - centres[group], axis=1) - reaches - reaches[group]
        for other in np.flatnonzero(apart < gap):
            probes = parts[other][:: len(parts[other]) // _PROBES + 1]
            if tree.query(probes, distance_upper_bound=gap)[0].min() < gap:
                pairs.append((group, other))
    return np.array(pairs, int).reshape(-1, 2)
