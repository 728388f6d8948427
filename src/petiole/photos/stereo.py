"""Stage 2 on a CPU: a view's depth and normals from its neighbours, coarse to fine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from petiole.geometry.graphs import unit
from petiole.photos.colours import busy_share, is_blank, is_green
from petiole.photos.framing import Ball
from petiole.photos.patchmatch import WORST, pack_reference, pack_source, sweep
from petiole.photos.scene import Camera, View, resampled

# Blank pixels are not counted. Sharp pictures make depth exact, and only a fine depth map makes it costly.
_PICTURE_PIXELS, _DEPTH_PIXELS = 280_000, 90_000
# Each level: its coarseness, sources and sweeps, and the cost above which a pixel searches widely.
_LEVELS = ((4, 6, 4, 0.0), (2, 4, 2, 0.15), (1, 4, 1, 0.3))
_BEST_ANGLE = 14.0  # Degrees between two views.
_HIGHEST_COST = 0.7
_HALF_PIXEL = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])


def rank_neighbours(cameras: Sequence[Camera], ball: Ball) -> list[list[int]]:
    """For each camera the others, best for stereo first: at a useful angle, and no two alike."""
    offsets = np.array([camera.centre for camera in cameras]) - ball.centre
    angles = np.degrees(np.arccos((unit(offsets) @ unit(offsets).T).clip(-1, 1))) + 1e-3
    scales = np.log([camera.matrix[0, 0] for camera in cameras] / np.linalg.norm(offsets, axis=1))
    flaws = np.log(angles / _BEST_ANGLE) ** 2 + 3 * (scales[:, None] - scales) ** 2
    ranks = []
    for index, flaw in enumerate(flaws):
        flaw[index], order = np.inf, []
        for _ in range(len(cameras) - 1):
            order.append(int(flaw.argmin()))
            flaw += 1.5 * np.exp(-((angles[order[-1]] / (0.5 * angles[index, order[-1]])) ** 2))
            flaw[order[-1]] = np.inf
        ranks.append(order)
    return ranks


class Stereo:
    """Depth for any of the views. Each is matched with its `neighbours`, which come best first."""

    def __init__(self, views: Sequence[View], neighbours: Sequence[Sequence[int]], ball: Ball) -> None:
        self._views, self._neighbours, self._ball = views, neighbours, ball
        self._busy = busy_share([view.image for view in views[:: len(views) // 8 + 1]])
        self._picture = cache(self._reduced)

    def with_depth(self, index: int) -> View:
        """A view with depth and normals wherever it matches."""
        view, planes, turn = self._views[index], None, 0
        for coarseness, count, sweeps, search in _LEVELS:
            camera = _within(view.camera, _DEPTH_PIXELS / self._busy, coarseness)
            sharp, colour = self._picture(index, coarseness)
            limits = self._limits(view, camera, colour)
            planes = _random_planes(limits) if planes is None else _enlarged(planes, camera)
            costs = np.full(planes.shape[:2], WORST, np.float32)
            reference = pack_reference(_guide(colour), cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY))
            others = [self._picture(other, coarseness) for other in self._neighbours[index][:count]]
            sources = _sources(sharp, others)
            for _ in range(sweeps):
                sweep(reference, *sources, limits, planes, costs, camera.matrix[0, 0], search, turn)
                turn += 1
        assert planes is not None
        return _with_planes(view, camera, planes, costs < _HIGHEST_COST)

    def _reduced(self, index: int, coarseness: int) -> tuple[Camera, np.ndarray]:
        """The camera and picture of a view at one level."""
        view = self._views[index]
        camera = _within(view.camera, _PICTURE_PIXELS / self._busy, coarseness)
        finer = view.image if coarseness == 1 else self._picture(index, coarseness // 2)[1]
        return camera, cv2.resize(finer, (camera.width, camera.height), interpolation=cv2.INTER_AREA)

    def _limits(self, view: View, camera: Camera, colour: np.ndarray) -> np.ndarray:
        """(H, W, 2) the least and greatest inverse depth; equal where there is nothing to match."""
        near, far = self._ball.depths(camera)
        skipped = resampled(is_blank(colour), far.shape) | view.still_at(far.shape)
        return np.dstack([1 / far, 1 / np.where(skipped, far, near)]).astype(np.float32)


def _within(camera: Camera, pixels: float, coarseness: int) -> Camera:
    """The camera with so many pixels at most, and then `coarseness` times smaller."""
    shrink = min(1.0, np.sqrt(pixels / (camera.width * camera.height))) / coarseness
    return camera.resized(max(2, round(camera.width * shrink)), max(2, round(camera.height * shrink)))


def _with_planes(view: View, camera: Camera, planes: np.ndarray, known: np.ndarray) -> View:
    """The view with the depth and normals of the (H, W, 3) planes that are `known`."""
    depth, normals = np.zeros(known.shape, np.float32), np.zeros((*known.shape, 3), np.float32)
    (q, a, b), (x, y, _) = planes[known].T, camera.rays()[known].T
    a, b = a * camera.matrix[0, 0], b * camera.matrix[1, 1]
    depth[known], normals[known] = 1 / q, -unit(np.column_stack([a, b, q - a * x - b * y]))
    return replace(view, depth=depth, normals=normals)


def _guide(colour: np.ndarray) -> np.ndarray:
    """The colours that say which pixels of a window belong together. Veins and spots belong to their leaf."""
    smooth = cv2.medianBlur(colour, 5)
    return np.where((is_green(colour) & is_green(smooth))[..., None], smooth, colour)


def _sources(
    camera: Camera, others: Sequence[tuple[Camera, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The packed pictures, sizes and warps that `sweep` takes."""
    sizes = np.array([(other.width, other.height) for other, _ in others], np.int32)
    packed = np.zeros((len(others), *sizes.max(axis=0)[::-1]), np.uint32)
    warps = np.zeros((len(others), 3, 4), np.float32)
    for index, (other, colour) in enumerate(others):
        packed[index, : other.height, : other.width] = pack_source(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY))
        rotation = other.rotation @ camera.rotation.T
        rays = rotation @ np.linalg.inv(_HALF_PIXEL @ camera.matrix)
        shift = other.translation - rotation @ camera.translation
        warps[index] = _HALF_PIXEL @ other.matrix @ np.column_stack([rays, shift])
    return packed, sizes, warps


def _random_planes(limits: np.ndarray) -> np.ndarray:
    planes = np.zeros((*limits.shape[:2], 3), np.float32)
    shares = np.random.default_rng(0).random(limits.shape[:2])
    planes[..., 0] = limits[..., 0] + shares * (limits[..., 1] - limits[..., 0])
    return planes


def _enlarged(planes: np.ndarray, camera: Camera) -> np.ndarray:
    """The planes of a coarser level at each pixel of this camera."""
    height, width = planes.shape[:2]
    y = (np.arange(camera.height)[:, None] + 0.5) * height / camera.height
    x = (np.arange(camera.width) + 0.5) * width / camera.width
    q, a, b = planes[y.astype(int), x.astype(int)].transpose(2, 0, 1)
    q = q + a * (x % 1 - 0.5) + b * (y % 1 - 0.5)
    return np.dstack([q, a * width / camera.width, b * height / camera.height]).astype(np.float32)
