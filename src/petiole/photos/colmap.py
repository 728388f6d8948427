"""pycolmap, made safe to import and quiet, and its sparse models as plain arrays."""

import zlib  # noqa: F401  If pycolmap is loaded first, the next use of zlib aborts the process.
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import pycolmap

from petiole.core.errors import FileError
from petiole.photos.images import natural_order
from petiole.photos.scene import Camera
from petiole.runtime.store import Arrays

__all__ = ["Poses", "pycolmap"]

pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
_MOST_PARAMETERS = 16


@dataclass(frozen=True, eq=False)
class Poses:
    """V registered photos in the order of their names, and P sparse points.

    Attributes:
        models: (V,) COLMAP's names of the lens models, whose (V, 16) `parameters` are padded with NaN.
        sizes: (V, 2) width and height of the pictures that the parameters describe.
        matrices: (V, 3, 4) from the world to each camera.
    """

    names: np.ndarray
    models: np.ndarray
    parameters: np.ndarray
    sizes: np.ndarray
    matrices: np.ndarray
    points: np.ndarray

    @classmethod
    def of(cls, model: pycolmap.Reconstruction) -> "Poses":
        images = sorted(map(model.image, model.reg_image_ids()), key=lambda image: natural_order(image.name))
        ids = sorted(model.point3D_ids())
        parameters = np.full((len(images), _MOST_PARAMETERS), np.nan)
        lenses = [model.camera(image.camera_id) for image in images]
        for row, lens in enumerate(lenses):
            if not lens.is_perspective():
                raise FileError(
                    f"the COLMAP model has a 360-degree camera ({lens.model.name}), which cannot be used; "
                    "export ordinary perspective pictures of the plant, and name the folder of those"
                )
            parameters[row, : len(lens.params)] = lens.params
        return cls(
            np.array([image.name for image in images]),
            np.array([lens.model.name for lens in lenses]),
            parameters,
            np.array([(lens.width, lens.height) for lens in lenses]),
            np.array([image.cam_from_world().matrix() for image in images]),
            np.array([model.point3D(number).xyz for number in ids]).reshape(-1, 3),
        )

    def __len__(self) -> int:
        return len(self.names)

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def only(self, rows: Sequence[int]) -> "Poses":
        """These photos alone, with all the points."""
        kept = {name: values[list(rows)] for name, values in self.arrays().items() if name != "points"}
        return Poses(points=self.points, **kept)

    def lens(self, index: int) -> pycolmap.Camera:
        """A photo's intrinsics, with its distortion."""
        (width, height), parameters = self.sizes[index], self.parameters[index]
        known = parameters[~np.isnan(parameters)]
        return pycolmap.Camera(model=str(self.models[index]), width=width, height=height, params=known)

    def cameras(self) -> list[Camera]:
        """The photos' cameras, without their distortion."""
        return [
            Camera(int(width), int(height), self.lens(index).calibration_matrix(), pose[:, :3], pose[:, 3])
            for index, ((width, height), pose) in enumerate(zip(self.sizes, self.matrices, strict=True))
        ]
