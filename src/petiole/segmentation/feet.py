"""Parting what the votes left joined: plants on feet of their own, by the paths from those feet."""

import numpy as np

from petiole.geometry.graphs import as_graph, components, group_means, groups
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.paths import spread
from petiole.geometry.voxels import rms_radius
from petiole.segmentation.instances import Graph

# Lengths are in the graph's voxels, of which a typical plant's radius is about eleven.
SLAB, SLAB_SHARE = 3.0, 0.12  # Feet are sought in the lowest layer: this thick, or this share of the height.
TOUCHING = 2.0  # Nodes that are further apart have air between them.
AIR_COST = 8.0  # Of a path through the air, against one along the plant.
APART = 0.5  # Feet that are nearer than this, in radii of them all, are one plant's tillers, or its stake.
LEAST_SHARE = 0.05  # Of the nodes, that a foot must bear as leaves.


def split_at_feet(graph: Graph, plants: np.ndarray, stem: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The nodes' (M,) plants, with each that stands on several upright stems divided among them."""
    plants, highest = plants.copy(), int(plants.max())
    first, second = plants[graph.pairs.T]
    inner_pairs = groups(first * (first == second))
    for plant, rows in groups(plants).items():
        nodes = graph.nodes[rows]
        feet = _feet(nodes, stem[rows], up)
        if feet.max() < 2 or plant not in inner_pairs:
            continue
        edges = rows.searchsorted(graph.pairs[inner_pairs[plant]]).T
        owners = _bearing(nodes, edges, feet, ~stem[rows])
        plants[rows] = np.where(owners > 1, highest + owners - 1, plant)
        highest += int(feet.max())
    return plants


def _feet(nodes: np.ndarray, stem: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(N,) the foot, from 1, that each node is part of; 0 for all others."""
    heights = nodes @ up
    plan, heights = nodes - np.outer(heights, up), heights - heights.min()
    slab, feet = max(SLAB, SLAB_SHARE * heights.max()), np.zeros(len(nodes), int)
    low = np.flatnonzero(stem & (heights < slab))
    if len(low) < 4:
        return feet
    stump = components(len(low), quick_tree(nodes[low]).query_pairs(TOUCHING, output_type="ndarray").T)
    rise, width = np.array(
        [(np.ptp(heights[low[at]]), 2 * rms_radius(plan[low[at]])) for at in groups(stump + 1).values()]
    ).T
    upright = np.flatnonzero(rise > np.maximum(width, 0.4 * slab))
    if len(upright) < 2:
        return feet
    places = quick_tree(group_means(plan[low], stump)[upright])
    numbers = np.zeros(len(rise), int)
    near = places.query_pairs(APART * rms_radius(nodes), output_type="ndarray")
    numbers[upright] = components(len(upright), near.T) + 1
    feet[low] = numbers[stump]
    return feet


def _bearing(nodes: np.ndarray, edges: np.ndarray, feet: np.ndarray, is_leaf: np.ndarray) -> np.ndarray:
    """(N,) the nearest foot to each node along the (2, E) edges, of those feet that bear enough leaves."""
    edges = np.unique(np.hstack([edges, edges[::-1]]), axis=1)
    lengths = np.linalg.norm(nodes[edges[0]] - nodes[edges[1]], axis=1)
    paths = as_graph(len(nodes), edges, lengths * np.where(lengths > TOUCHING, AIR_COST, 1))
    owners = spread(paths, feet)
    bears = np.bincount(owners, is_leaf, feet.max() + 1) >= LEAST_SHARE * len(nodes)
    if bears[1:].sum() < 2:
        return np.zeros(len(nodes), int)
    kept = np.cumsum(np.append(0, bears[1:])) * bears
    return owners if bears[1:].all() else spread(paths, kept[feet])
