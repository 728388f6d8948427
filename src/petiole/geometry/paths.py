"""Least-cost paths from given feet through a cloud, by which it is parted into plants."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from petiole.geometry.voxels import voxelise

NEIGHBOURS = 8  # Enough to go round a node on a surface.
COARSER = 4  # Clumps are linked through nodes this many times further apart.


@dataclass(frozen=True, eq=False)
class Links:
    """The (2, E) edges between near nodes, each once, their (E,) lengths, and each node's (N,) spacing."""

    edges: np.ndarray
    lengths: np.ndarray
    spacing: np.ndarray

    @classmethod
    def among(cls, nodes: np.ndarray, size: float) -> "Links":
        """Link (N, 3) nodes that were thinned to cubes of this `size`, however sparse they are in places.

        Nearest neighbours alone leave dense clumps apart, so a coarser set of the nodes is linked too.
        """
        fine, distances = _nearest(nodes)
        cubes = voxelise(nodes, COARSER * size)
        chosen = np.empty(len(cubes), np.int64)
        chosen[cubes.inverse] = np.arange(len(nodes))
        first, second = np.hstack([fine, chosen[_nearest(nodes[chosen])[0]]])
        keys = np.sort(np.minimum(first, second) * len(nodes) + np.maximum(first, second))
        edges = np.array(np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(nodes)), np.int32)
        steps = nodes.take(edges[1], axis=0) - nodes.take(edges[0], axis=0)
        spacing = np.maximum(distances[:, :4].max(axis=1, initial=0), size)
        return cls(edges, np.sqrt(np.einsum("ij,ij->i", steps, steps)), spacing)

    def touching(self, among: np.ndarray) -> np.ndarray:
        """(2, T) the edges that cross no gap, between nodes that are `among` (N,) bool."""
        rows = np.flatnonzero(among[self.edges[0]] & among[self.edges[1]])
        edges = self.edges[:, rows]
        return np.asarray(edges[:, self.lengths[rows] < 1.5 * self.spacing[edges].min(axis=0)])

    def graph(self, forward: np.ndarray, backward: np.ndarray | None = None) -> csr_array:
        """The graph with these (E,) costs from each edge's first node to its second, and back."""
        costs = np.append(forward, forward if backward is None else backward)
        count = len(self.spacing)
        return csr_array((costs, (self.edges.ravel(), self.edges[::-1].ravel())), (count, count))


@dataclass(frozen=True, eq=False)
class Paths:
    """For each node, (N,): the cost of its path, and the node before it on that path.

    A foot is its own parent. So is a node that no path reaches, and its cost is infinite.
    """

    costs: np.ndarray
    parents: np.ndarray

    @classmethod
    def from_feet(cls, graph: csr_array, feet: np.ndarray, entry: np.ndarray | float = 0.0) -> "Paths":
        """The cheapest paths from any of the (F,) nodes `feet`, at which it costs `entry` to begin."""
        count = graph.shape[0]
        costs = np.append(graph.data, np.broadcast_to(entry, len(feet)))
        targets = np.append(graph.indices, feet).astype(np.int32)
        starts = np.append(graph.indptr, len(targets)).astype(np.int32)
        rooted = csr_array((costs, targets, starts), (count + 1, count + 1))
        costs, parents = (row[:-1] for row in dijkstra(rooted, indices=count, return_predecessors=True))
        return cls(costs, np.where((parents < 0) | (parents == count), np.arange(count), parents))

    def first(self, among: np.ndarray | None = None) -> np.ndarray:
        """(N,) the first node that is `among` (N,) bool on the way down from each, or else its foot."""
        found = self.parents if among is None else np.where(among, np.arange(len(among)), self.parents)
        while not np.array_equal(further := found[found], found):
            found = further
        return found

    def greatest_beyond(self, values: np.ndarray) -> np.ndarray:
        """(N,) the greatest of the (N,) values at each node and at those whose paths lead through it."""
        values = values.copy()
        for nodes, ancestors in self._doublings():
            np.maximum.at(values, ancestors, values[nodes])
        return values

    def sum_beyond(self, values: np.ndarray) -> np.ndarray:
        """(N,) the sum of the (N,) values at each node and at those whose paths lead through it."""
        values = values.astype(float)
        for nodes, ancestors in self._doublings():
            values += np.bincount(ancestors, values[nodes], len(values))
        return values

    def _doublings(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The nodes that have an ancestor 1, 2, 4, ... steps down, and those ancestors."""
        ancestors = np.where(self.parents == np.arange(len(self.parents)), -1, self.parents)
        while len(nodes := np.flatnonzero(ancestors >= 0)):
            yield nodes, ancestors[nodes]
            ancestors[nodes] = ancestors[ancestors[nodes]]


def spread(graph: csr_array, ids: np.ndarray, entry: np.ndarray | float = 0.0) -> np.ndarray:
    """(N,) for each node, the id of the foot that reaches it most cheaply; 0 if none does.

    Args:
        ids: (N,) positive at the feet, and 0 elsewhere.
        entry: What it costs to begin at each foot, in the order of the nodes.
    """
    return np.asarray(ids[Paths.from_feet(graph, np.flatnonzero(ids), entry).first()])


def _nearest(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(2, N * K) edges from each node to its nearest ones, and their (N, K) lengths."""
    count = min(NEIGHBOURS, len(nodes) - 1)
    if count < 1:
        return np.zeros((2, 0), np.int64), np.zeros((len(nodes), 0))
    distances, near = KDTree(nodes, balanced_tree=False).query(nodes, count + 1)
    return np.stack([np.repeat(np.arange(len(nodes)), count), near[:, 1:].ravel()]), distances[:, 1:]
