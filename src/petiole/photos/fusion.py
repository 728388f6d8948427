"""From depth maps to one cloud, and from a given cloud to depth maps."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import cv2
import numpy as np
from numba import njit
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from petiole.geometry.graphs import unit
from petiole.geometry.voxels import size_for_count, voxelise
from petiole.photos.images import shrunk
from petiole.photos.scene import View
from petiole.photos.silhouettes import unmixed
from petiole.runtime.store import Arrays

MOST_POINTS = 500_000
WITNESSES = 10  # The neighbours that a depth is checked against.
_RENDERED = 1024  # The longest side of a depth map that is made from a cloud.
_AGREEING = 2
_DULLEST = 10.0  # Added to a pixel's excess of red or green over blue, so that grey ones count too.
_TOLERANCE = 2.0  # Depths agree within so many pixel widths of the depth map, and as many of the photo.


@dataclass(frozen=True, eq=False)
class Points:
    """(N, 3) positions, unit normals and uint8 colours."""

    xyz: np.ndarray
    normals: np.ndarray
    colours: np.ndarray

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray) -> "Points":
        return Points(self.xyz[rows], self.normals[rows], self.colours[rows])

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def consistent(view: View, neighbours: Sequence[View]) -> np.ndarray:
    """(h, w) bool: the depths that the depth maps of at least two neighbours confirm."""
    rows, columns = np.nonzero(view.depth)
    xyz = _positions(view, rows, columns)
    agreeing = np.zeros(len(xyz), np.uint8)
    for other in neighbours:
        doubted = np.flatnonzero(agreeing < _AGREEING)
        agreeing[doubted[_seen(other, xyz[doubted])[0]]] += 1
    kept = np.zeros(view.depth.shape, bool)
    kept[rows, columns] = agreeing >= _AGREEING
    return kept


def fuse(views: Sequence[View]) -> Points:
    """One point for each piece of surface: the mean of all the pixels that show it."""
    unclaimed = [view.depth > 0 for view in views]
    colours = [_colours(view) for view in views]
    parts = []
    for index, view in enumerate(views):
        xyz = _positions(view, *np.nonzero(unclaimed[index]))
        sums, counts, weights = np.zeros((len(xyz), 9)), np.zeros(len(xyz)), np.zeros(len(xyz))
        for other, free, colour in zip(views, unclaimed, colours, strict=True):
            at, rows, columns, depth = _seen(other, xyz)
            centre = other.camera.centre
            place = centre + (xyz[at] - centre) * (other.depth[rows, columns] / depth)[:, None]
            normal = other.normals[rows, columns] @ other.camera.rotation
            other_side = np.einsum("ni,ni->n", normal, view.camera.centre - place) < 0
            normal[other_side] *= -1
            shown = colour[rows, columns]
            # On a thin stalk most pixels are mixed with the backdrop, which is duller.
            weight = (shown.max(axis=1) - shown[:, 2] + _DULLEST) ** 2
            sums[at] += np.hstack([place, normal, shown * weight[:, None]])
            weights[at] += weight
            counts[at] += 1
            free[rows, columns] = False
        sure = counts > _AGREEING
        parts.append(np.hstack([sums[sure, :6] / counts[sure, None], sums[sure, 6:] / weights[sure, None]]))
    merged = np.concatenate(parts)
    return Points(
        merged[:, :3], unit(merged[:, 3:6]).astype(np.float32), merged[:, 6:].round().astype(np.uint8)
    )


def thinned(points: Points) -> Points:
    """At most about `MOST_POINTS` of the points, evenly spread."""
    if len(points) <= MOST_POINTS:
        return points
    cells = voxelise(points.xyz, size_for_count(points.xyz, MOST_POINTS, 0.0)).inverse
    return points[np.sort(np.unique(cells, return_index=True)[1])]


def with_rendered_depth(view: View, points: Points, spacing: float) -> View:
    """The view with the depth and normals of a cloud whose points lie `spacing` apart."""
    camera = view.camera.resized(*shrunk((view.camera.width, view.camera.height), _RENDERED))
    at, rows, columns, depth = camera.pixels(points.xyz)
    nearest = np.full((camera.height, camera.width), np.inf, np.float32)
    normals = np.zeros((*nearest.shape, 3), np.float32)
    np.minimum.at(nearest, (rows, columns), depth.astype(np.float32))
    front = depth.astype(np.float32) == nearest[rows, columns]
    normals[rows[front], columns[front]] = points.normals[at[front]] @ camera.rotation.T
    if len(at):
        reach = int(np.clip(np.ceil(spacing * camera.matrix[0, 0] / np.median(depth)), 1, 8))
        nearest, normals = _closed(nearest, normals, reach, 4 * spacing)
    normals[np.einsum("hwi,hwi->hw", normals, camera.rays()) > 0] *= -1
    return replace(view, depth=np.where(np.isfinite(nearest), nearest, 0), normals=normals)


def _closed(depth: np.ndarray, normals: np.ndarray, reach: int, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Fill the gaps between points, through which what lies more than `step` behind them would show."""
    window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    huge = np.finfo(np.float32).max
    surface = cv2.morphologyEx(depth.clip(max=huge), cv2.MORPH_OPEN, window)
    gaps = (surface < huge) & (depth > surface + step)
    _, sources = distance_transform_edt(gaps | np.isinf(depth), return_indices=True)
    return np.where(gaps, surface, depth), np.where(gaps[..., None], normals[*sources], normals)


