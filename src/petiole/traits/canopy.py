"""The size of a whole shoot, and the level of the soil under it."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import ConvexHull, KDTree, QhullError
from scipy.spatial.distance import pdist

from petiole.geometry.cleaning import distinct_points
from petiole.geometry.graphs import components, subsample, thin
from petiole.geometry.voxels import point_spacing

MOST_POINTS = 40_000
SPECK = 0.004  # A loose piece with less than this share of the shoot's points is dust.
SOIL_POINTS = 30


def without_specks(xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: the points that are not in small clumps far from the rest."""
    nodes, cell, size = thin(xyz, 1500)
    reach = 2.5 * max(size, point_spacing(nodes))
    piece = components(len(nodes), KDTree(nodes).query_pairs(reach, output_type="ndarray").T)[cell]
    counts = np.bincount(piece)
    return np.asarray(counts[piece] >= min(SPECK * len(xyz), counts.max()))


def soil_level(soil: np.ndarray, foot: np.ndarray, shoot: np.ndarray) -> float:
    """The height of the (N, 3) soil around a (3,) foot; NaN if there is none under the (M, 3) shoot."""
    if len(soil) < SOIL_POINTS:
        return np.nan
    distances = np.linalg.norm(soil - foot, axis=1)
    count = max(SOIL_POINTS, len(soil) // 200)
    nearest = np.argpartition(distances, count - 1)[:count]
    level = float(np.median(soil[nearest, 2]))
    in_reach = np.median(distances[nearest]) < np.ptp(shoot, axis=0).max()
    return level if in_reach and level < np.quantile(shoot[:, 2], 0.75) else np.nan


def width(xyz: np.ndarray) -> float:
    """The greatest horizontal distance between two points."""
    angles = np.linspace(0, np.pi, 36, endpoint=False)
    extremes = [
        f(xyz[:, :2] @ (np.cos(angle), np.sin(angle))) for angle in angles for f in (np.argmin, np.argmax)
    ]
    return float(pdist(xyz[extremes, :2]).max())


def hull_volume(xyz: np.ndarray) -> float:
    """Of the convex hull; NaN if the points are flat."""
    try:
        return float(ConvexHull(xyz).volume)
    except QhullError:
        return np.nan


def projected_area(xyz: np.ndarray) -> float:
    """The ground that (N, 3) points cover, seen from above, with the gaps between neighbours closed."""
    xyz = xyz[subsample(len(xyz), MOST_POINTS)]
    spacing = point_spacing(xyz[distinct_points(xyz)[0]])
    pixel = max(spacing / 3, np.ptp(xyz[:, :2], axis=0).max() / 400)
    if not 0 < pixel < np.inf:
        return np.nan
    closing = max(1.5, 1.8 * spacing / pixel)
    places = ((xyz[:, :2] - xyz[:, :2].min(axis=0)) / pixel + closing + 2).astype(int)
    empty = np.ones(places.max(axis=0) + int(closing) + 3, bool)
    empty[tuple(places.T)] = False
    depth = distance_transform_edt(distance_transform_edt(empty) <= closing)
    return float(np.clip(depth - closing + 0.45 * spacing / pixel, 0, 1).sum() * pixel**2)
