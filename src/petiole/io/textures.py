"""The files that a mesh refers to, and the colours that its images give it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import FileError
from petiole.core.texture import Texture
from petiole.io.limits import MOST_PIXELS, check_size

_LARGEST_SIDE = 4096  # A finer image tells no more of a leaf's colour.
_INSIDE = 0.1  # A corner's colour is taken this far inside its face, as an atlas has gaps between faces.


@dataclass(frozen=True)
class MeshFolder:
    """The only place from which a mesh may read other files. trimesh takes it as a resolver."""

    folder: Path

    def get(self, name: str) -> bytes:
        """A file's content. Exporters write the paths of their own machines, so its bare name counts too."""
        root, given = self.folder.resolve(), PureWindowsPath(name.strip())
        for parts in ([] if given.anchor else [given.parts]) + [[given.name]]:
            path = root.joinpath(*parts).resolve()
            if path.is_relative_to(root) and path.is_file():
                check_size(file_bytes=path.stat().st_size)
                return path.read_bytes()
        raise FileNotFoundError(f"it needs {name}, which is not in its folder")

    __getitem__ = get

    def image(self, name: str) -> np.ndarray | None:
        """An image as `pixels` gives it; None if it is not there, or is no image."""
        try:
            return pixels(Image.open(BytesIO(self.get(name))))
        except (OSError, ValueError, Image.DecompressionBombError):
            return None


def pixels(image: Image.Image) -> np.ndarray:
    """(H, W, 3) uint8, no larger than is of use."""
    if image.width * image.height > MOST_PIXELS:
        raise FileError(f"a texture has more pixels than the limit of {MOST_PIXELS:,}")
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE), Image.Resampling.NEAREST)
    return np.asarray(image.convert("RGB"))


def textured(mesh: Cloud, images: Sequence[np.ndarray], image_of: np.ndarray, uv: np.ndarray) -> Cloud:
    """The mesh with this `Texture`, and with its colours on the vertices too, for the output."""
    assert mesh.faces is not None
    texture, faces = Texture(images, image_of, uv), np.arange(len(mesh.faces))
    colours = np.zeros((len(mesh), 3), np.uint8)
    for corner, weights in enumerate(np.eye(3) * (1 - _INSIDE) + _INSIDE / 3):
        colours[mesh.faces[:, corner]] = texture.at(faces, np.broadcast_to(weights, (len(faces), 3)))
    return replace(mesh.with_fields(dict(zip(COLOURS, colours.T.copy(), strict=True))), texture=texture)
