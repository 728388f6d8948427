"""What colours say about a point or pixel."""

import cv2
import numpy as np

_LEVELS = 12  # Of each channel, in a palette.


def is_green(colours: np.ndarray, vivid: bool = False) -> np.ndarray:
    """(...) bool for (..., 3) uint8 RGB: yellow to blue-green. Terracotta and soil are redder than that.

    A white wall in the shade of leaves is green too, but not `vivid`.
    """
    hue, saturation, value = cv2.cvtColor(colours.reshape(1, -1, 3), cv2.COLOR_RGB2HSV)[0].T
    least = 100 if vivid else 50
    green = (hue >= 23) & (hue <= 88) & (saturation >= least) & (saturation * value.astype(int) >= 40 * least)
    return np.asarray(green.reshape(colours.shape[:-1]))


def commonness(colours: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(N,) share of the (M, 3) colours `among` that are like each of (N, 3) `colours`."""
    counts = np.bincount(_shades(among), minlength=_LEVELS**3)
    return np.asarray(counts[_shades(colours)] / max(len(among), 1))


def _shades(colours: np.ndarray) -> np.ndarray:
    return np.asarray((colours.astype(int) * _LEVELS // 256) @ [1, _LEVELS, _LEVELS**2])
