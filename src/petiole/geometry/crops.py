"""Overlapping crops that cover a cloud of any size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False)
class Crop:
    """The (M,) points of a crop, and their (M,) weights, which fall from its centre to its rim."""

    index: np.ndarray
    weights: np.ndarray


def nearest_crop(xyz: np.ndarray, centre: np.ndarray, size: int) -> np.ndarray:
    """Indices, ascending, of the `size` points nearest to `centre`."""
    if len(xyz) <= size:
        return np.arange(len(xyz))
    return np.sort(np.argpartition(((xyz - centre) ** 2).sum(axis=1), size)[:size])


def cover(xyz: np.ndarray, size: int, inner: float) -> Iterator[Crop]:
    """Crops of `size` points, such that every point lies in the nearest `inner` share of one of them."""
    if len(xyz) * inner <= size:  # One slightly large crop is cheaper than two, and has no rim.
        yield Crop(np.arange(len(xyz)), np.ones(len(xyz), np.float32))
        return
    tree = KDTree(xyz)
    core = max(1, int(size * inner))
    covered = np.zeros(len(xyz), bool)
    while not covered[first := covered.argmin()]:
        # The first open point lies at the edge of what is left. A crop centred on the open points
        # around it covers more new ones than a crop centred on it.
        around = tree.query(xyz[first], np.arange(1, core + 1))[1]
        distance, index = tree.query(xyz[around[~covered[around]]].mean(axis=0), size)
        if covered[index[:core]].all():
            distance, index = tree.query(xyz[first], size)
        covered[index[:core]] = True
        order = np.argsort(index)
        yield Crop(index[order], (1.01 - (distance[order] / distance[-1]) ** 2).astype(np.float32))
