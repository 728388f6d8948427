"""The distinct points of a scan's subject, in a frame that depends on nothing but their shape."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from petiole.geometry.voxels import transformed
from petiole.runtime.threads import filled, in_blocks, taken


@dataclass(frozen=True, eq=False)
class Frame:
    """An origin, axes as (3, 3) columns, and a unit of length."""

    origin: np.ndarray
    axes: np.ndarray
    scale: float

    @classmethod
    def of(cls, xyz: np.ndarray) -> "Frame":
        """A cloud's own frame: its centroid, its principal axes and its root mean square radius."""
        origin = np.array([column.mean() for column in xyz.T])

        def centred(block: slice) -> np.ndarray:
            return np.subtract(xyz[block].T, origin[:, None], order="C")

        def scatter(block: slice) -> np.ndarray:
            offsets = centred(block)
            return np.asarray(offsets @ offsets.T)

        def third_moments(block: slice) -> np.ndarray:
            along = axes.T @ centred(block)
            return np.asarray((along * along * along).sum(axis=1))

        variances, axes = np.linalg.eigh(np.sum(in_blocks(scatter, len(xyz)), axis=0) / len(xyz))
        skew = np.sum(in_blocks(third_moments, len(xyz)), axis=0)  # It gives each axis a sign.
        return cls(origin, axes * np.where(skew < 0, -1, 1), float(np.sqrt(variances.sum())))

    def apply(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) coordinates that are the same for any units, position and orientation of the cloud."""
        return transformed(xyz, self.origin, self.axes / self.scale)


def selected(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values in these rising rows. If that is all of them, they are not copied."""
    return values if len(rows) == len(values) else taken(values, rows)


def distinct_points(xyz: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The (D,) points that are the first at their position, and the (N,) index into them of every point.

    Args:
        rows: If given, the N points are those in these rows, and are numbered from 0.
    """

    def hashes(which: np.ndarray | slice) -> np.ndarray:
        return _hashes(xyz[which] if rows is None else taken(xyz, rows[which]))

    count = len(xyz if rows is None else rows)
    suspects = _likely_copies(hashes, count)
    _, first, inverse = np.unique(hashes(suspects), return_index=True, return_inverse=True)
    originals, kept = suspects[first], np.ones(count, bool)
    kept[suspects] = False
    kept[originals] = True
    places = np.cumsum(kept, dtype=np.int32)
    places -= 1
    places[suspects] = places[originals[inverse]]
    return np.flatnonzero(kept), places


def _likely_copies(hashes: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
    """The rising rows of all hashes that are repeated, and of a few others.

    Sorting hashes that end in their rows is many times quicker than sorting points.
    """
    row_bits = (1 << count.bit_length()) - 1

    def packed_hashes(block: slice) -> np.ndarray:
        return np.asarray(hashes(block) & ~row_bits | np.arange(block.start, block.stop))

    def mark(block: slice) -> None:
        run = packed[block.start : block.stop + 1]
        alike = np.flatnonzero((run[1:] ^ run[:-1]) & ~row_bits == 0)
        is_suspect[run[np.append(alike, alike + 1)] & row_bits] = True

    packed, is_suspect = filled(packed_hashes, count, np.int64), np.zeros(count, bool)
    packed.sort()
    in_blocks(mark, count)
    return np.flatnonzero(is_suspect)


def _hashes(xyz: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(xyz), np.uint64)
    for column in xyz.T:
        keys ^= (column + 0.0).view(np.uint64)
        keys ^= keys >> np.uint64(32)  # Coordinates from float32 have nothing in their low bits.
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys.view(np.int64)