def surface_normals(xyz: np.ndarray) -> np.ndarray:
    """(N, 3) float32 normals, of either sign, of the planes through each point's neighbours."""
    near = xyz[KDTree(xyz).query(xyz, min(12, len(xyz)))[1]]
    near -= near.mean(axis=1, keepdims=True)
    return np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][:, :, 0].astype(np.float32)


def as_seen(views: Sequence[View], points: Points) -> Points:
    """The points with the colours that the views show, and normals on the side from which most see them."""
    sums, counts, side = np.zeros((len(points), 3)), np.zeros(len(points)), np.zeros(len(points))
    for view in views:
        at, rows, columns, _ = _seen(view, points.xyz)
        sums[at] += _colours(view)[rows, columns]
        counts[at] += 1
        side[at] += np.einsum("ni,ni->n", points.normals[at], unit(view.camera.centre - points.xyz[at]))
    colours = (sums / counts.clip(1)[:, None]).round().astype(np.uint8)
    return Points(points.xyz, np.where(side[:, None] < 0, -points.normals, points.normals), colours)


def _colours(view: View) -> np.ndarray:
    """(h, w, 3) the colours of the depth map's pixels."""
    return unmixed(cv2.resize(view.image, view.depth.shape[::-1], interpolation=cv2.INTER_AREA))


def _positions(view: View, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return view.depth_camera.unproject(np.column_stack([columns, rows]) + 0.5, view.depth[rows, columns])


def _seen(view: View, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """As `Camera.pixels` of the depth map, for the points that lie at its depth."""
    camera = view.depth_camera
    projection = camera.matrix @ np.column_stack([camera.rotation, camera.translation])
    tolerance = _TOLERANCE / camera.matrix[0, 0] + _TOLERANCE / view.camera.matrix[0, 0]
    return _agreeing(np.ascontiguousarray(xyz), projection, np.ascontiguousarray(view.depth), tolerance)


@njit(nogil=True, cache=True, error_model="numpy")
def _agreeing(
    xyz: np.ndarray, projection: np.ndarray, depths: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Compiled, since every view's points are put to every other view, and few of them agree."""
    found, along, count = np.empty((3, len(xyz)), np.intp), np.empty(len(xyz)), 0
    (ux, uy, uz, u0), (vx, vy, vz, v0), (dx, dy, dz, d0) = projection
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        depth = dx * x + dy * y + dz * z + d0
        u, v = (ux * x + uy * y + uz * z + u0) / depth, (vx * x + vy * y + vz * z + v0) / depth
        inside = 0 <= u < depths.shape[1] and 0 <= v < depths.shape[0]
        if inside and abs(depths[int(v), int(u)] - depth) < tolerance * depth:
            found[0, count], found[1, count], found[2, count], along[count] = point, int(v), int(u), depth
            count += 1
    return found[0, :count], found[1, :count], found[2, :count], along[:count]
