"""Shreds of a rig or a room that pass for foliage point by point, but not as a plant."""

import numpy as np

from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.geometry.voxels import group_sums
from petiole.segmentation.sites import LabelledPart, Sites

DOUBTED = 0.1  # The mean probability of soil in a plant's sites. Most true plants have under 0.03.
OUTDONE = 4.0  # It must also be this many times the surest plant's, so that a hard scan keeps its plants.
HOPELESS = 0.33  # With more, it is no plant even if nothing is surer. Real plants in rigs get up to 0.23.
SIZEABLE = 0.2  # Of the largest plant. A smaller one, however sure, may itself be a shred.
SOME_STEM = 0.1  # Shreds have a smaller share of stem.
SPECK = 100  # Sites. So few show no leaves: the voxel is chosen so that one leaf has hundreds.
SOME_SOIL = 0.05  # A part with a smaller share of soil has no surroundings.


def without_shreds(sites: LabelledPart) -> LabelledPart:
    """The sites, with doubtful plants turned to soil."""
    if sites.soil is None:
        return sites
    shreds = find_shreds(sites, sites.ids[PLANT_ID], sites.soil, np.ones(len(sites.soil)))
    return sites.with_soil(shreds) if shreds.any() else sites


def find_shreds(sites: Sites, plants: np.ndarray, soil: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(S,) bool: the sites of doubtful plants, from each site's plant and its probability of soil.

    Any rod passes for a stem and any sheet for a leaf, so without two leaves a plant must leave little doubt.
    With them it goes if it is nearly as likely soil, or is stemless and far more doubtful than the surest.
    The scraps that belong to no plant are judged together, as one more.

    Args:
        weights: (S,) how many sites each stands for. Thinning spares a plant's stray, doubtful ones.
    """
    is_soil = sites.has_role(Role.GROUND)
    if not SOME_SOIL < np.average(is_soil, weights=weights) < 1:
        return np.zeros_like(is_soil)
    present, group = np.unique(plants[~is_soil], return_inverse=True)
    cues = np.column_stack([soil, sites.has_role(Role.STEM)])[~is_soil]
    sizes = np.bincount(group, weights[~is_soil])
    doubt, stem = group_sums(group, cues, weights[~is_soil]).T / sizes
    sizes *= present > 0
    surest = doubt[sizes > SIZEABLE * sizes.max()].min(initial=1)
    is_bare = (present > 0) & ((_leaf_counts(sites, ~is_soil, group) < 2) | (sizes < SPECK))
    is_outdone = (stem < SOME_STEM) & (doubt > OUTDONE * surest)
    is_weak = (doubt > DOUBTED) & (is_bare | is_outdone)
    is_shred = np.zeros_like(is_soil)
    is_shred[~is_soil] = (is_weak | (doubt > HOPELESS))[group]
    return is_shred


def _leaf_counts(sites: Sites, chosen: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(G,) the leaves in each group of the `chosen` sites. Endless, if the model numbers none."""
    if LEAF_ID not in sites.ids:
        return np.full(group.max() + 1, np.inf)
    leaves, first = np.unique(sites.ids[LEAF_ID][chosen], return_index=True)
    return np.bincount(group[first], leaves > 0, group.max() + 1)
