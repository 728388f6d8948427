"""The grid of an upright plot. It is decided once, so that every tile of the plot is looked at alike."""

from dataclasses import dataclass

import numpy as np

from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.engine.views import TREE_SCALES
from petiole.geometry.cleaning import Frame
from petiole.geometry.graphs import subsample
from petiole.geometry.voxels import cells_of, point_spacing, voxelise
from petiole.models.spec import Trees

FINEST = 0.5
"""The finest voxel for trees, in point spacings. Twigs are denser than the foliage that sets the spacing."""

VOXEL_BUDGET = 300_000  # A stand gets as many views as fit in this, which takes a few seconds.
COARSER = 1.25  # Past it, a voxel this much wider saves a third of the work, and costs 0.002 mIoU.
FINER_ON_REQUEST = 8  # A given voxel may be this many times finer than the finest useful one.


@dataclass(frozen=True)
class Stand:
    """Lengths are in the cloud's units.

    Attributes:
        origin: The corner of the grid, in upright coordinates.
        height: That of the taller plants.
        views: How many are averaged.
    """

    origin: tuple[float, float, float]
    voxel: float
    height: float
    views: int

    @classmethod
    def of(cls, sample: np.ndarray, count: int, trees: Trees, voxel: float | None = None) -> "Stand":
        """The stand of `count` upright points of trees without ground, from an even (S, 3) sample of them.

        The voxel is a share of the trees' height, unless the points are too sparse for that or it is given.
        """
        origin = sample.min(axis=0)
        sample = sample - origin
        height = stand_height(sample)
        finest = FINEST * point_spacing(sample) * np.sqrt(len(sample) / count)
        usual = max(height / trees.height_voxels, finest)
        if voxel:
            check_voxel(voxel, finest, max(height / 10, 2 * finest))
        filled = (cells_of(sample, voxel or usual).max() + 1) * count / len(sample)
        views = int(np.clip(VOXEL_BUDGET // filled, 1, len(TREE_SCALES)))
        coarser = max(COARSER * height / trees.height_voxels, finest)
        voxel = voxel or (coarser if filled > VOXEL_BUDGET else usual)
        return cls(tuple(origin.tolist()), float(voxel), height, views)

    def frame(self, up: Up) -> Frame:
        """From the cloud's coordinates to the grid's."""
        return Frame(np.array(self.origin) @ up.frame, up.frame.T, self.voxel)


def check_voxel(voxel: float, finest: float, largest: float) -> None:
    """Refuse a user's voxel that must have been meant in other units."""
    smallest = finest / FINER_ON_REQUEST
    if not smallest <= voxel <= largest:
        raise CloudError(
            f"--voxel {voxel:g} does not suit this cloud: in its own units, "
            f"give a size from {smallest:.3g} to {largest:.3g}"
        )


def stand_height(xyz: np.ndarray) -> float:
    """The height of the taller trees among (N, 3) upright points, with or without a slope under them.

    It is measured in columns half as wide as the answer, over which the ground rises little.
    """
    xyz = xyz[subsample(len(xyz), 100_000)]
    xyz = xyz - xyz.min(axis=0)
    height = float(xyz[:, 2].max())
    for _ in range(3):
        if height == 0:
            break
        columns = voxelise(xyz * [1, 1, 0], height / 2)
        low, high = np.full(len(columns), np.inf), np.zeros(len(columns))
        np.minimum.at(low, columns.inverse, xyz[:, 2])
        np.maximum.at(high, columns.inverse, xyz[:, 2])
        height = float(np.quantile((high - low)[columns.inverse], 0.75))
    return height
