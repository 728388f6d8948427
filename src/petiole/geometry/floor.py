"""The floor of a cloud: its lowest solid point in each column of a grid, gathered chunk by chunk."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from petiole.geometry.voxels import cells_of, group_sums, transformed
from petiole.runtime.threads import in_blocks

LAYERS_PER_CELL = 4  # 5 cm under trees of 20 m, which parts soil from herbs.
KEPT_LAYERS = 12  # Of each column: enough to pass the false echoes under the ground.
SOLID = 0.04  # A layer with a smaller share of the points of its column's fullest one is noise.
_BITS = 21  # Of a key for each axis, so that three fit in an int64.
_AT_ONCE = 1 << 17  # Points. Fewer would leave more layers to be merged.


@dataclass(frozen=True, eq=False)
class _Layers:
    """Thin slices of columns, by column and then upwards: (L,) keys, and (L, 4) sums of x, y, z and 1."""

    keys: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(cls, xyz: np.ndarray) -> "_Layers":
        """The lowest layers of (N, 3) points."""
        cubes = transformed(xyz, np.zeros(3), np.diag([1, 1, LAYERS_PER_CELL]))
        layer = cells_of(cubes, 1.0)
        counts = np.bincount(layer)
        member = np.empty(len(counts), int)
        member[layer] = np.arange(len(layer))
        return cls.lowest(cube_keys(cubes[member]), np.column_stack([group_sums(layer, xyz), counts]))

    @classmethod
    def lowest(cls, keys: np.ndarray, sums: np.ndarray) -> "_Layers":
        """Add up the rows that share a key, and keep the lowest layers of each column."""
        keys, layer = np.unique(keys, return_inverse=True)
        columns = keys >> _BITS
        kept = np.arange(len(keys)) - np.searchsorted(columns, columns) < KEPT_LAYERS
        return cls(keys[kept], group_sums(layer, sums)[kept])

    @classmethod
    def merged(cls, parts: list["_Layers"]) -> "_Layers":
        return cls.lowest(np.concatenate([p.keys for p in parts]), np.concatenate([p.sums for p in parts]))


def column_keys(xy: np.ndarray) -> np.ndarray:
    """(N,) integers that name the unit square of each of the (N, 2 or more) points."""
    return _index(xy[:, 0]) << _BITS | _index(xy[:, 1])


def cube_keys(xyz: np.ndarray) -> np.ndarray:
    """(N,) integers that name the unit cube of each of the (N, 3) points, by column and then upwards."""
    return column_keys(xyz) << _BITS | _index(xyz[:, 2])


def find_floor(chunks: Iterable[np.ndarray]) -> np.ndarray:
    """(C, 3) a point for each occupied unit column, in the order of their keys. Chunks are (N, 3)."""
    parts: list[_Layers] = []
    for xyz in filter(len, chunks):
        parts += in_blocks(lambda block: _Layers.of(xyz[block]), len(xyz), _AT_ONCE)  # noqa: B023
        if sum(len(part.keys) for part in parts[1:]) > len(parts[0].keys) / 2:
            parts = [_Layers.merged(parts)]
    if not parts:
        return np.zeros((0, 3))
    layers = _Layers.merged(parts)
    counts = layers.sums[:, 3]
    _, starts, column = np.unique(layers.keys >> _BITS, return_index=True, return_inverse=True)
    solid = np.flatnonzero(counts >= SOLID * np.maximum.reduceat(counts, starts)[column])
    lowest = solid[np.unique(column[solid], return_index=True)[1]]
    return np.asarray(layers.sums[lowest, :3] / counts[lowest, None])


def _index(values: np.ndarray) -> np.ndarray:
    half = 1 << (_BITS - 1)
    return np.asarray(np.floor(np.clip(values, -half, half - 1)).astype(np.int64) + half)
