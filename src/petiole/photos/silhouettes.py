"""The halo of backdrop that stereo puts around thin stalks, which would make leaves of them."""

from collections.abc import Sequence

import cv2
import numpy as np

from petiole.photos.colours import is_blank
from petiole.photos.scene import View

_VIEWS = 12
_REACH = 9, 9  # Pixels. Next to an edge, a window has texture and so is not blank.
_ALIKE = 28  # The greatest difference in any channel from the backdrop beside it.
_ON_BACKDROP = 0.25  # Of the views. A real point falls there in a few, as poses are a pixel off.


def in_halo(views: Sequence[View], xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: the points that fall on a plain backdrop in too many pictures to be real."""
    views = views[:: len(views) // _VIEWS + 1]
    missed = np.zeros(len(xyz))
    for view in views:
        at, rows, columns, _ = view.camera.pixels(xyz)
        missed[at] += _backdrop(view.image)[rows, columns]
    halo = missed > _ON_BACKDROP * len(views)
    return np.asarray(halo & (halo.mean() < 0.5))  # If most of it is, the plant has the backdrop's colour.


def _backdrop(image: np.ndarray) -> np.ndarray:
    """(H, W) bool: blank areas that reach the picture's edge, up to what stands before them."""
    areas = np.asarray(cv2.connectedComponents(is_blank(image).astype(np.uint8))[1], np.int32)
    is_outer = np.zeros(areas.max() + 1, np.uint8)
    is_outer[areas[[0, -1]]] = is_outer[areas[:, [0, -1]]] = 1
    is_outer[0] = 0
    blank = is_outer[areas]
    share = cv2.boxFilter(blank, cv2.CV_32F, _REACH)
    beside = np.nonzero((share > 0.01) & (blank == 0))
    sums = cv2.boxFilter(image * blank[..., None], cv2.CV_32F, _REACH)[beside]
    blank[beside] = np.abs(sums / share[beside][:, None] - image[beside]).max(axis=1) < _ALIKE
    return np.asarray(blank > 0)
