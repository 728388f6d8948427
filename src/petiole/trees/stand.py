"""What is decided once for a whole tree or plot, so that every part of it is looked at alike."""

from dataclasses import dataclass

import numpy as np

from petiole.core.errors import CloudError
from petiole.geometry.graphs import subsample
from petiole.geometry.voxels import point_spacing, voxelise
from petiole.models.spec import ModelSpec

FINEST = 0.5
"""The finest voxel, in point spacings. Twigs are denser than the foliage that sets the spacing."""

MOST_VIEWS = 6
_VOXEL_BUDGET = 300_000


@dataclass(frozen=True)
class Stand:
    """The corner of the grid and its voxel, in the cloud's units, and the number of views to average."""

    origin: tuple[float, float, float]
    voxel: float
    views: int

    @classmethod
    def of(cls, sample: np.ndarray, count: int, spec: ModelSpec, voxel: float | None = None) -> "Stand":
        """The stand of `count` upright points without ground, from an even (S, 3) sample of them.

        The voxel is a share of the trees' height, unless the points are too sparse for that or it is given.
        """
        assert spec.trees is not None
        origin = sample.min(axis=0)
        sample = sample - origin
        height, finest = stand_height(sample), FINEST * point_spacing(sample) * np.sqrt(len(sample) / count)
        largest = max(height / 10, 2 * finest)
        if voxel is None:
            voxel = max(height / spec.trees.height_voxels, finest)
        elif not finest / 8 <= voxel <= largest:
            raise CloudError(
                f"--voxel {voxel:g} does not suit this cloud: in its own units, "
                f"give a size from {finest / 8:.3g} to {largest:.3g}"
            )
        voxels = len(voxelise(sample, voxel)) * count / len(sample)
        views = int(np.clip(_VOXEL_BUDGET // voxels, 1, MOST_VIEWS))
        return cls(tuple(origin.tolist()), float(voxel), views)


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
