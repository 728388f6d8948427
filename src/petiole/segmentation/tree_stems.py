"""Finding stems: the places where the cheapest paths from the ground to the crowns run together.

Lengths are in heights of the stand. Comments give them for trees of 20 m.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.geometry.graphs import components
from petiole.geometry.paths import Paths
from petiole.geometry.voxels import group_sums
from petiole.segmentation.tree_graph import NODE, SHORTEST, StandGraph

LOW = 0.025  # 0.5 m: a path may begin this high for nothing, since herbs and logs hide most feet.
BREAST, BAND = 0.065, 0.015  # 1.3 m, give or take 0.3 m: a fork below this makes two trees.
BOLE = 0.3  # 6 m: the part of a stem by which it is judged, and the highest that a hidden one may begin.
MOST_COST = 4.0  # Of climbing a stem, for each unit of height. A clear, upright one costs about 1.2.
WOODY = 0.3  # With this share of wood on the way up, a stem in a sparse scan may cost more.
SAME_STEM = 0.02  # 40 cm, or a few spacings: paths that stay this close go up two sides of one stem.
_SLICE, _GIRDLE = 0.02, 0.035  # 40 and 70 cm: each holds a few nodes of even a sparse stem.
CLEAR = 0.6  # Of a short tree's height: its bole ends there, as the rest is crown.
DENSE = 1.5  # In nodes: the spacing on the stems of a dense scan.
DEAREST = 3  # Times `MOST_COST`, in however sparse a scan.


@dataclass(frozen=True, eq=False)
class Stems:
    """The stems of a stand.

    Attributes:
        paths: From the ground to every node.
        boles: (N,) the stem, from 1, of the nodes that lead up one from breast height; 0 for the others.
        fed: (N,) bool: the node's path goes up a stem.
    """

    paths: Paths
    boles: np.ndarray
    fed: np.ndarray

    @classmethod
    def of(cls, stand: StandGraph) -> "Stems":
        paths = _from_the_ground(stand)
        reach = paths.greatest_beyond(stand.heights)
        shoot = _shoots(stand, paths, reach)
        fed, bole = _judged(stand, paths, reach, shoot)
        boles = np.zeros(len(shoot), np.int32)
        if len(bole):
            load = paths.sum_beyond(np.ones(len(shoot)))
            same = np.vstack([_side_by_side(stand, bole, load, shoot), _in_one_girth(stand, bole, shoot)])
            stem = components(shoot.max() + 1, same.T)[shoot[bole]]
            boles[bole] = 1 + np.unique(stem, return_inverse=True)[1]
        return cls(paths, boles, fed)


def _from_the_ground(stand: StandGraph) -> Paths:
    """Paths may begin above the ground, where a foot is hidden, at the cost of crossing that gap."""
    starts = np.flatnonzero(stand.heights < BOLE)
    heights = stand.heights[starts].clip(min=0)
    return Paths.from_feet(stand.costs, starts, heights + (heights - LOW).clip(min=0) ** 2 / NODE)


def _judged(
    stand: StandGraph, paths: Paths, reach: np.ndarray, shoot: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(N,) bool: the nodes of shoots that are tall, woody and easy to climb; and their (B,) boles."""
    foot = paths.first()
    risen = stand.nodes[:, 2] - stand.nodes[foot, 2] + stand.heights[foot]  # A level branch gains nothing.
    tops = np.zeros(shoot.max() + 1)
    np.maximum.at(tops, shoot, risen)
    bole_top = np.minimum(CLEAR * tops, BOLE)[shoot]
    over = risen > bole_top
    climb = np.full(len(tops), np.inf)
    np.minimum.at(climb, shoot[over], paths.costs[over] / risen[over])
    leading = ~over & (reach > bole_top) & (stand.heights > BREAST - BAND)
    woody = np.bincount(shoot, leading * (stand.wood - WOODY), len(tops)) > 0
    sound = (climb < MOST_COST * np.where(woody, _sparseness(stand), 1)) & (tops > SHORTEST)
    sound[0] = False

    # A short shoot that ends at a tall stem is a strip of its bark, or a branch that hangs to the ground.
    tall_wood = (sound & (tops > BOLE))[shoot] & (stand.wood > 0.5) & (stand.heights < BOLE + BAND)
    tips = np.flatnonzero((sound & (tops <= BOLE))[shoot] & (risen == tops[shoot]))
    at_stem = KDTree(stand.nodes[tall_wood]).query(stand.nodes[tips])[0] < SAME_STEM
    sound[shoot[tips[at_stem]]] = False
    return sound[shoot], np.flatnonzero(sound[shoot] & leading)


