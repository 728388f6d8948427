"""Cutting a stand into the blocks that the network sees, in a way that depends only on what is near each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from petiole.geometry.graphs import groups
from petiole.geometry.voxels import voxelise

BLOCK = 512
"""The width of the largest block, in voxels. Blocks are columns on a grid of this width, or parts of one."""

MARGIN = 16
"""How far beyond its sides a block sees, in voxels."""

_MOST_VOXELS = 100_000


@dataclass(frozen=True, eq=False)
class Block:
    """The (M,) rows that the network sees together, and the (M,) mask of those that take its answer."""

    rows: np.ndarray
    inner: np.ndarray


def blocks(xyz: np.ndarray, core: np.ndarray | None = None) -> Iterator[Block]:
    """Blocks of (N, 3) points given in voxels. Each point, or each under the `core` mask, is inner to one."""
    cells = voxelise(xyz, 1.0)
    shares = 1 / cells.counts[cells.inverse]
    columns = voxelise(xyz * [1, 1, 0], BLOCK)
    places = np.floor(columns.centres[:, :2] / BLOCK)
    members = list(groups(columns.inverse + 1).values())
    for place, own in zip(places, members, strict=True):
        if core is None or core[own].any():
            near = np.flatnonzero(np.abs(places - place).max(axis=1) <= 1)
            rows = np.sort(np.concatenate([members[column] for column in near]))
            low = np.append(place * BLOCK, np.floor(xyz[own, 2].min()))
            high = np.append((place + 1) * BLOCK, np.floor(xyz[own, 2].max()) + 1)
            for block in _halved(xyz, shares, rows, low, high):
                if core is None or core[block.rows[block.inner]].any():
                    yield block


def _halved(
    xyz: np.ndarray, shares: np.ndarray, rows: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Iterator[Block]:
    """The box from `low` to `high`, halved until it is small enough. `shares` are the points' of a voxel."""
    rows = rows[_within(xyz.take(rows, axis=0), low - MARGIN, high + MARGIN)]
    inner = _within(xyz.take(rows, axis=0), low, high)
    if round(shares[rows[inner]].sum()) <= _MOST_VOXELS:
        if inner.any():
            yield Block(rows, inner)
        return
    longest = np.arange(3) == (high - low).argmax()
    middle = (low + high) // 2
    yield from _halved(xyz, shares, rows, low, np.where(longest, middle, high))
    yield from _halved(xyz, shares, rows, np.where(longest, middle, low), high)


def _within(xyz: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.asarray(np.all([(x >= a) & (x < b) for x, a, b in zip(xyz.T, low, high, strict=True)], axis=0))
