"""A Helios leaf, which is a few textured triangles, as a smooth sheet and an outline."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt, map_coordinates

from petiole.simulation.blades import ACROSS, ALONG

_PIXELS = 128  # Of an outline, which is far finer than any scan of it.
_STALK_WIDTH = 0.1  # Rows of a texture that are less filled than this show its stalk.


def read_leaf(context: Any, leaf: int, outline: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The sheet and the outline of a leaf object. ``outline`` names another species' texture."""
    primitives = context.getObjectPrimitiveUUIDs(leaf)
    corners = context.getPrimitiveVertices(primitives)[0].reshape(-1, 3).astype(float)
    if texture := context.getPrimitiveTextureFile(primitives[0]):
        flat = context.getPrimitiveTextureUV(primitives)[0].reshape(-1, 2).astype(float)
        inside = _texture_outline(Path(texture).with_name(f"{outline}Leaf.png") if outline else Path(texture))
    else:
        pose = context.getObjectTransformationMatrix(leaf)
        flat = np.linalg.solve(pose[:3, :3], (corners - pose[:3, 3]).T).T[:, :2]
        flat = (flat - flat.min(axis=0)) / np.ptp(flat, axis=0)
        inside = _mesh_outline(flat.reshape(-1, 3, 2))
    return _fit_sheet(flat, corners, (4, 2) if texture else (2, 2)), inside


def _fit_sheet(flat: np.ndarray, corners: np.ndarray, degrees: tuple[int, int]) -> np.ndarray:
    """A polynomial sheet through (V, 3) corners that lie at (V, 2) places in the unit square."""
    stations = [len(np.unique(column.round(3))) for column in flat.T]
    fitted = [min(degree, count - 1) for degree, count in zip(degrees, stations, strict=True)]
    terms = polyvander2d(flat[:, 0] - 0.5, flat[:, 1] - 0.5, fitted)
    return polyvander2d(ALONG - 0.5, ACROSS, fitted) @ np.linalg.lstsq(terms, corners, rcond=1e-5)[0]


@cache
def _texture_outline(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        alpha = image.convert("RGBA").getchannel("A").resize((_PIXELS, _PIXELS))
    return _outline(np.asarray(alpha)[::-1].T > 127)


def _mesh_outline(triangles: np.ndarray) -> np.ndarray:
    image = Image.new("1", (_PIXELS, _PIXELS))
    for triangle in triangles * (_PIXELS - 1):
        ImageDraw.Draw(image).polygon(triangle.ravel().tolist(), fill=1)
    return _outline(np.asarray(image).T)


def _outline(opaque: np.ndarray) -> np.ndarray:
    """The signed distance to the edge of an (along, across) mask, less any stalk that is drawn in it."""
    begins = np.argmax(opaque.mean(axis=1) > _STALK_WIDTH)
    opaque = np.pad(opaque & (np.arange(_PIXELS) >= begins)[:, None], 1)
    distance = distance_transform_edt(opaque) - distance_transform_edt(~opaque)
    return map_coordinates(distance, np.array([ALONG, ACROSS + 0.5]) * (_PIXELS - 1) + 1, order=1) / _PIXELS
