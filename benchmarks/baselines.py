"""Classical methods to compare with: for few-shot labels, for wood, and for leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from sklearn.cluster import DBSCAN, MeanShift
from sklearn.ensemble import HistGradientBoostingClassifier

from petiole.evaluation.metrics import class_scores
from petiole.fewshot.labelled import LabelledPlant
from petiole.geometry.graphs import bridged_graph, components, thin
from petiole.geometry.voxels import point_spacing, rms_radius, voxelise

SPACINGS = (0.5, 1.5, 3, 6, 12)
NEIGHBOURS = 16
TRAINING_POINTS = 60_000
CUE_NEIGHBOURS = 20
TREE_POINTS = 30_000  # From each tree.
Labelled = tuple[np.ndarray, np.ndarray]
"""(N, 3) points, and the (N,) mask of their wood."""
CLUSTERED_POINTS = 6000
SMALLEST_LEAF = 15


def local_geometry(xyz: np.ndarray) -> np.ndarray:
    """(N, 40) features that depend on neither units nor orientation."""
    xyz, columns = xyz / point_spacing(xyz), []
    for size in SPACINGS:
        voxels = voxelise(xyz, size)
        near = KDTree(voxels.centres).query(voxels.centres, range(1, min(NEIGHBOURS, len(voxels)) + 1))[1]
        patches = voxels.centres[near]
        middles = patches.mean(axis=1)
        offsets = patches - middles[:, None]
        variances, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
        small, middle, large = np.sqrt(variances.clip(1e-9))[voxels.inverse].T
        off_centre = np.einsum("ni,nij->jn", xyz - middles[voxels.inverse], axes[voxels.inverse])
        columns += [middle / large, small / large, small / middle, large, voxels.counts[voxels.inverse]]
        columns += list(np.abs(off_centre) / large)
    return np.column_stack(columns)


def fit_trees(plants: Sequence[LabelledPlant]) -> HistGradientBoostingClassifier:
    features = np.concatenate([local_geometry(plant.cloud.xyz) for plant in plants])
    labels = np.concatenate([plant.labels for plant in plants])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:TRAINING_POINTS]
    trees = HistGradientBoostingClassifier(max_iter=60, max_depth=4, class_weight="balanced", random_state=0)
    return trees.fit(features[rows], labels[rows])


def cues(xyz: np.ndarray) -> np.ndarray:
    """(N, 4): how far paths from the foot run on past each point, linearity, thickness and steepness.

    Each is a mean over the point's neighbours. The first is the logarithm of a share of the tree's height.
    """
    height = np.ptp(xyz[:, 2])
    voxels = voxelise(xyz - xyz.min(axis=0), max(height / 600, point_spacing(xyz) / 2))
    nodes = voxels.centres
    near = KDTree(nodes).query(nodes, CUE_NEIGHBOURS)[1]
    offsets = nodes[near] - nodes[near].mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
    small, middle, large = np.sqrt(variances.clip(1e-12)).T
    onward = np.log(path_beyond(nodes, near[:, 1:9]) / height + 0.005)
    own = np.column_stack([onward, 1 - middle / large, small / large, 1 - np.abs(axes[:, 2, 0])])
    return own[near[:, : CUE_NEIGHBOURS // 2]].mean(axis=1)[voxels.inverse]


def path_beyond(nodes: np.ndarray, near: np.ndarray) -> np.ndarray:
    """(M,) how far the longest of the shortest paths from the foot runs on past each node."""
    edges = np.stack([np.arange(len(nodes)).repeat(near.shape[1]), near.ravel()])
    lengths = np.linalg.norm(nodes[edges[0]] - nodes[edges[1]], axis=1)
    graph = bridged_graph(nodes, edges, lengths)
    distance, parent = dijkstra(graph, False, nodes[:, 2].argmin(), return_predecessors=True)
    farthest, parent = distance.copy(), np.where(parent < 0, np.arange(len(nodes)), parent)
    for _ in range(len(nodes).bit_length()):
        np.maximum.at(farthest, parent, farthest.copy())
        parent = parent[parent]
    return farthest - distance


@dataclass(frozen=True)
class Geometric:
    """Wood is on a long path from the foot, or is a line or an upright wall on a shorter one."""

    long: float
    short: float
    linear: float
    thin: float

    @classmethod
    def fit(cls, trees: Sequence[Labelled]) -> "Geometric":
        """The thresholds with the best mean mIoU."""
        samples = [(cues(xyz)[:: len(xyz) // 4000 + 1], wood[:: len(xyz) // 4000 + 1]) for xyz, wood in trees]
        grid = product(
            np.arange(-4.2, -2, 0.3), (-5.3, -4.9, -4.5, -4.1), (0.3, 0.4, 0.5, 0.6), (0.2, 0.3, 0.4)
        )
        return max(
            (cls(*thresholds) for thresholds in grid),
            key=lambda rule: sum(class_scores(wood, rule.apply(found)).miou for found, wood in samples),
        )

    def apply(self, found: np.ndarray) -> np.ndarray:
        onward, linearity, thickness, steepness = found.T
        shaped = (linearity > self.linear) | (thickness < self.thin) & (steepness > 0.6)
        return (onward > self.long) | (onward > self.short) & shaped

    def wood(self, xyz: np.ndarray) -> np.ndarray:
        return self.apply(cues(xyz))


@dataclass(frozen=True)
class Boosted:
    """Boosted trees on the geometric cues, the place in the tree, and local shape at five sizes."""

    model: HistGradientBoostingClassifier

    @classmethod
    def fit(cls, trees: Sequence[Labelled]) -> "Boosted":
        rng, features, labels, weights = np.random.default_rng(0), [], [], []
        for xyz, wood in trees:
            rows = rng.permutation(len(xyz))[:TREE_POINTS]
            features.append(cls.features(xyz)[rows])
            labels.append(wood[rows])
            weights.append(np.where(wood[rows], 1.5, 1) * np.sqrt(TREE_POINTS / len(rows)))
        model = HistGradientBoostingClassifier(max_iter=150, random_state=0)
        return cls(model.fit(np.vstack(features), np.concatenate(labels), np.concatenate(weights)))

    @staticmethod
    def features(xyz: np.ndarray) -> np.ndarray:
        place = (xyz - (*np.median(xyz[:, :2], axis=0), xyz[:, 2].min())) / np.ptp(xyz[:, 2])
        return np.column_stack([cues(xyz), place[:, 2], np.hypot(*place[:, :2].T), local_geometry(place)])

    def wood(self, xyz: np.ndarray) -> np.ndarray:
        return self.model.predict(self.features(xyz))


def classical_leaves(xyz: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each setting's name, and its (N,) leaves among a plant's (N, 3) points."""
    nodes, node, cell = thin(xyz, CLUSTERED_POINTS)

    def leaves(clusters: np.ndarray) -> np.ndarray:
        return np.where(np.bincount(clusters + 1)[clusters + 1] >= SMALLEST_LEAF, clusters + 1, 0)[node]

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
