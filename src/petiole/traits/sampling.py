"""Choose the few hundred points by which a blade is measured."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import label

from petiole.geometry.axes import principal_axes
from petiole.geometry.graphs import subsample

FEWEST_POINTS = 10  # Fewer do not settle the cubic that a blade is first tried as.
ENOUGH_POINTS = 500  # Evenly spread, they give a broad blade's area to about 1%. Time grows with them.
POINTS_PER_SLENDERNESS = 280  # A slender blade has more margin, and more waves along it.
MOST_POINTS = 900  # It bounds the time for the slenderest.
POOL = 1500  # Points to choose from. Among more, the outermost would be outliers.
SPECK = 0.08  # A loose piece with less than this share of the largest one's points is not part of the blade.
SPECK_CELLS = 60  # To the blade's area. Pieces are loose if no such cells of theirs touch.
_TOUCHING = np.ones((3, 3, 3), bool)


@dataclass(frozen=True)
class Sample:
    """A blade's distinct points in a frame of their own, so that pose and units change nothing.

    Attributes:
        xyz: (3, N) centred, along their principal axes, with a root mean square radius of one.
        centre, axes, scale: (3,), (3, 3) columns, and that radius in the blade's units.
        counts: (N,) how many of the blade's points each one stands for.
    """

    xyz: np.ndarray
    centre: np.ndarray
    axes: np.ndarray
    scale: float
    counts: np.ndarray

    @property
    def left_out(self) -> float:
        """The share of the points that was passed over to spread the rest evenly."""
        return float(1 - len(self.counts) / self.counts.sum())

    def to_local(self, point: np.ndarray) -> np.ndarray:
        """(3, 1) from a (3,) point in the plant's frame."""
        return np.asarray(((point - self.centre) @ self.axes / self.scale)[:, None])

    def to_plant(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 3) points in the plant's frame from (3, N) in this one."""
        return np.asarray((self.axes @ xyz).T * self.scale + self.centre)


def sample_blade(xyz: np.ndarray) -> Sample | None:
    """Up to about `MOST_POINTS` of (N, 3) points, without loose specks; None if they show no surface."""
    if len(xyz) < FEWEST_POINTS:
        return None
    xyz = xyz.take(subsample(len(xyz), POOL), axis=0)
    xyz = xyz.take(_firsts((xyz - xyz[0]) @ (1, np.e, np.pi))[0], axis=0)
    return _framed(np.ascontiguousarray(xyz.T))


def _framed(xyz: np.ndarray) -> Sample | None:
    count = xyz.shape[1]
    centre = xyz.sum(axis=1) / count
    centred = xyz - centre[:, None]
    spreads, axes = principal_axes(centred)
    if count < FEWEST_POINTS or spreads[1] <= 1e-4 * spreads[0]:
        return None
    scale = float(np.sqrt(spreads @ spreads))
    local = axes.T @ centred / scale
    axes = axes * np.where((local * local * local).sum(axis=1) < 0, -1, 1)
    local = axes.T @ centred / scale
    area = 4 * np.pi * spreads[0] * spreads[1] / scale**2  # Of the ellipse with these spreads.
    kept = _without_specks(local, np.sqrt(area / min(SPECK_CELLS, count / 3)))
    if FEWEST_POINTS <= np.count_nonzero(kept) < count:
        return _framed(xyz[:, kept])
    wanted = min(max(POINTS_PER_SLENDERNESS * spreads[0] / spreads[1], ENOUGH_POINTS), MOST_POINTS)
    if count <= wanted:
        return Sample(local, centre, axes, scale, np.ones(count))
    rows, counts = _evenly(local, area, wanted)
    return Sample(local.take(rows, axis=1), centre, axes, scale, counts)


def _without_specks(xyz: np.ndarray, size: float) -> np.ndarray:
    cells = tuple(_cells(xyz, max(size, np.abs(xyz[0]).max() / 30)))
    filled = np.zeros([axis.max() + 1 for axis in cells], bool)
    filled[cells] = True
    piece = label(filled, _TOUCHING)[0][cells]
    counts = np.bincount(piece)
    return np.asarray(counts[piece] >= SPECK * counts.max())


def _evenly(xyz: np.ndarray, area: float, wanted: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of about the wanted number of points, one from each cell of a grid, and the cells' counts."""
    size = np.sqrt(area / wanted)
    order = np.random.default_rng(0).permutation(xyz.shape[1])
    xyz = xyz.take(order, axis=1)
    for _ in range(4):
        x, y, z = _cells(xyz, size)
        chosen, counts = _firsts(x << 40 | y << 20 | z)
        if abs(len(chosen) / wanted - 1) < 0.15:
            break
        size *= (len(chosen) / wanted) ** 0.7
    return order[chosen], counts


def _cells(xyz: np.ndarray, size: float) -> np.ndarray:
    """(3, N) cells from zero up. A flat blade lies in the middle of one layer of them."""
    cells = np.rint(xyz / size).astype(np.int64)
    return np.asarray(cells - cells.min(axis=1, keepdims=True))


def _firsts(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising rows at which each key first occurs, and how often it does."""
    _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
    order = np.argsort(rows)
    return rows[order], counts[order]
