"""Shreds of a rig or a room that pass for foliage point by point, but not as a plant."""

import numpy as np

from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.geometry.graphs import group_means
from petiole.segmentation.sites import LabelledPart

DOUBTED = 0.12  # The mean probability of soil in a plant's sites. Most true plants have under 0.03.
OUTDONE = 4.0  # It must also be this many times the surest plant's, so that a hard scan keeps its plants.
HOPELESS = 0.33  # With more, it is no plant even if nothing is surer. Real plants in rigs get up to 0.23.
SIZEABLE = 0.2  # Of the largest plant. A smaller one, however sure, may itself be a shred.
SOME_STEM = 0.1  # Shreds have a smaller share of stem.
SOME_SOIL = 0.05  # A part with a smaller share of soil has no surroundings.


def is_surrounded(sites: LabelledPart) -> bool:
    """Whether they are herbs among soil, or anything else that may leave shreds."""
    return sites.soil is not None and bool(SOME_SOIL < sites.has_role(Role.GROUND).mean() < 1)


def without_shreds(sites: LabelledPart) -> LabelledPart:
    """The sites, with doubtful plants turned to soil.

    Those go that are nearly as likely to be soil, and stemless ones that are a lone leaf or far more doubtful
    than the surest plant. The scraps that belong to no plant are judged together, as one more.
    """
    if sites.soil is None or not is_surrounded(sites):
        return sites
    is_soil = sites.has_role(Role.GROUND)
    present, group = np.unique(sites.ids[PLANT_ID][~is_soil], return_inverse=True)
    cues = np.column_stack([sites.soil, sites.has_role(Role.STEM)])[~is_soil]
    doubt, stem = group_means(cues, group).T
    sizes = np.bincount(group) * (present > 0)
    surest = doubt[sizes > SIZEABLE * sizes.max()].min(initial=1)
    is_lone = (present > 0) & (_leaf_counts(sites, ~is_soil, group) < 2)
    is_weak = (doubt > DOUBTED) & (stem < SOME_STEM) & (is_lone | (doubt > OUTDONE * surest))
    is_shred = np.zeros_like(is_soil)
    is_shred[~is_soil] = (is_weak | (doubt > HOPELESS))[group]
    return sites.with_soil(is_shred)


def _leaf_counts(sites: LabelledPart, chosen: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(G,) the leaves in each group of the `chosen` sites. Endless, if the model numbers none."""
    if LEAF_ID not in sites.ids:
        return np.full(group.max() + 1, np.inf)
    leaves, first = np.unique(sites.ids[LEAF_ID][chosen], return_index=True)
    return np.bincount(group[first], leaves > 0, group.max() + 1)
