"""The tops of trees, and their heights above the ground."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from petiole.geometry.voxels import point_spacing

_PIXELS = 512
_CROWN = 1 / 8  # A top is the highest point within this share of the height, seen from above.
_GAP = 1 / 25  # A point with no company within this share of the height is a speck.


def treetops(sample: np.ndarray, chunks: Iterable[np.ndarray]) -> np.ndarray:
    """(T, 3) tops of the upright trees in (N, 3) chunks. An (S, 3) sample would miss their sparse tips."""
    corner, extent = sample.min(axis=0), np.ptp(sample, axis=0)
    pixel = extent[:2].max() / (_PIXELS - 1)
    highest = np.full((_PIXELS, _PIXELS), -np.inf)
    for xyz in chunks:
        pixels = np.rint((xyz[:, :2] - corner[:2]) / pixel)
        inside = ((pixels >= 0) & (pixels < _PIXELS)).all(axis=1)
        np.maximum.at(highest.ravel(), (pixels[inside] @ (_PIXELS, 1)).astype(int), xyz[inside, 2])

    def points(at: np.ndarray) -> np.ndarray:
        return np.column_stack([np.argwhere(at) * pixel + corner[:2], highest[at]])

    filled = np.isfinite(highest)
    surface, gap = points(filled), max(_GAP * extent[2], 3 * pixel, 3 * point_spacing(sample))
    company = KDTree(np.vstack([surface, sample]), balanced_tree=False).query(surface, [5])[0][:, 0]
    highest[filled] = np.where(company <= max(gap, company.min()), surface[:, 2], -np.inf)
    crown = 2 * int(min(_CROWN * extent[2] / pixel, _PIXELS)) + 1
    return points(np.isfinite(highest) & (highest == maximum_filter(highest, crown)))


def heights_above(ground: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """(N,) heights of (N, 3) points above the nearest of the (G, 3) ground, which may hold a few outliers."""
    near = KDTree(ground[:, :2], balanced_tree=False).query(xyz[:, :2], 15)[1]
    return np.asarray(xyz[:, 2] - np.median(ground[near, 2], axis=1))
