"""A stand as a graph in which paths run cheaply up wood, and dearly across foliage and gaps.

Lengths are in heights of the stand, so nothing depends on units. Comments give them for trees of 20 m.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from petiole.geometry.graphs import group_minima
from petiole.geometry.paths import Links
from petiole.geometry.voxels import voxelise

NODE = 1 / 200  # 10 cm: the cubes to which points are thinned.
SHORTEST = 0.15  # 3 m: lower plants are understorey.
LEAF_COST = 4.0  # Of a step through foliage, where one along wood costs 1.
SIDEWAYS_COST = 1.0  # Added for a level step, and twice for a step straight down.
GAP_POWER = 2.0  # A step of n times the spacing costs n to this power times more for its length.
STEEPEST_FEET = 0.6  # Without ground, the feet of the trees are taken to lie on a slope of 31° at most.
_COLUMN, _COLUMNS_AROUND = 0.05, 300  # They reach 10 m, from the rim of the widest crown to its stem.


@dataclass(frozen=True, eq=False)
class StandGraph:
    """(N, 3) upright nodes, their (N,) shares of wood and heights, their links, and the cost of each step."""

    nodes: np.ndarray
    wood: np.ndarray
    heights: np.ndarray
    links: Links
    costs: csr_array

    @classmethod
    def of(cls, nodes: np.ndarray, wood: np.ndarray, heights: np.ndarray | None) -> "StandGraph":
        """From nodes, the (N,) share of wood in each, and their (N,) heights if there is ground."""
        links = Links.among(nodes, NODE)
        first, second = links.edges.astype(np.intp)
        # Halfway to the local spacing: a sparse stem is still a path, but sparse foliage is no short cut.
        usual_step = np.sqrt(NODE * np.minimum(links.spacing[first], links.spacing[second]))
        gap = np.maximum(links.lengths / usual_step, 1) ** GAP_POWER
        foliage = 1 + (LEAF_COST - 1) * (1 - np.minimum(wood[first], wood[second]))
        level_cost = links.lengths * gap * foliage
        levels = np.ascontiguousarray(nodes[:, 2])
        rise = (levels[second] - levels[first]) / links.lengths
        costs = links.graph(*(level_cost * (1 + SIDEWAYS_COST * (1 - up)) for up in (rise, -rise)))
        return cls(nodes, wood, _above_lowest(nodes) if heights is None else heights, links, costs)


def _above_lowest(nodes: np.ndarray) -> np.ndarray:
    """(N,) heights above the highest ground that could lie under all the nodes."""
    columns = voxelise(nodes * [1, 1, 0], _COLUMN)
    lowest = group_minima(nodes[:, 2], columns.inverse)
    tree, levels = KDTree(columns.centres), []
    for places in np.array_split(columns.centres, len(columns) // 5000 + 1):
        distances, near = tree.query(places, range(1, min(_COLUMNS_AROUND, len(columns)) + 1))
        levels.append((lowest[near] + STEEPEST_FEET * distances).min(axis=1))
    return np.asarray(nodes[:, 2] - np.concatenate(levels)[columns.inverse])
