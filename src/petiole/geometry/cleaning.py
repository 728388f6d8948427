"""The distinct points of a scan's subject, in a frame that depends on nothing but their shape."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import components
from petiole.geometry.voxels import group_sums, transformed, voxelise
from petiole.runtime.threads import in_blocks


@dataclass(frozen=True, eq=False)
class Frame:
    """A cloud's own frame: its centroid, principal axes as (3, 3) columns, and root mean square radius."""

    origin: np.ndarray
    axes: np.ndarray
    scale: float

    @classmethod
    def of(cls, xyz: np.ndarray) -> "Frame":
        origin = np.array([column.mean() for column in xyz.T])

        def centred(block: slice) -> np.ndarray:
            return np.subtract(xyz[block].T, origin[:, None], order="C")

        scatter = in_blocks(lambda block: np.einsum("in,jn->ij", *2 * [centred(block)]), len(xyz))
        variances, axes = np.linalg.eigh(np.sum(scatter, axis=0) / len(xyz))
        cubes = in_blocks(
            lambda block: np.einsum("in,in,in->i", *3 * [np.einsum("ij,in->jn", axes, centred(block))]),
            len(xyz),
        )
        skew = np.sum(cubes, axis=0)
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


def far_strays(xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: specks and thin haze well apart from the subject, and small clumps very far from it."""
    sample = xyz[:: max(1, len(xyz) // 100_000)]
    middle = np.median(sample, axis=0)

    def around(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore"):  # Scanners mark misses with huge numbers.
            centred = np.subtract(points.T, middle[:, None], order="C")
            return centred, np.sqrt(np.einsum("in,in->n", centred, centred))

    reach = np.quantile(around(sample)[1], 0.75, method="lower")
    strays = np.concatenate(in_blocks(lambda block: around(xyz[block])[1] > 1e4 * reach, len(xyz)))
    if not 0 < reach < np.inf:
        return strays
    near = xyz[~strays] if strays.any() else xyz
    blocks = in_blocks(
        lambda block: voxelise(transformed(near[block], middle, np.eye(3) / reach), 0.25), len(near)
    )
    cells = voxelise(
        np.concatenate([b.centres for b in blocks]), 0.25, np.concatenate([b.counts for b in blocks])
    )
    groups = components(len(cells), KDTree(cells.centres).query_pairs(0.75, output_type="ndarray").T)
    points = np.bincount(groups, cells.counts)
    away = np.linalg.norm(group_sums(groups, cells.centres, cells.counts), axis=1) / points
    share = points / points.sum()
    speck = (share < 0.05) & ((points < 30) | (points < 3 * np.bincount(groups)))
    lost = (speck | ((share < 0.02) & (away > 6)))[groups][cells.inverse]
    by_block = np.split(lost, np.cumsum([len(block) for block in blocks[:-1]], dtype=int))
    strays[~strays] = np.concatenate(
        [own[block.inverse] for own, block in zip(by_block, blocks, strict=True)]
    )
    return strays
