"""Depth images: 16-bit PNG or TIFF, in which a pixel is its distance along the camera's axis."""

from pathlib import Path

import numpy as np
from PIL import Image

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.io.fields import narrowed
from petiole.io.limits import MOST_PIXELS
from petiole.io.reading import Reading

_FORMATS = ("PNG", "TIFF")
_NO_RETURN = (0, 65535)


def read(path: Path, reading: Reading) -> Cloud:
    """A point for each pixel with a depth, in the depth's unit: x to the right, y down, z away."""
    depth = _read_depths(path)
    if reading.intrinsics is None:
        raise FileError("a depth image needs its camera: give --intrinsics FX,FY,CX,CY in pixels")
    focal_x, focal_y, centre_x, centre_y = map(float, reading.intrinsics)
    height, width = depth.shape
    if not (0 <= centre_x <= width and 0 <= centre_y <= height):
        raise FileError(f"the centre in --intrinsics FX,FY,CX,CY lies outside its {width} x {height} pixels")
    rows, columns = np.nonzero(~np.isin(depth, _NO_RETURN))
    z = depth[rows, columns].astype(np.float64)
    xyz = np.column_stack([(columns - centre_x) * z / focal_x, (rows - centre_y) * z / focal_y, z])
    return Cloud(xyz, {"pixel_row": narrowed(rows), "pixel_column": narrowed(columns)})


def is_depth_image(path: Path) -> bool:
    """Whether the header is that of a depth image, and not of a photo or a texture."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            return image.mode.startswith("I;16")
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _read_depths(path: Path) -> np.ndarray:
    too_large = FileError(f"it has more pixels than the limit of {MOST_PIXELS:,}")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if not image.mode.startswith("I;16"):
                raise FileError(
                    "not a depth image, which has one channel of 16 bits; for photos, see `petiole photos`"
                )
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            return np.asarray(image)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError) as error:
        raise FileError(
            f"the image is truncated or damaged, or not PNG or TIFF ({type(error).__name__})"
        ) from error
