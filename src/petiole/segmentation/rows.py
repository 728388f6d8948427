"""Herbs in a tight row, whose crowns are one but whose stems come down apart.

Votes join such plants, or cut a crown from its stem. So where a plant has several feet, hangs among others
with none, or is in doubt, it and its neighbours are parted again by paths from the feet.
Lengths are in voxels.
"""

from collections.abc import Collection

import numpy as np
from scipy.sparse import csr_array

from petiole.geometry.graphs import group_maxima, group_means
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.numbering import commonest
from petiole.geometry.paths import Links, spread
from petiole.geometry.points import Points
from petiole.segmentation.feet import Herbs, find_feet

NEIGHBOURS = 6  # As many as can stand around a plant.
BESIDE = 2.0  # Crowns meet within this many times the sum of their radii.
ALOFT = 0.15  # A piece that begins this share of a neighbour's height above it does not stand beside it,
GROUNDED = 5.0  # unless it comes this near to soil, as in a taller pot.
PIECE = 0.7  # With more than this share of its neighbours' size, it is a plant whose foot is hidden.
FOOTED = 0.5  # If less of the scan is on plants with feet, it was seen from above, and the rest are hidden.
SHARE = 0.14  # Of what its plant's main foot feeds. A foot with less is a stake or a sucker.
SIDEWAYS = 1.5  # The cost of a level step, against one upwards. Crowns lie over their own feet.
CROSSING = 10.0  # That of a step onto or off a leaf, which so goes with its petiole, not what it touches.


def parted_by_feet(
    xyz: np.ndarray,
    plants: np.ndarray,
    leaves: np.ndarray,
    stem: np.ndarray,
    soil: np.ndarray,
    unsure: Collection[int] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """The (S,) plants of upright sites, and the numbers of those that were parted again.

    Args:
        plants: (S,) by the votes, with 0 for none.
        leaves: (S,) with 0 for none.
        stem, soil: (S,) bool.
        unsure: The plants that the votes leave in doubt.
    """
    on_plant, none = plants > 0, np.zeros(0, int)
    if not stem[on_plant].any():
        return plants, none
    nodes, node_of = Points(xyz[on_plant]).thinned(1.0)
    numbers, plant = np.unique(commonest(node_of, plants[on_plant]), return_inverse=True)
    herbs = Herbs.of(nodes.xyz, plant, group_means(stem[on_plant, None], node_of)[:, 0] > 0.5)
    feet = find_feet(herbs)
    foot_counts = np.bincount(commonest(feet, plant)[1:], minlength=len(numbers))
    has_foot, neighbours = foot_counts > 0, _neighbours(herbs)
    is_wrong = (foot_counts > 1) | _are_aloft(herbs, has_foot, neighbours, xyz, soil)
    is_wrong |= has_foot & np.isin(numbers, list(unsure)) & (has_foot.sum() > 1)
    if not is_wrong.any():
        return plants, none
    again = (is_wrong | has_foot & is_wrong[neighbours].any(axis=1))[plant]
    foot = np.zeros(len(plant), int)
    graph = _steps(herbs.xyz[again], commonest(node_of, leaves[on_plant])[again])
    foot[again] = _feeding_feet(graph, herbs.xyz[again], feet[again], plant[again])
    parted = plants.copy()
    parted[on_plant] = np.where(foot > 0, plants.max() + foot, numbers[plant])[node_of]
    return parted, plants.max() + np.unique(foot[foot > 0])


def _neighbours(herbs: Herbs) -> np.ndarray:
    """(P, K) the plants whose crowns may meet each one's, filled up with itself."""
    own, tree = np.arange(len(herbs.radii)), quick_tree(herbs.centres)
    gaps, nearest = tree.query(herbs.centres, own[: NEIGHBOURS + 1] + 1)
    return np.where(gaps < BESIDE * (herbs.radii[:, None] + herbs.radii[nearest]), nearest, own[:, None])


def _are_aloft(
    herbs: Herbs, has_foot: np.ndarray, neighbours: np.ndarray, xyz: np.ndarray, soil: np.ndarray
) -> np.ndarray:
    """(P,) bool: the plants that stand on nothing, beside others that plainly do."""
    levels = np.where(has_foot, herbs.bottoms + ALOFT * herbs.heights, np.inf)
    is_aloft = ~has_foot & (herbs.bottoms > levels[neighbours].min(axis=1))
    sizes = np.bincount(herbs.plant)
    is_aloft &= sizes * has_foot[neighbours].sum(axis=1) < PIECE * (sizes * has_foot)[neighbours].sum(axis=1)
    is_aloft &= has_foot[herbs.plant].mean() > FOOTED
    if len(rows := np.flatnonzero(is_aloft[herbs.plant])):
        to_soil = quick_tree(xyz[soil]).query(herbs.xyz[rows], distance_upper_bound=GROUNDED)[0]
        is_aloft[herbs.plant[rows[np.isfinite(to_soil)]]] = False
    return np.asarray(is_aloft)


def _steps(xyz: np.ndarray, leaves: np.ndarray) -> csr_array:
    """The costs of going between M nodes, from their (M,) leaves."""
    links = Links.among(xyz, 1.0)
    first, second = links.edges
    lengths = np.linalg.norm((xyz[first] - xyz[second]) * [SIDEWAYS, SIDEWAYS, 1], axis=1)
    gaps = (links.lengths / links.spacing[links.edges].min(axis=0)).clip(min=1)
    return links.graph(lengths * gaps**2 * np.where(leaves[first] == leaves[second], 1, CROSSING))


def _feeding_feet(graph: csr_array, xyz: np.ndarray, feet: np.ndarray, plant: np.ndarray) -> np.ndarray:
    """(M,) the foot that is cheapest to reach from each node; 0 on a plant that no path comes to."""
    hosts = commonest(feet, plant)
    loads = np.bincount(spread(graph, feet), minlength=len(hosts))
    loads[0] = 0
    is_kept = loads >= SHARE * group_maxima(loads, hosts)[hosts]
    found = spread(graph, feet * is_kept[feet])
    adrift = (found == 0) & (np.bincount(plant, found) > 0)[plant]
    found[adrift] = found[found > 0][quick_tree(xyz[found > 0]).query(xyz[adrift])[1]]
    return found
