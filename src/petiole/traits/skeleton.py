"""The stem and its stalks as a tree of centre points, and where each blade sits on it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from petiole.geometry.graphs import bridged_graph, components, group_means, near_edges, subsample, thin
from petiole.traits.vectors import norms

FEWEST_POINTS = 12  # Fewer make no two slices.
MOST_POINTS = 30_000  # A dozen to a node.
NODES = 2500  # They bound the time, and still part the stalks of a bushy plant.
SEAT_POINTS = 250  # Of a blade: enough that some lie at its base.
GAP_COST = 2.0  # A path crosses a gap in the scan only where it must.
SLICE = 1.5  # In reaches of a node's neighbourhood. A thinner slice falls apart into arcs.
PASSING_COST = 0.25  # Of a seat, for each unit that its stalk goes on: a blade's own stalk ends at it.
WAY_COST = 0.02  # Likewise of the way from the foot, so that of two like seats the lower wins.
BASE = 0.4  # Of a blade's radius: contacts further from the best one are not at its base.
OFF_CENTRE_COST = 0.3  # A foot is low, and also under the middle of the plant,
CLEARANCE = 0.2  # and up to this share of the plant's radius from any blade.
SPECK = 0.03  # A piece of stem with less than this share of the largest holds no foot.
FOOT = 6  # In reaches: as wide as a thick stem.


@dataclass(frozen=True)
class Skeleton:
    """K centres of slices at equal distances from the foot (Verroust and Lazarus 2000). Parents come first.

    Attributes:
        xyz: (K, 3); the first is the foot.
        parent: (K,); the foot is its own.
        way: (K,) distance from the foot along the tree.
        radius: (K,) of the slice.
        beyond: (K,) how far the tree goes on past each centre.
        step: The thickness of a slice.
        surface: (M, 3) the thinned stem points.
        slice_of: (M,) the centre that each belongs to.
    """

    xyz: np.ndarray
    parent: np.ndarray
    way: np.ndarray
    radius: np.ndarray
    beyond: np.ndarray
    step: float
    surface: np.ndarray
    slice_of: np.ndarray

    def path(self, node: int) -> np.ndarray:
        """The centres from the foot to this one."""
        nodes = [node]
        while nodes[-1]:
            nodes.append(self.parent[nodes[-1]])
        return np.array(nodes[::-1])

    def heaviest_path(self, load: np.ndarray) -> np.ndarray:
        """The centres from the foot on, taking at each fork the branch with the greatest (K,) load."""
        return self.onward(0, self.heirs(load))

    def heirs(self, load: np.ndarray) -> np.ndarray:
        """(K,) each centre's child with the greatest (K,) load, or else the longest; 0 if none has a load."""
        order = np.lexsort((self.beyond, load))
        order = order[(order > 0) & (load[order] > 0)]
        places = np.zeros(len(load), int)
        np.maximum.at(places, self.parent[order], np.arange(1, len(order) + 1))
        return np.asarray(np.append(0, order)[places])

    def onward(self, node: int, heirs: np.ndarray) -> np.ndarray:
        """The centres from this one to a tip, by way of the `heirs`."""
        nodes = [node]
        while heirs[nodes[-1]]:
            nodes.append(heirs[nodes[-1]])
        return np.array(nodes)

    def ancestors(self, steps: int) -> np.ndarray:
        """(K,) the centre that many steps nearer the foot."""
        return self.parent[self.ancestors(steps - 1)] if steps else np.arange(len(self.parent))

    def mean_below(self, values: np.ndarray, steps: int) -> np.ndarray:
        """(K,) values averaged over the centres just below each one."""
        return np.asarray(np.mean([values[self.ancestors(step + 1)] for step in range(steps)], axis=0))

    def seats(self, blades: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """For L blades of (N, 3) points: the (L,) centre that bears each, and the (L, 3) place where it does.

        A blade may brush against other stalks, but only its own ends there.
        """
        tree = KDTree(self.surface)
        nodes, places = np.zeros(len(blades), int), np.zeros((len(blades), 3))
        for index, xyz in enumerate(blades):
            xyz = xyz.take(subsample(len(xyz), SEAT_POINTS), axis=0)
            size = np.sqrt(xyz.var(axis=0).sum())
            gaps, near = tree.query(xyz)
            node = self.slice_of[near]
            cost = gaps + PASSING_COST * np.minimum(self.beyond[node], size) + WAY_COST * self.way[node]
            best = cost.argmin()
            touching = gaps <= gaps[best] + self.step / 2
            close = touching & (norms((xyz - xyz[best]).T) < BASE * size + self.step)
            nodes[index], places[index] = node[best], self.surface[near[close]].mean(axis=0)
        return nodes, places


def last_shared(path: np.ndarray, other: np.ndarray) -> int:
    """The centre at which two paths from the foot part."""
    length = min(len(path), len(other))
    return int(path[np.count_nonzero(path[:length] == other[:length]) - 1])


def trace(stem: np.ndarray, foliage: np.ndarray) -> Skeleton | None:
    """The skeleton of (N, 3) stem points with z up, given (F, 3) leaf points; None if there is too little."""
    if len(stem) < FEWEST_POINTS:
        return None
    surface, _, _ = thin(stem[subsample(len(stem), MOST_POINTS)], NODES)
    if len(surface) < FEWEST_POINTS:
        return None
    edges, lengths, reach = near_edges(surface, 8)
    foot = _foot(surface, components(len(surface), edges), foliage, reach)
    graph = bridged_graph(surface, edges, lengths, GAP_COST)
    way, before, _ = dijkstra(graph, directed=False, indices=foot, return_predecessors=True, min_only=True)

    step = SLICE * reach
    level = (way / step).astype(int)
    ring = np.stack([foot, np.roll(foot, 1)])
    slice_of = components(len(surface), np.hstack([edges[:, level[edges[0]] == level[edges[1]]], ring]))
    order = np.argsort(way, kind="stable")
    entries = order[np.sort(np.unique(slice_of[order], return_index=True)[1])]
    slice_of = np.argsort(slice_of[entries])[slice_of]
    parent = np.append(0, slice_of[before[entries[1:]]])

    xyz = group_means(surface, slice_of)
    heading = xyz - xyz[parent]
    heading[0] = (0, 0, 1)
    strides = np.linalg.norm(heading, axis=1)
    aside = np.cross(surface - xyz[slice_of], (heading / (strides[:, None] + 1e-300))[slice_of])
    radius = group_means(np.linalg.norm(aside, axis=1, keepdims=True), slice_of)[:, 0]
    way, beyond = np.zeros((2, len(xyz)))
    for node in range(1, len(xyz)):
        way[node] = way[parent[node]] + strides[node]
    for node in range(len(xyz) - 1, 0, -1):
        beyond[parent[node]] = max(beyond[parent[node]], beyond[node] + strides[node])
    return Skeleton(xyz, parent, way, radius, beyond, step, surface, slice_of)


def _foot(surface: np.ndarray, piece: np.ndarray, foliage: np.ndarray, reach: float) -> np.ndarray:
    """The points of the stem's lower end. A stalk may hang lower, but off the middle and up to a blade."""
    whole = np.vstack([surface, foliage])
    clearance = CLEARANCE * np.sqrt(whole.var(axis=0).sum())
    off_centre = np.linalg.norm(surface[:, :2] - whole[:, :2].mean(axis=0), axis=1)
    cost = surface[:, 2] + OFF_CENTRE_COST * off_centre
    if len(foliage):
        cost -= np.minimum(KDTree(foliage).query(surface, distance_upper_bound=clearance)[0], clearance)
    counts = np.bincount(piece)
    start = np.where(counts[piece] >= SPECK * counts.max(), cost, np.inf).argmin()
    around = (piece == piece[start]) & (np.linalg.norm(surface - surface[start], axis=1) < FOOT * reach)
    return np.flatnonzero(around & (surface[:, 2] < surface[around, 2].min() + reach))
