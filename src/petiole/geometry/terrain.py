"""The ground under trees, in any unit, or the finding that there is none.

Smooth patches of the cloud's floor are the seeds, as in segment-based filtering. The ground grows from them
by progressive densification, with local planes for a surface. All lengths here are in cells, and a cell is
a hundredth of the stand's height.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.floor import column_keys, find_floor
from petiole.geometry.graphs import components, nearest_other, subsample
from petiole.geometry.voxels import cells_of, ranks

CELLS_PER_HEIGHT = 100  # 20 cm under trees of 20 m: narrower than a stem, and wider than a clod.
MOST_CELLS = 500_000  # Their planes take a few seconds to fit.
NEIGHBOURS = 10  # A cell, the eight around it, and one to spare for a hole.
SMOOTH = 0.14  # A smooth neighbourhood's thickness, over its radius.
STEEPEST = np.radians(55)  # Steeper patches are rock faces, or the sides of crowns and stems.
SMALLEST_PATCH = 25  # A square metre. A flat spray of leaves is smaller.
TERRACE = 1000  # A patch of this many cells is ground even if it lies on top of a cliff.
STEP, RISE = 0.3, 0.15  # How far from the surface new ground may lie: this, and this per cell of distance.
LONGEST_STEP = 16  # 3 m: the widest shadow of a stem or a bush that ground grows across at once.
DIP = 2  # New ground may lie this many times further under the surface than over it.
BLOCK = 8  # The width of the squares in which the lowest points go first.
GROWTH_ROUNDS = 10  # With such steps, they reach further than a tree is tall.
AROUND, BUMP = 24, 0.2  # A point this far above the plane of this many neighbours may be a log.
REACH = 4  # 80 cm: a column this near to found ground may have some too.
MARKS_ON_FLOOR = 0.8  # With less of a file's class 2 on the floor, that class means something else.
CONTRAST, SURE_CONTRAST = 3, 10  # Points on the surface, over those in an equal layer above it.
PLOT, PLOT_CONTRAST = 4000, 1.5  # A floor of this many cells is wider than a crown, and needs less contrast.
UNDER_A_PLOT = 0.85  # The share of the points that such a floor must lie under.
CLIFF = 0.7  # A patch that rises more steeply than this (35°) from its nearest neighbour hangs in the air.
LAYERS = (0.05, 0.15, 0.5, 1.5, 3)  # Half thicknesses of a sheet, from a lawn to an airborne scan's noise.
MOST_BELOW = 0.2  # Points well under a sheet, over those on it. False echoes are fewer.
BELOW_COST = 100  # The contrast that is needed rises by this times that ratio.
TOP_SPREAD, THINNEST = 2.5, 0.1  # Litter makes the ground's sheet this many times deeper above than below.


@dataclass(frozen=True, eq=False)
class Terrain:
    """The ground's surface, as a plane in each column that holds a point.

    Attributes:
        origin: (3,) the grid's origin, and `cell` its step, in the cloud's units.
        keys: (C,) the columns, sorted.
        planes: (C, 3) the level at the column's corner, and its slopes along x and y.
        seen: (C,) bool: ground was found in or beside the column. Elsewhere the plane is an estimate.
        thickness: How far above the surface a point is still ground.
    """

    origin: np.ndarray
    cell: float
    keys: np.ndarray
    planes: np.ndarray
    seen: np.ndarray
    thickness: float = 0.0

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) heights above the ground of points that the terrain was made from."""
        return self._locate(xyz)[0] * self.cell

    def is_ground(self, xyz: np.ndarray) -> np.ndarray:
        """(N,) bool. False echoes from under the surface count as ground: they are no part of a tree."""
        heights, seen = self._locate(xyz)
        return np.asarray(seen & (heights < self.thickness))

    def _locate(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = (xyz - self.origin) / self.cell
        keys = column_keys(points)
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        level, along_x, along_y = self.planes[at].T
        x, y = (points[:, :2] - np.floor(points[:, :2])).T
        return points[:, 2] - level - along_x * x - along_y * y, self.seen[at] & (self.keys[at] == keys)


def find_terrain(
    sample: np.ndarray, chunks: Callable[[], Iterable[np.ndarray]], marked: np.ndarray | None = None
) -> Terrain | None:
    """The terrain of a cloud, from a random (S, 3) sample and a pass or two over all its (N, 3) chunks.

    Args:
        marked: (S,) bool: the points that the file calls ground. They are used if they lie on its floor.
    """
    if len(sample) < SMALLEST_PATCH or not (cell := choose_cell(sample)):
        return None
    hints = sample[:0] if marked is None else sample[marked]
    fine = _terrain(sample, hints, chunks(), cell, CONTRAST)
    # Under low trees, clods and noise may be as large as a cell. But in wider cells a crown too looks smooth.
    return fine or _terrain(sample, hints, chunks(), 3 * cell, SURE_CONTRAST)


def _terrain(
    sample: np.ndarray, hints: np.ndarray, chunks: Iterable[np.ndarray], cell: float, contrast: float
) -> Terrain | None:
    origin = np.median(sample, axis=0) + cell / np.pi  # Off the lattice on which LAS stores points.
    floor = find_floor((xyz - origin) / cell for xyz in chunks)
    marked = _marked_floor(floor, (hints - origin) / cell)
    seeds = _seeds(floor, marked)
    if not seeds.any():
        return None
    ground = _without_bumps(floor[_densify(floor, seeds)])
    planes, distances = fit_planes(ground, np.floor(floor[:, :2]))
    terrain = Terrain(origin, cell, column_keys(floor), planes, distances < REACH)
    heights, seen = terrain._locate(sample)
    if not marked.any() and not _is_sheet(heights, seen, column_keys((sample - origin) / cell), contrast):
        return None
    return replace(terrain, thickness=_thickness(heights[seen]))


def _marked_floor(floor: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """(C,) bool: the floor where it meets the (H, 3) points called ground. None, unless most of those do."""
    marked = np.zeros(len(floor), bool)
    column = np.searchsorted(column_keys(floor), column_keys(hints)).clip(max=len(floor) - 1)
    above = hints[:, 2] - floor[column, 2]
    marked[column[np.abs(above) < 1]] = True
    fits = marked.sum() >= SMALLEST_PATCH and np.mean(np.abs(above) < 1) > MARKS_ON_FLOOR
    return marked if fits else np.zeros(len(floor), bool)


def choose_cell(sample: np.ndarray) -> float:
    """A share of the stand's height, unless the points are too sparse for that or the land too wide."""
    cells = min(MOST_CELLS, 2 * len(sample))
    sample = sample[subsample(len(sample), 60_000)]
    low, high = np.quantile(sample, [0.001, 0.999], axis=0)
    height = float((high - low).max())
    if not height:
        return 0.0
    xyz, finest = sample[np.argsort(sample[:, 2])] - np.median(sample, axis=0), 0.0
    for _ in range(4):  # Ever narrower columns take in less of the slope.
        width = height / 4
        column = cells_of(xyz[:, :2] / width + 1 / np.pi, 1.0)
        counts = np.bincount(column)
        by_column = np.argsort(column.astype(np.uint16), kind="stable")  # The sample is smaller than 2**16.
        levels, starts = xyz[by_column, 2], counts.cumsum() - counts
        spans = levels[starts + counts - 1 - counts // 100] - levels[starts + counts // 100]
        finest = width * np.sqrt(len(counts) / cells)
        if not spans.any():
            break
        height = float(np.quantile(spans, 0.75, weights=counts * spans, method="inverted_cdf"))
        if height < 20 * finest:
            break
    return max(height / CELLS_PER_HEIGHT, float(finest))


def _seeds(floor: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """(C,) bool: the `marked` floor, and its wide, smooth patches that hang above no other."""
    if len(floor) < SMALLEST_PATCH:
        return np.zeros(len(floor), bool)
    patch = _smooth_patches(floor)
    seeds = (np.bincount(patch) >= SMALLEST_PATCH)[patch]
    seeds &= ~_seen_through(floor, patch, seeds)
    patch[marked] = patch.max() + 1
    seeds |= marked
    while seeds.any():
        points, piece = floor[seeds], np.unique(patch[seeds], return_inverse=True)[1]
        sizes = np.bincount(piece)
        gaps, shores = nearest_other(points[:, :2], piece, (sizes[piece] < TERRACE) & ~marked[seeds])
        hanging = np.bincount(piece, points[:, 2] - points[shores, 2] > 1 + CLIFF * gaps) > sizes / 4
        if not hanging.any():
            break
        seeds[seeds] = ~hanging[piece]
    return np.asarray(seeds)


def _seen_through(floor: np.ndarray, patch: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(C,) bool: the patches that have floor far below them all over, as a closed canopy has from the air."""
    points = floor[seeds]
    distances, near = KDTree(floor[:, :2], balanced_tree=False).query(points[:, :2], SMALLEST_PATCH)
    drops = points[:, 2:] - floor[near, 2]
    over_holes = (drops > 2 + np.tan(STEEPEST) * distances).any(axis=1)
    sizes = np.bincount(patch)
    holed = np.bincount(patch[seeds], over_holes, len(sizes)) > sizes / 2
    return np.asarray((holed & (sizes < TERRACE))[patch])


def _smooth_patches(floor: np.ndarray) -> np.ndarray:
    """(C,) a number for each connected, smooth, not too steep part of the floor; other points stand alone."""
    near = KDTree(floor).query(floor, NEIGHBOURS)[1]
    offsets = floor[near]
    offsets -= offsets.mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(offsets.mT @ offsets)
    flat = spreads[:, 0] < SMOOTH**2 * np.minimum(spreads[:, 1:].sum(axis=1), 4 * spreads[:, 1])
    smooth = flat & (np.abs(axes[:, 2, 0]) > np.cos(STEEPEST))
    linked = smooth[:, None] & smooth[near]
    return components(len(floor), np.stack([np.nonzero(linked)[0], near[linked]]))


def _densify(floor: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(C,) bool: the seeds, and the points of the floor that continue their surface.

    Across a gap the lowest points go first, or the surface would climb through a sparse canopy.
    """
    ground = seeds.copy()
    block = ranks(column_keys(floor / BLOCK))
    for _ in range(GROWTH_ROUNDS):
        rest = np.flatnonzero(~ground)
        planes, distances = fit_planes(floor[ground], floor[rest, :2])
        above, tolerance = floor[rest, 2] - planes[:, 0], STEP + RISE * distances
        within_reach = (above > -DIP * tolerance) & (distances < LONGEST_STEP)
        lowest = np.full(len(floor), np.inf)
        np.minimum.at(lowest, block[rest[within_reach]], above[within_reach])
        in_turn = (distances < 2) | (above < lowest[block[rest]] + 2 * STEP)
        fits = within_reach & (above < tolerance) & in_turn
        if not fits.any():
            break
        ground[rest[fits]] = True
    return ground


def _without_bumps(ground: np.ndarray) -> np.ndarray:
    """The (G, 3) ground, less the logs and tussocks that stand out of the plane of the ground around them."""
    for _ in range(2):
        ways, near = KDTree(ground[:, :2], balanced_tree=False).query(ground[:, :2], min(AROUND, len(ground)))
        offsets = ground[near] - ground[:, None]
        centres = offsets.mean(axis=1)
        offsets -= centres[:, None]
        slopes = _slopes(offsets[..., :2].mT @ offsets / near.shape[1])
        above = (centres[:, :2] * slopes).sum(axis=1) - centres[:, 2]
        roughness = np.abs(offsets[..., 2] - (offsets[..., :2] @ slopes[..., None])[..., 0]).mean(axis=1)
        relief = BUMP * (ways[:, -1] / REACH).clip(min=1) ** 2  # Far apart, the land's curve tells.
        ground = ground[above < np.maximum(relief, 1.5 * roughness)]
    return ground


def _slopes(moments: np.ndarray) -> np.ndarray:
    """(P, 2) slopes from (P, 2, 3) moments of x and y with x, y and z. A line of points has no tilt."""
    return np.asarray(np.linalg.solve(moments[..., :2] + 0.02 * np.eye(2), moments[..., 2:])[..., 0])


def fit_planes(
    ground: np.ndarray, xy: np.ndarray, tree: KDTree | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """(P, 3) level and slopes at (P, 2) places, from the nearest (G, 3) ground, and the (P,) way to that."""
    ranked = range(1, min(NEIGHBOURS, len(ground)) + 1)
    distances, near = (tree or KDTree(ground[:, :2], balanced_tree=False)).query(xy, ranked)
    weights = 1 / (1 + distances**2)[..., None]
    weights /= weights.sum(axis=1, keepdims=True)
    offsets = ground[near]
    centres = (weights * offsets).sum(axis=1)
    offsets -= centres[:, None]
    slopes = _slopes((weights * offsets[..., :2]).mT @ offsets)
    trusted = LONGEST_STEP / np.maximum(distances[:, 0], LONGEST_STEP)  # No slope is followed for ever.
    levels = centres[:, 2] + trusted * ((xy - centres[:, :2]) * slopes).sum(axis=1)
    return np.column_stack([levels, slopes]), distances[:, 0]


def _is_sheet(heights: np.ndarray, seen: np.ndarray, columns: np.ndarray, least_contrast: float) -> bool:
    """Whether the `seen` points, at these heights and in these columns, form a sheet with little under it.

    A crown that was cut flat is no denser at the cut than above it, and a flat spray has a trunk below.
    A floor that was thinned has fewer points than the stems on it, but it fills more columns.
    """
    heights, columns = heights[seen], columns[seen]
    by_points, by_area = 0.0, 0.0
    for depth in LAYERS:
        on, over = np.abs(heights) < depth, (heights > depth) & (heights < 3 * depth)
        by_points = max(by_points, on.sum() / (1 + over.sum()))
        by_area = max(by_area, len(np.unique(columns[on])) / (1 + len(np.unique(columns[over]))))
    below = (heights < -3).sum() / max((np.abs(heights) < 1).sum(), 1)
    under_a_plot = seen.mean() > UNDER_A_PLOT and len(np.unique(columns)) > PLOT
    if under_a_plot and by_area > PLOT_CONTRAST + BELOW_COST * below:
        return True
    needed = min(least_contrast + BELOW_COST * below, SURE_CONTRAST)
    return bool(below < MOST_BELOW and max(by_points, by_area) > needed)


def _thickness(heights: np.ndarray) -> float:
    """The top of the sheet of points on the surface. Its spread is read from below, where nothing grows."""
    sheet = heights[np.abs(heights) < 0.5]
    low, middle = np.quantile(sheet, [0.05, 0.5])
    return float(max(middle + TOP_SPREAD * (middle - low), THINNEST))
