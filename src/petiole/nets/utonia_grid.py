"""The voxel grids that Utonia works on: preparation, pooling, neighbours and space-filling curves."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

Curve = Literal["z", "z-trans", "hilbert", "hilbert-trans"]
CELL = 0.01  # The grid that the released weights were trained on.
OFFSETS = tuple(product((-1, 0, 1), repeat=3))


@dataclass(frozen=True, eq=False)
class Prepared:
    """The network's input.

    Attributes:
        cells: (M, 3) int64 voxel indices, from 0.
        inputs: (M, 9) float32 position, colour and normal of one point of each voxel.
        rows: (M,) those points.
        inverse: (N,) each point's voxel.
    """

    cells: np.ndarray
    inputs: np.ndarray
    rows: np.ndarray
    inverse: np.ndarray


def prepare(xyz: np.ndarray, appearance: np.ndarray, voxel: float) -> Prepared:
    """Voxelise (N, 3) points, z up, with their (N, 6) colours in 0..1 and normals.

    A ``voxel`` of ``CELL * radius / scale`` is the authors' ``scale``. Each voxel keeps the point nearest
    to its middle, so that the order of the points does not matter.
    """
    axes = np.ascontiguousarray(xyz.T)
    low, high = axes.min(axis=1), axes.max(axis=1)
    position = (axes - np.array([*(low[:2] + high[:2]) / 2, low[2]])[:, None]) / voxel
    floor = np.floor(position)
    cells = (floor - floor.min(axis=1, keepdims=True)).astype(np.int64).T
    inverse = np.unique(_keys(cells), return_inverse=True)[1]
    order = np.argsort(np.square(position - floor - 0.5).sum(axis=0), kind="stable")
    kept = order[np.unique(inverse[order], return_index=True)[1]]
    inputs = np.hstack([position.T[kept] * CELL, appearance[kept]]).astype(np.float32)
    return Prepared(cells[kept], inputs, kept, inverse)


def pool(cells: np.ndarray, position: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (P, 3) parent cells, their (P, 3) mean positions, and the (M,) parent of each cell."""
    coarse = cells // stride
    _, first, parent, counts = np.unique(
        _keys(coarse), return_index=True, return_inverse=True, return_counts=True
    )
    sums = np.column_stack([np.bincount(parent, axis) for axis in position.T])
    return coarse[first], (sums / counts[:, None]).astype(np.float32), parent


def neighbour_pairs(cells: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each of ``OFFSETS``: the cells that have a neighbour there, and those neighbours."""
    shape = cells.max(axis=0) + 3
    keys = np.ravel_multi_index(tuple(cells.T + 1), shape)
    order = np.argsort(keys)
    ranked = keys[order]
    pairs = []
    for x, y, z in OFFSETS:
        wanted = ranked + (x * shape[1] + y) * shape[2] + z
        found = np.searchsorted(ranked, wanted).clip(max=len(keys) - 1)
        hit = ranked[found] == wanted
        pairs.append((order[hit], order[found[hit]]))
    return pairs


def curve_codes(cells: np.ndarray, curve: Curve) -> np.ndarray:
    """(M,) the place of each of (M, 3) cells along a curve."""
    depth = int(cells.max() + 1).bit_length()
    axes = cells.T[[1, 0, 2] if curve.endswith("-trans") else [0, 1, 2]].astype(np.int64)
    if curve.startswith("hilbert"):
        axes = _hilbert_transpose(axes, depth)
    codes = np.zeros(len(cells), np.int64)
    for bit, axis in product(reversed(range(depth)), axes):
        codes = codes << 1 | axis >> bit & 1
    return codes


def _keys(cells: np.ndarray) -> np.ndarray:
    return np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)


def _hilbert_transpose(axes: np.ndarray, depth: int) -> np.ndarray:
    """Skilling (2004): (3, M) coordinates to three words whose interleaved bits are the Hilbert index."""
    axes = axes.copy()
    for bit, axis in product(range(depth - 1, 0, -1), range(3)):
        lower = (1 << bit) - 1
        is_set = (axes[axis] >> bit & 1).astype(bool)
        exchanged = np.where(is_set, 0, (axes[0] ^ axes[axis]) & lower)
        axes[0] ^= np.where(is_set, lower, exchanged)
        axes[axis] ^= exchanged
    axes = np.bitwise_xor.accumulate(axes)
    flips = np.zeros_like(axes[2])
    for bit in range(depth - 1, 0, -1):
        flips ^= (axes[2] >> bit & 1) * ((1 << bit) - 1)
    return axes ^ flips
