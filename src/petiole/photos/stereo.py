"""Stage 2 on a CPU: a view's depth and normals from its neighbours, coarse to fine."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from petiole.geometry.graphs import unit
from petiole.photos.colours import is_blank, is_green
from petiole.photos.framing import Ball
from petiole.photos.patchmatch import WORST, pack, sweep
from petiole.photos.scene import Camera, View

_BUSY_PIXELS = 280_000  # Of a depth map, not counting blank ones.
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


def with_depth(view: View, neighbours: Sequence[View], ball: Ball, pixels: int) -> View:
    """The view with depth and normals wherever it matches its neighbours, which come best first."""
    planes, turn = None, 0
    for coarseness, count, sweeps, search in _LEVELS:
        camera, colour = _reduced(view, pixels, coarseness)
        grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        guide = _guide(colour)
        near, far = ball.depths(camera)
        limits = np.dstack(
            [1 / far, 1 / np.where(is_blank(colour) | view.still_at(grey.shape), far, near)]
        ).astype(np.float32)
        planes = _random_planes(limits) if planes is None else _enlarged(planes, camera)
        costs = np.full(grey.shape, WORST, np.float32)
        sources = _sources(camera, [_reduced(other, pixels, coarseness) for other in neighbours[:count]])
        for _ in range(sweeps):
            sweep(guide, grey, *sources, limits, planes, costs, camera.matrix[0, 0], search, turn)
            turn += 1
    assert planes is not None
    known = costs < _HIGHEST_COST
    depth, normals = np.zeros(known.shape, np.float32), np.zeros((*known.shape, 3), np.float32)
    (q, a, b), (x, y, _) = planes[known].T, camera.rays()[known].T
    a, b = a * camera.matrix[0, 0], b * camera.matrix[1, 1]
    depth[known], normals[known] = 1 / q, -unit(np.column_stack([a, b, q - a * x - b * y]))
    return replace(view, depth=depth, normals=normals)


def affordable_pixels(views: Sequence[View]) -> int:
    """How many pixels a depth map may have. Blank ones cost nothing, so a plain background buys detail."""
    pictures = [_reduced(view, _BUSY_PIXELS)[1] for view in views[:: len(views) // 8 + 1]]
    return int(_BUSY_PIXELS / max(np.mean([1 - is_blank(colour).mean() for colour in pictures]), 0.25))


def _reduced(view: View, pixels: int, coarseness: int = 1) -> tuple[Camera, np.ndarray]:
    """The camera and picture of a view with so many pixels at most, and then `coarseness` times smaller."""
    camera = view.camera
    shrink = min(1.0, np.sqrt(pixels / (camera.width * camera.height))) / coarseness
    size = max(2, round(camera.width * shrink)), max(2, round(camera.height * shrink))
    return camera.resized(*size), cv2.resize(view.image, size, interpolation=cv2.INTER_AREA)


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
        packed[index, : other.height, : other.width] = pack(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY))
        rotation = other.rotation @ camera.rotation.T
        rays = rotation @ np.linalg.inv(_HALF_PIXEL @ camera.matrix)
        shift = other.translation - rotation @ camera.translation
        warps[index] = _HALF_PIXEL @ other.matrix @ np.column_stack([rays, shift])
    return packed, sizes, warps


def _random_planes(limits: np.ndarray) -> np.ndarray:
    planes = np.zeros((*limits.shape[:2], 3), np.float32)
    planes[..., 0] = limits[..., 0] + np.ptp(limits, axis=-1) * np.random.default_rng(0).random(
        limits.shape[:2]
    )
    return planes


def _enlarged(planes: np.ndarray, camera: Camera) -> np.ndarray:
    """The planes of a coarser level at each pixel of this camera."""
    height, width = planes.shape[:2]
    y = (np.arange(camera.height)[:, None] + 0.5) * height / camera.height
    x = (np.arange(camera.width) + 0.5) * width / camera.width
    q, a, b = planes[y.astype(int), x.astype(int)].transpose(2, 0, 1)
    q = q + a * (x % 1 - 0.5) + b * (y % 1 - 0.5)
    return np.dstack([q, a * width / camera.width, b * height / camera.height]).astype(np.float32)
