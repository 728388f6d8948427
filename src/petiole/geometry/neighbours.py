"""Nearest neighbours found from those of a coarser grid, in half the time that a k-d tree takes.

The queries in a cell share their candidates: the points of the cells nearest to it. Where these do not reach
far enough, a k-d tree answers. Under one neighbour in 100 is missed, and a slightly farther one taken.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

_SLOTS_PER_CELL = 6  # A cell holds about four points. With four slots, the tree is needed more.
_TRUSTED = 0.87  # Of the reach, as a cell's points lie on either side of its centre.
_FEWEST_CELLS = 9  # Fewer cannot surround a cell on a surface.
_FEWEST = 500  # Queries. For fewer, a k-d tree is as quick.
_ROWS_AT_ONCE = 512  # Their distances stay in the processor's cache.
_FAR = 1e9


@dataclass(frozen=True, eq=False)
class CellSearch:
    """A search among (N, 3) float32 points `xyz`, from queries that lie in C cells.

    Attributes:
        centres: (C, 3) of the cells.
        candidates: (C, W) rows of the points around each. N stands for none.
        reach: (C,) from each centre to the nearest whose points may be left out.
    """

    xyz: np.ndarray
    centres: np.ndarray
    candidates: np.ndarray
    reach: np.ndarray

    @classmethod
    def among_centres(cls, centres: np.ndarray, neighbours: np.ndarray) -> "CellSearch":
        """Among the cells' own centres, given their (C, K) neighbours."""
        candidates = np.where(_stand_ins(neighbours), len(centres), neighbours)
        return cls(centres, centres, candidates, _lengths(centres[neighbours[:, -1]] - centres))

    @classmethod
    def among_points(
        cls, xyz: np.ndarray, cells: np.ndarray, centres: np.ndarray, neighbours: np.ndarray
    ) -> "CellSearch":
        """Among points that lie in these (N,) cells, given the cells' (C, K) neighbours."""
        total, count = neighbours.shape
        width = _SLOTS_PER_CELL * count
        members = np.bincount(cells)
        by_cell = np.append(np.argsort(cells, kind="stable"), np.full(width, len(xyz))).astype(np.int32)
        # In each row, every neighbouring cell fills a run of slots from `by_cell`. The rest stay empty.
        wanted = np.cumsum(members[neighbours] * ~_stand_ins(neighbours), axis=1)
        stops = np.column_stack([np.minimum(wanted, width), np.full(total, width)])
        lengths = np.diff(stops, prepend=0)
        sources = np.column_stack([(np.cumsum(members) - members)[neighbours], np.full(total, len(xyz))])
        places = np.repeat((sources - stops + lengths).ravel(), lengths.ravel()).reshape(total, width)
        places += np.arange(width)
        first_cut = np.minimum(np.count_nonzero(wanted <= width, axis=1), count - 1)
        beyond = neighbours[np.arange(total), first_cut]
        reach = _lengths(centres[beyond] - centres) * (first_cut >= _FEWEST_CELLS)
        return cls(xyz, centres, by_cell.take(places), reach)

    def query(
        self, queries: np.ndarray, cells: np.ndarray, count: int, radius: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """(Q, count) distances and rows of the points nearest to (Q, 3) queries in these (Q,) cells.

        Where fewer lie within the radius, the rest have a distance of at least that, and any row.
        """
        if len(queries) < _FEWEST:
            return self._tree.query(queries, count, distance_upper_bound=radius)
        distance, rows = self._among_candidates(queries, cells, count)
        needed = np.minimum(distance[:, -1], radius) + _lengths(queries - self.centres.take(cells, axis=0))
        unsure = np.flatnonzero(needed > _TRUSTED * self.reach[cells])
        if len(unsure):
            distance[unsure], rows[unsure] = self._tree.query(
                queries[unsure], count, distance_upper_bound=radius
            )
        return distance, rows

    def _among_candidates(
        self, queries: np.ndarray, cells: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        width = self.candidates.shape[1]
        slot_bits = (1 << (width - 1).bit_length()) - 1
        slots, columns = np.arange(width, dtype=np.int32), np.ascontiguousarray(queries.T)
        best = np.empty((len(queries), count), np.int32)
        for start in range(0, len(queries), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            offsets = self._coordinates.take(cells[part], axis=1)
            offsets -= columns[:, part, None]
            # Positive floats sort as their bits do. The lowest bits carry the slot, which spares an argsort.
            keys = np.einsum("aqw,aqw->qw", offsets, offsets).view(np.int32)
            keys &= ~slot_bits
            keys |= slots
            keys.sort(axis=1)
            best[part] = keys[:, :count]
        rows = self.candidates.ravel().take((best & slot_bits) + width * cells[:, None])
        return np.sqrt((best & ~slot_bits).view(np.float32)), rows

    @cached_property
    def _coordinates(self) -> np.ndarray:
        """(3, C, W) of the candidates."""
        columns = np.full((3, len(self.xyz) + 1), _FAR, np.float32)
        columns[:, :-1] = self.xyz.T
        return columns.take(self.candidates, axis=1, mode="clip")

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.xyz, leafsize=32, balanced_tree=False, compact_nodes=False)


def _stand_ins(neighbours: np.ndarray) -> np.ndarray:
    """(C, K) bool: where a centre stands in for a neighbour that it lacks."""
    repeated = neighbours == neighbours[:, :1]
    repeated[:, 0] = False
    return repeated


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))
