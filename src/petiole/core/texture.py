"""The images that colour a mesh's faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Texture:
    """Colours all over F faces.

    Attributes:
        images: Each (H, W, 3) uint8. A part of one plain colour has an image of one pixel.
        image_of: (F,) the index of each face's image.
        uv: (F, 3, 2) the corners' places in it, from its lower left corner. Images repeat beyond 0 and 1.
    """

    images: Sequence[np.ndarray]
    image_of: np.ndarray
    uv: np.ndarray

    def at(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(S, 3) uint8 colours in these (S,) faces, at (S, 3) barycentric coordinates."""
        u, v = np.nan_to_num(np.einsum("sc,sck->ks", weights, self.uv[faces]) % 1)
        colours = np.zeros((len(faces), 3), np.uint8)
        image_of = self.image_of[faces]
        order = np.argsort(image_of, kind="stable")
        starts = np.searchsorted(image_of[order], np.arange(1, len(self.images)))
        for image, own in zip(self.images, np.split(order, starts), strict=True):
            height, width, _ = image.shape
            rows = np.minimum((1 - v[own]) * height, height - 1).astype(int)
            columns = np.minimum(u[own] * width, width - 1).astype(int)
            colours[own] = image[rows, columns]
        return colours
