"""A scan reduced to the few numbers by which its leaves can be recognised in another."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from petiole.core.classes import Role
from petiole.core.cloud import METRES_PER_UNIT, Unit
from petiole.core.result import Segmentation
from petiole.geometry.graphs import bridged_graph, groups, near_edges
from petiole.geometry.voxels import rms_radius, size_for_count, voxelise

VOXELS = 2500  # They tell base from tip in a plant of up to 80 leaves.
VOXELS_PER_LEAF = 30  # In a plant with many leaves, enough to tell a blade's base from its tip.
NEIGHBOURS = 8  # A full ring of them on a surface.
STRAY = 3.0  # A point this many times farther out than most of its blade is mislabelled.
END_SHARE = 0.1  # Of a blade's points, those that make its base or its tip.

BASE, CENTRE, TIP = range(3)
LEAF = np.dtype(
    [
        ("id", np.int32),
        ("marks", float, (3, 3)),  # Base, centre and tip.
        ("normal", float, 3),
        ("spread", float, 2),  # Standard deviation along and across the blade.
        ("share", float),  # Its size over that of the largest leaf.
        ("level", float),  # From 0 for the lowest base to nearly 1 for the highest.
        ("crowding", float),  # From 0 to 1: its centre lies within another leaf, of which it may be a piece.
        ("missed", np.int32),  # For how many scans the leaf has not been seen.
        ("growing", float),  # From 0 to 1: it grew at the last step.
    ]
)


@dataclass(frozen=True, eq=False)
class Shoot:
    """(L,) `LEAF` records with the plant's foot at the origin, the (3,) up direction and the plant's radius.

    Lengths are in metres if `metric`, else in the file's units.
    """

    leaves: np.ndarray
    up: np.ndarray
    radius: float
    metric: bool = False


def sizes(leaves: np.ndarray) -> np.ndarray:
    """(L,) a length that goes with the square root of each leaf's area."""
    return np.asarray(np.sqrt(leaves["spread"][:, 0] * leaves["spread"][:, 1]))


def describe(segmentation: Segmentation, units: Unit | None = None) -> Shoot:
    """The shoot of one plant, with its leaves from the lowest up. Soil and fruit play no part."""
    up = np.array(segmentation.up.vector)
    kept = (segmentation.has_role(Role.STEM) | (segmentation.instances > 0)) & segmentation.cloud.measured
    xyz, ids = segmentation.cloud.true_xyz[kept], segmentation.instances[kept]
    if not ids.any():
        return Shoot(np.zeros(0, LEAF), up, 0.0)
    unit = units or segmentation.cloud.unit
    xyz = (xyz - xyz.mean(axis=0)) * (METRES_PER_UNIT[unit] if unit else 1.0)
    blades = groups(ids)
    extent = rms_radius(xyz) or 1.0
    size = size_for_count(xyz, max(VOXELS, VOXELS_PER_LEAF * len(blades)), extent / 200)
    voxels = voxelise(xyz, size)
    stem = np.unique(voxels.inverse[ids == 0])
    foot = _find_foot(voxels.centres, stem, up)
    graph = bridged_graph(voxels.centres, *near_edges(voxels.centres, NEIGHBOURS)[:2])
    way = dijkstra(graph, directed=False, indices=foot)[voxels.inverse]
    xyz -= voxels.centres[foot]
    weights = 1 / voxels.counts[voxels.inverse]  # So that a densely scanned part counts no more.
    leaves = np.zeros(len(blades), LEAF)
    leaves[["id", "marks", "normal", "spread"]] = [
        (leaf, *_describe_blade(xyz[rows], way[rows], weights[rows], size)) for leaf, rows in blades.items()
    ]
    return Shoot(ranked(leaves, up), up, max(size, rms_radius(voxels.centres)), metric=unit is not None)


def ranked(leaves: np.ndarray, up: np.ndarray) -> np.ndarray:
    """One or more leaves from the lowest up, each with its ``share``, ``level`` and ``crowding``."""
    leaves = leaves[np.argsort(leaves["marks"][:, CENTRE] @ up)]
    leaves["share"] = sizes(leaves) / sizes(leaves).max()
    heights = leaves["marks"][:, BASE] @ up
    leaves["level"] = (heights - heights.min()) / (np.ptp(heights) + sizes(leaves).mean())
    centres, lengths = leaves["marks"][:, CENTRE], leaves["spread"][:, 0]
    distances, nearest = (found[:, 1] for found in KDTree(centres).query(centres, k=2))
    reach = np.maximum(lengths, lengths.take(nearest, mode="clip"))
    leaves["crowding"] = np.exp(-((distances / (2 * reach)) ** 2))
    return leaves


def _find_foot(xyz: np.ndarray, stem: np.ndarray, up: np.ndarray) -> int:
    """The row of the stem's lowest point or, in a rosette without a stem, of the point nearest the middle."""
    if len(stem):
        return int(stem[np.argmin(xyz[stem] @ up)])
    return int(np.argmin(np.linalg.norm(xyz - xyz.mean(axis=0), axis=1)))


def _describe_blade(
    xyz: np.ndarray, way: np.ndarray, weights: np.ndarray, voxel: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Marks, normal and spread of a blade's (N, 3) points. Its base has the shortest `way`."""
    distances = np.linalg.norm(xyz - np.median(xyz, axis=0), axis=1)
    inside = distances <= STRAY * np.quantile(distances, 0.75)
    xyz, way, weights = xyz[inside], way[inside], weights[inside]
    centre = np.average(xyz, axis=0, weights=weights)
    offsets = xyz - centre
    variances, axes = np.linalg.eigh((offsets.T * weights) @ offsets / weights.sum())
    spread = np.sqrt(np.maximum([variances[2], variances[1]], (voxel / 4) ** 2))
    near, far = np.quantile(way, [END_SHARE, 1 - END_SHARE], weights=weights, method="inverted_cdf")
    base, tip = (np.average(xyz[end], axis=0, weights=weights[end]) for end in (way <= near, way >= far))
    return np.stack([base, centre, tip]), axes[:, 0], spread
