"""DBSCAN, mean shift and region growing, the paper's baselines, at several settings each."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import DBSCAN, MeanShift

from petiole.geometry.graphs import components, thin
from petiole.geometry.voxels import rms_radius

POINTS = 6000
SMALLEST = 15


def classical_leaves(xyz: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each setting's name, and its (N,) leaves among a plant's (N, 3) points."""
    nodes, node, cell = thin(xyz, POINTS)

    def leaves(clusters: np.ndarray) -> np.ndarray:
        return np.where(np.bincount(clusters + 1)[clusters + 1] >= SMALLEST, clusters + 1, 0)[node]

    for reach, fewest in ((1.5, 8), (1.5, 10), (2.0, 14), (2.5, 22)):
        yield (
            f"DBSCAN {reach} cells, {fewest}",
            leaves(DBSCAN(reach * cell, min_samples=fewest).fit_predict(nodes)),
        )
    for share in (0.25, 0.35, 0.5):
        model = MeanShift(bandwidth=share * rms_radius(nodes), bin_seeding=True, max_iter=30)
        yield f"mean shift {share} radii", leaves(model.fit(nodes[::4]).predict(nodes))
    for degrees, curvature in ((10, 0.02), (20, 0.02), (20, 0.05), (30, 0.05)):
        yield f"region growing {degrees} degrees, {curvature}", leaves(_grown(nodes, degrees, curvature))


def _grown(nodes: np.ndarray, degrees: float, most_curved: float) -> np.ndarray:
    """Regions spread between flat neighbours whose normals agree. A curved point only joins one."""
    near = KDTree(nodes).query(nodes, 12)[1]
    offsets = nodes[near] - nodes[near].mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)
    normals, flat = axes[..., 0], variances[:, 0] < most_curved * variances.sum(axis=1)
    smooth = flat[near] & (abs(np.einsum("nx,nkx->nk", normals, normals[near])) > np.cos(np.radians(degrees)))
    first, rank = np.nonzero(smooth & (flat[:, None] | (smooth.cumsum(axis=1) == 1)))
    return components(len(nodes), np.stack([first, near[first, rank]]))
