"""Where a plant meets a plain backdrop. There stereo leaves a halo, and thin stalks take its colour."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from petiole.photos.colours import is_blank
from petiole.photos.scene import View

_VIEWS = 12
_REACH = 9, 9  # Pixels. Next to an edge, a window has texture and so is not blank.
_BLUR = 2  # Pixels to each side of an edge that are mixed with the backdrop.
_ALIKE = 28  # The greatest difference in any channel from the backdrop beside it.
_MIXED = 0.75  # Of the contrast close by. A pixel with less is partly backdrop, and with under half, mostly.
_ON_BACKDROP = 0.25  # Of the views. A real point falls there in a few, as poses are a pixel off.


def in_halo(views: Sequence[View], xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: the points that fall on a plain backdrop in too many pictures to be real."""
    views = views[:: len(views) // _VIEWS + 1]
    missed = np.zeros(len(xyz))
    for view in views:
        at, rows, columns, _ = view.camera.pixels(xyz)
        blank, beside, contrast = _edges(view.image)
        most = _greatest_nearby(contrast)[beside]
        blank[beside] = contrast[beside] < np.maximum(_ALIKE, most / 2)
        missed[at] += blank[rows, columns]
    halo = missed > _ON_BACKDROP * len(views)
    return np.asarray(halo & (halo.mean() < 0.5))  # If most of it is, the plant has the backdrop's colour.


def unmixed(image: np.ndarray) -> np.ndarray:
    """An (H, W, 3) picture in which a pixel that is partly backdrop has the purest colour close by."""
    _, beside, contrast = _edges(image)
    most = _greatest_nearby(contrast)
    rows, columns = np.nonzero(beside & (most > _ALIKE) & (contrast < _MIXED * most))
    down, right = np.array(list(product(range(-_BLUR, _BLUR + 1), repeat=2))).T[..., None]
    near = (rows + down).clip(0, image.shape[0] - 1), (columns + right).clip(0, image.shape[1] - 1)
    purest, pure = (contrast[near].argmax(axis=0), np.arange(len(rows))), image.copy()
    pure[rows, columns] = image[near[0][purest], near[1][purest]]
    return pure


def _edges(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(H, W) the blank areas that reach the picture's edge, the pixels beside them, and their contrast."""
    areas = np.asarray(cv2.connectedComponents(is_blank(image).astype(np.uint8))[1], np.int32)
    is_outer = np.zeros(areas.max() + 1, np.uint8)
    is_outer[areas[[0, -1]]] = is_outer[areas[:, [0, -1]]] = 1
    is_outer[0] = 0
    blank = is_outer[areas]
    share = cv2.boxFilter(blank, cv2.CV_32F, _REACH)
    beside = (share > 0.01) & (blank == 0)
    sums = cv2.boxFilter(cv2.copyTo(image, blank), cv2.CV_32F, _REACH)[beside]
    contrast = np.zeros(blank.shape, np.uint8)
    contrast[beside] = np.abs(sums / share[beside][:, None] - image[beside]).max(axis=1)
    return blank > 0, beside, contrast


def _greatest_nearby(values: np.ndarray) -> np.ndarray:
    return cv2.dilate(values, np.ones((2 * _BLUR + 1, 2 * _BLUR + 1), np.uint8))
