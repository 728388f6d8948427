"""The size of a whole shoot, or of many. Points are (N, 3), with z up."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree, QhullError

from petiole.geometry.cleaning import distinct_points
from petiole.geometry.graphs import clusters, subsample, thin
from petiole.geometry.voxels import bounds, local_spacing

SPARSE_POINTS = 50  # Fewer give no size that can be trusted.
SOIL_POINTS = 30  # Fewer are mistakes in the labels.
SPECK = 0.004  # A loose piece with less than this share of the shoot's points is dust.
PIECE_CELLS = 1500  # Enough to keep dust apart from the leaves.

TILE_POINTS = 40_000  # With the pixels across a tile, it bounds the time for one.
TILE_PIXELS = 500  # A pixel is then 0.2% of a plant's width.
TILE_HEIGHTS = 3  # A cloud that is more than this many times as wide as high may be a plot.
CLOSING = 1.8  # In spacings: the radius of the largest gap that chance leaves between points.
MISSED_STRIP = 0.45  # In spacings: how far a surface reaches past its outermost points.
APART = 2.5  # In cells: a wider gap parts two clumps, where one empty cell does not.
LEAST_CLOSING = 1.5  # In pixels: it reaches the diagonal neighbours.

_ANGLES = np.linspace(0, np.pi, 36, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def without_specks(xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: the points that are not in small clumps far from the rest."""
    nodes, cell, size = thin(xyz, PIECE_CELLS)
    tree = KDTree(nodes)
    reach = APART * max(size, _spacing(tree))
    piece = clusters(tree, reach)[cell]
    counts = np.bincount(piece)
    return np.asarray(counts[piece] >= min(SPECK * len(xyz), counts.max()))


def width(xyz: np.ndarray) -> float:
    """The greatest horizontal distance between two points."""
    reaches = _DIRECTIONS @ xyz[:, :2].T
    spans = xyz[reaches.argmax(axis=1), :2] - xyz[reaches.argmin(axis=1), :2]
    return float(np.linalg.norm(spans, axis=1).max())


def hull(xyz: np.ndarray) -> tuple[np.ndarray, float]:
    """The corners of the convex hull, and its volume; all the points and NaN if they are flat."""
    try:
        found = ConvexHull(xyz)
    except QhullError:
        return xyz, np.nan
    is_corner = np.zeros(len(xyz), bool)
    is_corner[found.simplices] = True
    return xyz[is_corner], float(found.volume)


def projected_area(xyz: np.ndarray) -> float:
    """The ground that points cover, seen from above, with the gaps between neighbours closed.

    A plot is cut into tiles, so that its plants are seen in the same detail as they would be alone.
    """
    low, high = bounds(xyz)
    longer = int((high - low)[:2].argmax())
    extent, height = high[longer] - low[longer], high[2] - low[2]
    is_plot = extent > TILE_HEIGHTS * height and len(xyz) > SPARSE_POINTS
    if not (is_plot and len(xyz) > TILE_POINTS):
        sample = xyz.take(subsample(len(xyz), TILE_POINTS), axis=0)
        sample = sample.take(distinct_points(sample)[0], axis=0)
        spacing = _spacing(KDTree(sample, leafsize=64, balanced_tree=False, compact_nodes=False))
        if not (is_plot and extent > TILE_PIXELS * spacing):
            return _covered(sample[:, :2] - low[:2], spacing, max(spacing / 3, extent / TILE_PIXELS))
    first = xyz[:, longer] < low[longer] + extent / 2
    if not first.any():
        return 0.0
    return float(np.nansum([projected_area(xyz[first]), projected_area(xyz[~first])]))


def _spacing(tree: KDTree) -> float:
    return float(np.median(local_spacing(tree, tree.data[:: 1 + tree.n // 300])))


def _covered(xy: np.ndarray, spacing: float, pixel: float) -> float:
    """The area of a morphological closing of (N, 2) points that start at zero."""
    if not 0 < pixel < np.inf:
        return np.nan
    radius = max(LEAST_CLOSING, CLOSING * spacing / pixel)
    border = int(radius) + 2
    x, y = (xy.T / pixel).astype(int) + border
    image = np.zeros((x.max() + border + 1, y.max() + border + 1), bool)
    image[x, y] = True
    image = ~_dilated(~_dilated(image, radius), radius)

    # The pixels reach half a pixel past the points. A staircase is 4 / pi times as long as its line.
    steps = np.count_nonzero(image[1:] != image[:-1]) + np.count_nonzero(image[:, 1:] != image[:, :-1])
    strip = MISSED_STRIP * spacing / pixel - 0.5
    pixels = np.count_nonzero(image)
    return float(max(pixels + strip * steps * np.pi / 4, pixels / 4) * pixel**2)


def _dilated(image: np.ndarray, radius: float) -> np.ndarray:
    """Dilation by a disc, row by row: dozens of times quicker than by distance transform."""
    grown, widened, half_width = np.zeros_like(image), image.copy(), 0
    for shift in range(int(radius), -1, -1):
        while (half_width + 1) ** 2 + shift**2 <= radius**2:
            half_width += 1
            widened[:, half_width:] |= image[:, :-half_width]
            widened[:, :-half_width] |= image[:, half_width:]
        grown[shift:] |= widened[: len(image) - shift]
        grown[: len(image) - shift] |= widened[shift:]
    return grown
