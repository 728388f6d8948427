"""Split a cloud into plants.

Every low piece of stem is a possible foot, and takes the points that are nearest to it along the plant. Feet
that do not bear a whole plant of their own are then dropped, so that a gap in a scan never makes a plant.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from petiole.core.up import Up
from petiole.geometry.graphs import (
    as_graph,
    bridges,
    components,
    groups,
    near_edges,
    nearest_other,
    subsample,
    thin,
)

NODES = 5000
FEWEST_POINTS = 100
LOW = 0.3  # Stems that join under this share of the cloud's height are one plant's.
LEAF_COST, GAP_COST = 3.0, 6.0  # Of a path through a blade or the air, against one along a stem.

FEWEST_NODES = 12
SMALL = 0.03  # Under this share of the largest plant's surface, only a complete plant that is alone counts.
APART = 1.25  # The least distance between two feet, in RMS radii of the wider plant.
LOPSIDED = 0.85  # The greatest offset of a plant's centroid from its foot, in its RMS radius.
FLOATING = 0.25  # The greatest height of a foot over the ground, in its plant's size.
ALONE = 0.5  # A plant with this much free air around it, in its size, may lean and stand at any height.


def split_plants(
    xyz: np.ndarray, soil: np.ndarray, stem: np.ndarray, leaf_ids: np.ndarray, up: Up
) -> np.ndarray:
    """(N,) int32 plants, 1..P, in order along the row; soil gets 0.

    Args:
        soil, stem: (N,) bool.
        leaf_ids: (N,); 0 is none. A leaf is never shared between plants.
    """
    plants = (~soil).astype(np.int32)
    rows = np.flatnonzero(~soil)
    if len(rows) < FEWEST_POINTS or not np.ptp(xyz[rows], axis=0).any():
        return plants
    upright = (xyz - xyz[rows[0]]) @ up.frame.T
    nodes, cell, _ = thin(upright[rows], NODES)
    is_stem = np.bincount(cell, stem[rows]) >= 0.3 * np.bincount(cell)
    leaves = np.zeros(len(nodes), int)
    leaves[cell] = leaf_ids[rows]
    ground = upright[soil][subsample(int(soil.sum()), 4 * NODES)]
    stand = _Stand.of(nodes, is_stem, leaves, ground)
    feet = stand.feet
    while len(feet) > 1:
        owner = stand.owners(feet)
        false = stand.false_feet(feet, owner)
        if not false.any():
            order = np.argsort(np.argsort(nodes[feet, np.ptp(nodes[feet, :2], axis=0).argmax()]))
            plants[rows] = _whole_leaves(order[owner[cell]], leaf_ids[rows]) + 1
            break
        feet = feet[~false]
    return plants


@dataclass(frozen=True)
class _Stand:
    """The thinned plants, as one connected graph of M nodes with z up.

    Attributes:
        on_stalk: (M,) stem nodes that are more than a speck.
        leaves: (M,) leaf ids.
        clearance: (M,) distance from the soil, or height over the lowest stem if that is less.
        feet: The nodes at which a plant might stand.
    """

    nodes: np.ndarray
    is_stem: np.ndarray
    on_stalk: np.ndarray
    leaves: np.ndarray
    clearance: np.ndarray
    graph: csr_array
    feet: np.ndarray

    @classmethod
    def of(cls, nodes: np.ndarray, is_stem: np.ndarray, leaves: np.ndarray, soil: np.ndarray) -> "_Stand":
        edges, lengths, reach = near_edges(nodes, 8)
        piece = components(len(nodes), edges)
        links, gaps = bridges(nodes, piece)
        costs = lengths * np.where(is_stem[edges].all(axis=0), 1, LEAF_COST)
        graph = as_graph(len(nodes), np.hstack([edges, links]), np.append(costs, GAP_COST * gaps))

        z, sizeable = nodes[:, 2], np.bincount(piece)[piece] >= 5
        clearance = z - z[sizeable & is_stem].min(initial=np.quantile(z, 0.02))
        if len(soil):
            clearance = np.minimum(clearance, KDTree(soil).query(nodes, eps=0.5)[0])
        low = is_stem & sizeable & (clearance < max(LOW * np.ptp(np.quantile(z, [0.01, 0.99])), 3 * reach))
        stump = components(len(nodes), edges[:, low[edges].all(axis=0)])
        feet = [at[z[at].argmin()] for at in groups((stump + 1) * low).values()]
        for at in groups((piece + 1) * sizeable * ~np.isin(piece, piece[low])).values():
            offset = np.linalg.norm(nodes[at, :2] - nodes[at, :2].mean(axis=0), axis=1)
            feet.append(at[(z[at] + np.where(is_stem[at], 0.3, 3) * offset).argmin()])
        stalk = components(len(nodes), edges[:, is_stem[edges].all(axis=0)])
        return cls(
            nodes, is_stem, np.bincount(stalk)[stalk] >= 3, leaves, clearance, graph, np.array(feet, int)
        )

    def owners(self, feet: np.ndarray) -> np.ndarray:
        """(M,) which of the feet is nearest to each node along the plants."""
        number = np.zeros(len(self.nodes), int)
        number[feet] = np.arange(len(feet))
        sources = dijkstra(self.graph, directed=False, indices=feet, return_predecessors=True, min_only=True)[
            2
        ]
        return np.asarray(number[sources])

    def false_feet(self, feet: np.ndarray, owner: np.ndarray) -> np.ndarray:
        """(F,) bool: the feet to drop next. The plainest faults go first, as they distort the others."""
        counts, at = np.bincount(owner), self.nodes[feet]
        if (small := counts < FEWEST_NODES).any():
            return small & (counts <= np.median(counts[small]))
        offsets = self.nodes - at[owner]
        size = np.sqrt(np.bincount(owner, (offsets**2).sum(axis=1)) / counts)
        radius = np.sqrt(np.bincount(owner, (offsets[:, :2] ** 2).sum(axis=1)) / counts)
        lean = np.hypot(*(np.bincount(owner, column) / counts for column in offsets.T[:2]))
        distance = np.linalg.norm(at[:, None, :2] - at[:, :2], axis=2) + np.diag(np.full(len(feet), np.inf))
        crowded = distance < APART * np.maximum.outer(*2 * [np.maximum(radius, 0.2 * size)])
        air = self._free_air(owner)
        alone = air > ALONE * np.maximum(size, size[distance.argmin(axis=1)])
        blades = np.bincount(
            np.unique(np.stack([owner, self.leaves])[:, self.leaves > 0], axis=1)[0], None, len(feet)
        )
        stems = np.bincount(owner, self.is_stem)

        bare = (blades + (alone & (stems > 2)) < 2) & self.leaves.any()
        bare |= (counts < SMALL * counts.max()) & ~(alone & (blades > 1) & (stems > 0))
        hanging = ~self.on_stalk[feet] & self.on_stalk[feet[distance.argmin(axis=1)]]  # A leaf that droops.
        floating = (hanging | (self.clearance[feet] > FLOATING * size)) & ~alone
        lopsided = (lean > LOPSIDED * np.maximum(radius, 0.6 * size)) & ~alone
        merit = counts / counts.max() - 4 * self.clearance[feet] / size.max() - floating - bare
        for faulty in (bare | floating, (crowded & (merit[:, None] <= merit)).any(axis=1), lopsided):
            if faulty.any():
                worst = np.argsort(np.where(faulty, merit, np.inf))[: max(1, faulty.sum() // 3)]
                return np.isin(np.arange(len(feet)), worst)
        return np.zeros(len(feet), bool)

    def _free_air(self, owner: np.ndarray) -> np.ndarray:
        """(F,) the gap between each plant and the others, seen from above, ignoring stray nodes."""
        gaps = nearest_other(self.nodes[:, :2], owner, np.ones(len(owner), bool))[0]
        return np.array([np.quantile(gaps[at], 0.02) for at in groups(owner + 1).values()])


def _whole_leaves(plants: np.ndarray, leaf_ids: np.ndarray) -> np.ndarray:
    """(N,) plants, with each leaf given to the plant that has most of it.

    If most ids are shared, they must start again in each plant, and are left alone.
    """
    leaves = list(groups(leaf_ids).values())
    votes = [np.bincount(plants[at]) for at in leaves]
    if sum(vote.max() < 0.9 * vote.sum() for vote in votes) < len(votes) / 2:
        for at, vote in zip(leaves, votes, strict=True):
            plants[at] = vote.argmax()
    return np.unique(plants, return_inverse=True)[1]
