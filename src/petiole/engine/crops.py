"""Overlapping crops that cover a cloud of any size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from petiole.models.spec import ModelSpec

# The voxels that a crop answers for, in training crops. Larger ones are worse in a crowded canopy of herbs.
HERB_CROP, TREE_CROP = 2, 6
# The context around them, in voxels. A crown is solid, so 8 would add a third to its work, for 0.001 mIoU.
HERB_MARGIN, TREE_MARGIN = 8.0, 4.0


@dataclass(frozen=True, eq=False)
class Crop:
    """The (M,) points of a crop, and their (M,) weights, which fall toward its rim."""

    index: np.ndarray
    weights: np.ndarray


class Blend:
    """The weighted mean of what overlapping crops say about `count` voxels, or about the `wanted` ones."""

    def __init__(self, count: int, wanted: np.ndarray | None = None) -> None:
        self._wanted = wanted
        self._weights = np.zeros((count if wanted is None else len(wanted), 1), np.float32)
        self._sums = np.zeros((len(self._weights), 0), np.float32)

    def add(self, crop: Crop, values: np.ndarray) -> None:
        """Add a crop's (M, C) values."""
        rows, weights = crop.index, crop.weights
        if self._wanted is not None:
            rows = np.flatnonzero(np.isin(self._wanted, crop.index))
            local = np.searchsorted(crop.index, self._wanted[rows])
            values, weights = values[local], weights[local]
        if not self._sums.shape[1]:
            self._sums = np.zeros((len(self._weights), values.shape[1]), np.float32)
        self._sums[rows] += values * weights[:, None]
        self._weights[rows] += weights[:, None]

    def means(self) -> np.ndarray:
        """(N, C), with no columns if nothing was added."""
        return self._sums / self._weights


def crops_of(xyz: np.ndarray, spec: ModelSpec) -> list[Crop]:
    """The crops in which a model's network sees (M, 3) voxel centres, given in voxels."""
    size, margin = (TREE_CROP, TREE_MARGIN) if spec.trees else (HERB_CROP, HERB_MARGIN)
    return list(cover(xyz, size * spec.geometry.crop, margin))


def nearest_crop(xyz: np.ndarray, centre: np.ndarray, size: int) -> np.ndarray:
    """Indices, ascending, of the `size` points nearest to `centre`."""
    if len(xyz) <= size:
        return np.arange(len(xyz))
    return np.sort(np.argpartition(((xyz - centre) ** 2).sum(axis=1), size)[:size])


def cover(xyz: np.ndarray, size: int, margin: float) -> Iterator[Crop]:
    """Boxes that share out (N, 3) points equally, `size` at most, each grown by the `margin` as context."""

    def cut(index: np.ndarray, depth: np.ndarray, boxes: int) -> Iterator[Crop]:
        """`depth` is each point's distance inside the nearest cut so far, and is negative beyond it."""
        if boxes == 1:
            yield Crop(index, (0.5 + 0.49 * np.minimum(depth / margin, 1)).astype(np.float32) ** 2)
            return
        columns = xyz.take(index, axis=0).T
        along = max(columns, key=lambda column: column[depth >= 0].var())
        beyond = along - np.quantile(along[depth >= 0], boxes // 2 / boxes)
        for inside, share in ((-beyond, boxes // 2), (beyond, boxes - boxes // 2)):
            seen = inside > -margin
            yield from cut(index[seen], np.minimum(depth, inside)[seen], share)

    boxes = max(1, -(-len(xyz) // size))
    if boxes > 1:
        boxes += boxes % 2  # Cores come in pairs, and one would wait for the odd box.
    return cut(np.arange(len(xyz)), np.full(len(xyz), np.inf), boxes)
