"""Parting a stand into trees: by least-cost paths from their stems, or from their tops where no stems show.

Lengths are in heights of the stand, so nothing depends on units. Comments give them for trees of 20 m.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import group_means
from petiole.geometry.paths import Paths
from petiole.geometry.voxels import voxelise
from petiole.segmentation.tree_borders import with_settled_borders
from petiole.segmentation.tree_boughs import with_boughs_returned
from petiole.segmentation.tree_crowns import cores, stemless_tops
from petiole.segmentation.tree_graph import NODE, SHORTEST, StandGraph
from petiole.segmentation.tree_stems import BAND, BREAST, SAME_STEM, Stems

__all__ = ["MARGIN", "NODE", "Trees", "split_trees"]

MARGIN = 0.4  # 8 m: how far beyond its sides a tile must see, to hold the stems of the crowns over it.
LOOSE = 0.1  # 2 m: points that no path reaches go with a tree that is this near.
UNDERSTOREY = 3.0  # Low growth is no tree's if the path from a stem costs this many times that from below.
FEWEST_NODES = 5  # Fewer under a top are stray echoes.
BUTT_SQUASH = np.array([1, 1, 0.2])  # Bark runs up and down, so it is followed five times as far that way.


@dataclass(frozen=True, eq=False)
class Trees:
    """The (N,) int32 tree of each point, from 1, with 0 for understorey and logs; and their (T, 3) feet."""

    ids: np.ndarray
    feet: np.ndarray


def split_trees(xyz: np.ndarray, wood: np.ndarray, heights: np.ndarray | None, stand_height: float) -> Trees:
    """Give each point its tree. Trees are numbered by their feet, along x.

    Args:
        xyz: (N, 3) upright points without the ground, in any unit.
        wood: (N,) bool.
        heights: (N,) above the ground; None if the scan has none, and then nothing is understorey.
        stand_height: That of the taller trees of the whole plot.
    """
    if not len(xyz) or not stand_height > 0:
        return Trees(np.zeros(len(xyz), np.int32), np.zeros((0, 3)))
    cubes = voxelise(xyz, NODE * stand_height)

    def by_node(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(cubes.inverse, values) / cubes.counts)

    corner = cubes.centres.min(axis=0)
    above = None if heights is None else by_node(heights) / stand_height
    stand = StandGraph.of((cubes.centres - corner) / stand_height, by_node(wood), above)
    stems = Stems.of(stand)
    tops = stemless_tops(stand, stems.boles)
    seeds, feet = _seeds(stand, stems, tops)
    starts = np.flatnonzero(seeds)
    paths = Paths.from_feet(stand.costs, starts, np.where(stems.boles[starts], stems.paths.costs[starts], 0))
    ids = _with_loose_nodes(stand.nodes, seeds[paths.first()])
    if heights is not None:
        ids[_understorey(stand, stems, paths)] = 0
    if stems.boles.max() > max(len(tops), 1):  # Crowns seen from the air show no boughs.
        ids = with_settled_borders(stand, with_boughs_returned(stand, paths, ids), seeds > 0)
    ids, feet = _numbered(ids, feet)
    return Trees(ids[cubes.inverse], feet * stand_height + corner)


def _seeds(stand: StandGraph, stems: Stems, tops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N,) the tree, from 1, of the nodes that paths begin at, and the trees' (T, 3) feet."""
    on_ground = stand.nodes - stand.heights[:, None] * [0, 0, 1]
    bole = np.flatnonzero(stems.boles)
    feet = on_ground[tops]
    if len(bole):
        feet = np.vstack([group_means(on_ground[stems.paths.first()[bole]], stems.boles[bole] - 1), feet])
    core = cores(stand, tops)
    return np.where((core > 0) & (stems.boles == 0), core + stems.boles.max(), stems.boles), feet


def _with_loose_nodes(nodes: np.ndarray, ids: np.ndarray) -> np.ndarray:
    loose = ids == 0
    if loose.any() and not loose.all():
        tree = KDTree(nodes[~loose], balanced_tree=False)
        ids[loose] = np.append(ids[~loose], 0)[tree.query(nodes[loose], distance_upper_bound=LOOSE)[1]]
    return ids


def _understorey(stand: StandGraph, stems: Stems, from_seeds: Paths) -> np.ndarray:
    """(N,) bool: the low nodes that stand on the ground by themselves, and are not the butt of a stem."""
    low = (stand.heights < SHORTEST) & ~stems.fed & (from_seeds.costs > UNDERSTOREY * stems.paths.costs)
    wood = (stand.heights < SHORTEST) & (stand.wood > 0)
    butts = wood & stems.paths.greatest_beyond(stems.fed)
    if butts.any():  # Paths go up only one side of a stem, but the bark goes all round it and down.
        girth = wood & (stand.heights > BREAST - BAND)
        girth[girth] = KDTree(stand.nodes[butts]).query(stand.nodes[girth])[0] < 2 * SAME_STEM
        squat = stand.nodes * BUTT_SQUASH
        distances = KDTree(squat[butts | girth]).query(squat[low], distance_upper_bound=4 * NODE)[0]
        low[low] = distances > np.clip(2 * stand.links.spacing[low], 2.5 * NODE, 4 * NODE)
    return np.asarray(low)


def _numbered(ids: np.ndarray, feet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids and feet of the trees that have enough nodes, in the order of their feet."""
    kept = np.flatnonzero(np.bincount(ids, minlength=len(feet) + 1)[1:] >= FEWEST_NODES)
    kept = kept[np.argsort(feet[kept, 0], kind="stable")]
    numbers = np.zeros(len(feet) + 1, np.int32)
    numbers[kept + 1] = 1 + np.arange(len(kept))
    return numbers[ids], feet[kept]