def _sparseness(stand: StandGraph) -> float:
    """How many times dearer than in a dense scan the best stems of this one are to climb."""
    spacing = stand.links.spacing[(stand.wood > 0.5) & (stand.heights > LOW) & (stand.heights < BOLE)]
    return float(np.clip(np.quantile(spacing, 0.25) / (DENSE * NODE), 1, DEAREST)) if len(spacing) else 1.0


def _shoots(stand: StandGraph, paths: Paths, reach: np.ndarray) -> np.ndarray:
    """(N,) a number, from 1, shared by the nodes whose paths pass breast height side by side; else 0.

    Args:
        reach: (N,) the greatest height to which a path through each node leads.
    """
    heights = stand.heights
    gate = paths.first(heights < BREAST)
    passing = np.abs(heights - BREAST) < BAND
    passing[gate[heights >= BREAST]] = True
    passing &= (reach > np.maximum(heights, BREAST) + 2 * BAND) & np.isfinite(paths.costs)
    piece = components(len(heights), stand.links.touching(passing))
    number = np.zeros(len(heights), np.int64)
    number[passing] = 1 + np.unique(piece[passing], return_inverse=True)[1]
    return np.asarray(number[gate])


def _side_by_side(stand: StandGraph, bole: np.ndarray, load: np.ndarray, shoot: np.ndarray) -> np.ndarray:
    """(P, 2) shoots that run together for half their way, as those up two sides of a stem do.

    Args:
        bole: (B,) the nodes that lead up a shoot.
        load: (N,) how many paths lead through each node.
    """
    count = shoot.max() + 1
    keys, section = np.unique(
        (stand.heights[bole] // _SLICE).astype(int) * count + shoot[bole], return_inverse=True
    )
    levels, owners = np.divmod(keys, count)
    centres = (
        group_sums(section, stand.nodes[bole, :2], load[bole]) / np.bincount(section, load[bole])[:, None]
    )
    spacing = np.bincount(section, stand.links.spacing[bole]) / np.bincount(section)
    near = KDTree(np.column_stack([centres, levels])).query_pairs(3 * SAME_STEM, output_type="ndarray")
    apart = np.linalg.norm(centres[near[:, 0]] - centres[near[:, 1]], axis=1)
    near = near[apart < np.maximum(SAME_STEM, 2.5 * spacing[near].min(axis=1))]
    pairs, together = np.unique(owners[near], axis=0, return_counts=True)
    return np.asarray(pairs[together >= np.bincount(owners)[pairs].min(axis=1) / 2])


def _in_one_girth(stand: StandGraph, bole: np.ndarray, shoot: np.ndarray) -> np.ndarray:
    """(P, 2) shoots that bark joins both at breast height and above it, as on a thick stem."""
    heights, count = stand.heights, shoot.max() + 1
    bark = (stand.wood > 0.5) & (heights > BREAST - BAND) & (heights < BREAST - BAND + 2 * _GIRDLE)
    bark[bark] = KDTree(stand.nodes[bole]).query(stand.nodes[bark])[0] < 2 * SAME_STEM
    lower = heights < BREAST - BAND + _GIRDLE
    rings = []
    for girdle in (bark & lower, bark & ~lower):
        own = bole[girdle[bole]]
        edges = np.hstack([count + stand.links.touching(girdle), [shoot[own], count + own]])
        rings.append(components(count + len(heights), edges)[:count])
    _, first, same = np.unique(rings, axis=1, return_index=True, return_inverse=True)
    return np.column_stack([np.arange(count), first[same]])
