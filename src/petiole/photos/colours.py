"""What colours say about a point or pixel."""

from collections.abc import Iterable

import cv2
import numpy as np

from petiole.photos.images import shrunk

_LEVELS = 12  # Of each channel, in a palette.
_GLANCE = 640  # The longest side at which a picture's blank share is judged.
_LEAST_BUSY = 0.08  # Emptier pictures buy no more detail, which would fill the memory.
_BLACK, _WEAVE = 70, 12.0  # The greatest brightness of a lit black cloth, and its variance of grey.


def is_green(colours: np.ndarray, vivid: bool = False) -> np.ndarray:
    """(...) bool for (..., 3) uint8 RGB: yellow to blue-green. Terracotta and soil are redder than that.

    A white wall in the shade of leaves is green too, but not `vivid`.
    """
    hue, saturation, value = cv2.cvtColor(colours.reshape(1, -1, 3), cv2.COLOR_RGB2HSV)[0].T
    least = 100 if vivid else 50
    green = (hue >= 23) & (hue <= 88) & (saturation >= least) & (saturation * value.astype(int) >= 40 * least)
    return np.asarray(green.reshape(colours.shape[:-1]))


def is_blank(colour: np.ndarray) -> np.ndarray:
    """(H, W) bool: without texture or colour, like a wall, which would take the depth of a leaf's edge.

    A black cloth counts too, though it has noise and a faint weave.
    """
    values = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)
    variance = cv2.blur(values**2, (5, 5)) - cv2.blur(values, (5, 5)) ** 2
    _, saturation, brightness = cv2.split(cv2.cvtColor(colour, cv2.COLOR_RGB2HSV))
    plain = (saturation < 45) & (cv2.erode(variance, np.ones((3, 3))) < 1.5)
    # Soil has coarser grains than a cloth, and a leaf in deep shade is still green.
    black = (brightness < _BLACK) & (colour[..., 1].astype(np.int16) - colour[..., 2] < 5)
    return np.asarray(plain | (black & (cv2.erode(variance, np.ones((7, 7))) < _WEAVE)))


def busy_share(pictures: Iterable[np.ndarray]) -> float:
    """The share of (H, W, 3) pictures that is not blank. Blank pixels cost nothing, and buy detail."""
    small = (cv2.resize(p, shrunk(p.shape[1::-1], _GLANCE), interpolation=cv2.INTER_AREA) for p in pictures)
    return max(float(np.mean([1 - is_blank(picture).mean() for picture in small])), _LEAST_BUSY)


def commonness(colours: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(N,) share of the (M, 3) colours `among` that are like each of (N, 3) `colours`."""
    counts = np.bincount(_shades(among), minlength=_LEVELS**3)
    return np.asarray(counts[_shades(colours)] / max(len(among), 1))


def _shades(colours: np.ndarray) -> np.ndarray:
    return np.asarray((colours.astype(int) * _LEVELS // 256) @ [1, _LEVELS, _LEVELS**2])
