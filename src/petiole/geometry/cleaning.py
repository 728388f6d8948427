"""The distinct points of a scan's subject, in a frame that depends on nothing but their shape."""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.axes import principal_axes
from petiole.geometry.voxels import transformed
from petiole.runtime.threads import filled, taken

_FRAME_POINTS = 400_000  # More would turn the axes by a fraction of a degree.


@dataclass(frozen=True, eq=False)
class Frame:
    """An origin, axes as (3, 3) columns, and a unit of length."""

    origin: np.ndarray
    axes: np.ndarray
    scale: float

    @classmethod
    def of(cls, xyz: np.ndarray) -> "Frame":
        """A cloud's own frame: its centroid, its principal axes and its root mean square radius."""
        columns = np.array(xyz[:: 1 + len(xyz) // _FRAME_POINTS].T, float, order="C")
        origin = columns.mean(axis=1)
        columns -= origin[:, None]
        spreads, axes = (values[..., ::-1] for values in principal_axes(columns))
        along = axes.T @ columns
        skew = (along * along * along).sum(axis=1)  # It gives each axis a sign.
        return cls(origin, axes * np.where(skew < 0, -1, 1), float(np.linalg.norm(spreads)))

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
    count = len(xyz if rows is None else rows)
    hashes = filled(
        lambda block: _hashes(xyz[block] if rows is None else taken(xyz, rows[block])), count, int
    )
    suspects = _likely_copies(hashes)
    _, first, inverse = np.unique(hashes[suspects], return_index=True, return_inverse=True)
    originals, kept = suspects[first], np.ones(count, bool)
    kept[suspects] = False
    kept[originals] = True
    places = np.cumsum(kept, dtype=np.int32)
    places -= 1
    places[suspects] = places[originals[inverse]]
    return np.flatnonzero(kept), places


def _likely_copies(hashes: np.ndarray) -> np.ndarray:
    """The rising rows of all hashes that are repeated, and of a few others. It spares most an argsort."""
    ordered, low_bits = np.sort(hashes), (1 << len(hashes).bit_length()) - 1
    is_repeated = np.zeros(low_bits + 1, bool)
    is_repeated[ordered[1:][ordered[1:] == ordered[:-1]] & low_bits] = True
    return np.flatnonzero(filled(lambda block: is_repeated[hashes[block] & low_bits], len(hashes), bool))


def _hashes(xyz: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(xyz), np.uint64)
    for column in xyz.T:
        keys ^= (column + 0.0).view(np.uint64)
        keys ^= keys >> np.uint64(32)  # Coordinates from float32 have nothing in their low bits.
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys.view(np.int64)
