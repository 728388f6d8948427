"""Finding and reading photos."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from pillow_heif import register_heif_opener

from petiole.core.errors import FileError

register_heif_opener()

SUFFIXES = (".jpg", ".jpeg", ".png", ".heic", ".heif")
_FORMATS = ("JPEG", "PNG", "HEIF")
_QUARTER_TURNS = {3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}  # Anticlockwise, by EXIF orientation.
_FILM_DIAGONAL = math.hypot(36, 24)


@dataclass(frozen=True)
class Header:
    """What a photo says of itself.

    Attributes:
        stored_size: Width and height before any rotation.
        turns: The anticlockwise quarter turns that make it upright.
        lens: Equal for photos that were taken with the same camera and zoom.
        focal: The focal length in diagonals of the picture, if it is stated.
    """

    stored_size: tuple[int, int]
    turns: int
    lens: tuple[str, ...]
    focal: float | None

    @property
    def size(self) -> tuple[int, int]:
        """Width and height when upright."""
        return self.stored_size[::-1] if self.turns % 2 else self.stored_size


def find_photos(folder: Path) -> list[str]:
    """The names of the photos in a folder, with 2 before 10. Hidden files are not photos."""
    found = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.is_dir())
    return sorted((path.name for path in found if not path.name.startswith(".")), key=natural_order)


def natural_order(name: str) -> list[str]:
    """A key that sorts the numbers within names by their value."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name]


def read_header(path: Path) -> Header:
    with _opened(path) as image:
        exif, tag = image.getexif(), ExifTags.Base
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        lens = (tag.Make, tag.Model, tag.FocalLength, tag.FocalLengthIn35mmFilm, tag.DigitalZoomRatio)
        focal = tags.get(tag.FocalLengthIn35mmFilm)
        return Header(
            image.size,
            _QUARTER_TURNS.get(tags.get(tag.Orientation, 1), 0),
            tuple(str(tags.get(name)) for name in lens),
            focal / _FILM_DIAGONAL if isinstance(focal, int) and focal > 0 else None,
        )


def read_photo(path: Path, longest: float, upright: bool = True) -> np.ndarray:
    """(H, W, 3) uint8 RGB with no side over `longest`: as EXIF says it is to be shown, or else as stored."""
    with _opened(path) as stored:
        width, height = shrunk(stored.size, longest)
        stored.draft("RGB", (width, height))
        image: Image.Image = stored
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it.
            image = image.point(lambda value: value / 257)
        if image.has_transparency_data:  # What a cut-out hides must stay hidden.
            image = image.convert("RGBA").convert("RGBa")
            image = Image.merge("RGB", image.split()[:3])
        image = image.convert("RGB").resize((width, height), Image.Resampling.HAMMING)
        image.info["exif"] = _orientation_only(stored)
        return np.asarray(ImageOps.exif_transpose(image) if upright else image)


def shrunk(size: tuple[int, int], longest: float) -> tuple[int, int]:
    """The width and height of a picture of this size once no side is over `longest`."""
    shrink = min(1.0, longest / max(size))
    return max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))


def _orientation_only(image: Image.Image) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return exif.tobytes()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise FileError(f"the photo {path.name} has too many pixels; save it at a smaller size") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or not a JPEG, PNG or HEIC file"
        raise FileError(
            f"cannot read the photo {path.name}: {cause}; copy it again, or move it out of the folder"
        ) from error
