"""The textured background of a fixed camera. Stereo would take it for a thing on the turntable's axis."""

from collections.abc import Sequence

import cv2
import numpy as np

from petiole.photos.colours import commonness

SIZE = 640  # The longest side at which photos are compared.
_WITNESSES = 6
SAMPLE = 2 * _WITNESSES
_AGREEING = 2
_WINDOW = 7, 7
_FAINTEST = 4.0  # The variance of grey below which a window has no texture to compare.
_CHANGE = 0.25  # Of a window's variance. Two windows of unrelated texture differ by twice that variance.
_STILL_MARGIN = 0.02  # Of a picture's margin. With less, the camera has moved or the background is plain.
_RAREST = 0.0005  # Of the margin's still pixels, for a colour of the background.


def is_fixed_camera(photos: Sequence[np.ndarray]) -> bool:
    """Whether a `SAMPLE` of (H, W, 3) photos have a still background."""
    return still_background(photos[0], photos) is not None


def still_background(photo: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray | None:
    """(H, W) bool for an (H, W, 3) photo: the texture that other photos have in the same place, if any.

    A stem on the axis keeps its place too, so only the colours that are still at the margin count.
    """
    alike = [other for other in others if other.shape == photo.shape and other is not photo]
    grey = _grey(photo)
    variance = _variance(grey)
    agreeing = np.zeros(grey.shape, np.uint8)
    for other in alike[:: max(1, len(alike) // _WITNESSES)][:_WITNESSES]:
        agreeing += _variance(grey - _grey(other)) < _CHANGE * variance  # Whatever the exposure.
    still = (agreeing >= _AGREEING) & (variance > _FAINTEST)

    margin, width = np.ones(grey.shape, bool), min(grey.shape) // 8
    margin[width:-width, width:-width] = False
    if still[margin].mean() < _STILL_MARGIN:
        return None
    still[still] = commonness(photo[still], photo[still & margin]) > _RAREST
    return cv2.morphologyEx(still.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0


def _grey(photo: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _variance(values: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.blur(values**2, _WINDOW) - cv2.blur(values, _WINDOW) ** 2)
