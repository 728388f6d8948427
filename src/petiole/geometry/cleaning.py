"""The distinct points of a scan's subject, in a frame that depends on nothing but their shape."""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.voxels import transformed
from petiole.runtime.threads import in_blocks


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
    return values if len(rows) == len(values) else values.take(rows, axis=0)


def distinct_points(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (D,) rows where a position first occurs, and the (N,) index into them of every row."""
    hashes = np.concatenate(in_blocks(lambda block: _hashes(xyz[block]), len(xyz)))
    # Sorting hashes that end in their rows is many times quicker than sorting points, and finds the suspects.
    row_bits, rows = len(xyz).bit_length(), np.arange(len(xyz))
    packed = hashes & -(1 << row_bits)
    packed |= rows
    packed.sort()
    alike = np.flatnonzero((packed[1:] ^ packed[:-1]).view(np.uint64) < 1 << row_bits)
    suspects = np.zeros(len(xyz), bool)
    suspects[packed[np.append(alike, alike + 1)] & ((1 << row_bits) - 1)] = True
    _, first, inverse = np.unique(hashes[suspects], return_index=True, return_inverse=True)
    if len(first) == len(inverse):
        return rows, rows
    originals, kept = rows[suspects][first], ~suspects
    kept[originals] = True
    places = np.cumsum(kept) - 1
    places[suspects] = places[originals[inverse]]
    return np.flatnonzero(kept), places


def _hashes(xyz: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(xyz), np.uint64)
    for column in xyz.T:
        keys ^= (column + 0.0).view(np.uint64)
        keys ^= keys >> np.uint64(32)  # Coordinates from float32 have nothing in their low bits.
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys.view(np.int64)
