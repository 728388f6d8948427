"""The feet of herbs: bare, upright ends of stem at the bottom of a plant. Lengths are in voxels."""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.graphs import clusters, components, group_maxima, group_means, group_minima
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.numbering import commonest

# In heights of the plant:
HANGING = 0.25  # Leaves hang at most this far below a foot.
STUMP = 0.1  # So much of the stem is looked at. Higher up, neighbours' branches cross.
LEVEL = 0.05  # Feet on one soil differ by less in height,
SHORTEST = 0.05  # and rise further than this.
BURIED = 0.25  # Stems that would meet within this depth are tillers or branches of one plant.
SLENDER = 0.2  # The least radius that a plant is reckoned to have, or a tuft's tillers would be `APART`.
STOUT = 0.4  # The greatest, or the more plants the votes had joined, the more feet would be one.

APART = 0.4  # In radii of the plant, in plan. A stake, or another cane of a palm, stands closer.
STEEP = 1.5  # The most that a foot runs sideways as it rises.
END = 0.2  # The share of a stump that gives its place.
BARE = 0.5  # The least share of stem around a foot's end. A drooping petiole ends in a leaf.
SOME_STEM = 0.04  # A plant with a smaller share shows only bits of petiole. Crowns from above have 0.01.
TOUCH = 2.5  # Nodes of one stem are no further apart, unless the scan is sparse.


@dataclass(frozen=True, eq=False)
class Herbs:
    """M nodes of P plants, with z up.

    Attributes:
        plant: (M,) from 0, without a gap.
        stem: (M,) bool.
        bottoms, heights: (P,) of the plants.
        centres, radii: (P, 2) and (P,), in plan.
    """

    xyz: np.ndarray
    plant: np.ndarray
    stem: np.ndarray
    bottoms: np.ndarray
    heights: np.ndarray
    centres: np.ndarray
    radii: np.ndarray

    @classmethod
    def of(cls, xyz: np.ndarray, plant: np.ndarray, stem: np.ndarray) -> "Herbs":
        bottoms, centres = group_minima(xyz[:, 2], plant), group_means(xyz[:, :2], plant)
        radii = np.sqrt(group_means((xyz[:, :2] - centres[plant]) ** 2, plant).sum(axis=1))
        return cls(xyz, plant, stem, bottoms, group_maxima(xyz[:, 2], plant) - bottoms, centres, radii)


def find_feet(herbs: Herbs) -> np.ndarray:
    """(M,) the foot, from 1, of the nodes that lie on one; 0 for the rest."""
    z, feet = herbs.xyz[:, 2], np.zeros(len(herbs.xyz), int)
    bases = group_minima(np.where(herbs.stem, z, np.inf), herbs.plant)
    stands = bases < herbs.bottoms + HANGING * herbs.heights
    stands &= group_means(herbs.stem[:, None], herbs.plant)[:, 0] > SOME_STEM
    low = np.flatnonzero(
        herbs.stem & stands[herbs.plant] & (z < (bases + STUMP * herbs.heights)[herbs.plant])
    )
    if len(low) < 2:
        return feet
    xyz, tree = herbs.xyz[low], quick_tree(herbs.xyz[low])
    reach = max(TOUCH, 2 * float(np.median(tree.query(xyz, [min(4, len(low))])[0])))
    stump = clusters(tree, reach)
    owners, bottoms = commonest(stump, herbs.plant[low]), group_minima(xyz[:, 2], stump)
    lengths, heights = group_maxima(xyz[:, 2], stump) - bottoms, herbs.heights[owners]
    at_end = xyz[:, 2] <= (bottoms + END * lengths)[stump]
    ends = group_means(xyz[at_end], stump[at_end])
    rises = group_means(xyz, stump) - ends
    slopes = rises[:, :2] / rises[:, 2:].clip(min=0.5)
    ends[:, 2] = bottoms

    is_level = bottoms < bases[owners] + LEVEL * heights
    is_upright = (lengths > SHORTEST * heights) & (np.hypot(*slopes.T) < STEEP)
    is_foot = is_level & is_upright & _are_free(herbs, ends, 1.5 * reach)
    of_stump = np.zeros(len(ends), int)
    of_stump[is_foot] = 1 + _clumps(herbs, ends[is_foot], slopes[is_foot], owners[is_foot])
    feet[low] = of_stump[stump]
    return feet


def _are_free(herbs: Herbs, ends: np.ndarray, reach: float) -> np.ndarray:
    """(F,) bool: the (F, 3) ends that bear no leaf, and do not go on down as another plant's stem."""
    near = quick_tree(ends).sparse_distance_matrix(quick_tree(herbs.xyz), reach, output_type="ndarray")
    end, on_stem = near["i"], herbs.stem[near["j"]]
    goes_on = on_stem & (herbs.xyz[near["j"], 2] < ends[end, 2] - 1)
    nodes, stems, lower = (np.bincount(end, kind, len(ends)) for kind in (None, on_stem, goes_on))
    return np.asarray((stems > BARE * nodes) & (lower == 0))


def _clumps(herbs: Herbs, ends: np.ndarray, slopes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """(F,) groups, from 0, of the stumps of a plant that stand close together, or fan out from one crown."""
    same, radii = [], herbs.radii.clip(SLENDER * herbs.heights, STOUT * herbs.heights)[owners, None]
    for depth in np.linspace(0, BURIED, 4):
        places = (ends[:, :2] - slopes * depth * herbs.heights[owners, None]) / radii
        same.append(quick_tree(np.column_stack([places, owners])).query_pairs(APART, output_type="ndarray"))
    return components(len(ends), np.vstack(same).T)
