"""The input of PlantCloudFit: lines of ``x y z label``, with 0 soil, 1 stem, and 2 and up for leaflets."""

from pathlib import Path

import numpy as np
import polars as pl

from petiole.core.classes import Role
from petiole.core.result import Segmentation
from petiole.io.atomic import atomic_path


def write_plantcloudfit(segmentation: Segmentation, path: Path) -> None:
    """Write the points that the format has a label for. Fruit and unclassified points are left out."""
    labels = np.select(
        [segmentation.instances > 0, segmentation.has_role(Role.STEM), segmentation.has_role(Role.GROUND)],
        [segmentation.instances + 1, 1, 0],
        default=-1,
    )
    x, y, z = segmentation.cloud.xyz.T
    points = pl.DataFrame({"x": x, "y": y, "z": z, "label": labels}).filter(labels >= 0)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        points.write_csv(file, separator=" ", include_header=False)
