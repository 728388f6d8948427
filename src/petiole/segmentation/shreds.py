"""Shreds of a rig or a room that pass for foliage point by point, but not as a plant."""

import numpy as np

from petiole.core.classes import PLANT_ID, Role
from petiole.geometry.graphs import group_means
from petiole.segmentation.sites import LabelledPart

DOUBTED = 0.12  # The mean probability of soil in a plant's sites. Most true plants have under 0.03.
OUTDONE = 4.0  # It must also be this many times the surest plant's, so that a hard scan keeps its plants.
HOPELESS = 0.33  # With more, it is no plant even if nothing is surer. Real plants in rigs get up to 0.27.
SIZEABLE = 0.2  # Of the largest plant. A smaller one, however sure, may itself be a shred.
SOME_STEM = 0.1  # Shreds have a smaller share of stem.
SOME_SOIL = 0.05  # A part with a smaller share of soil has no surroundings.


def without_shreds(sites: LabelledPart) -> LabelledPart:
    """The sites, with stemless plants turned to soil if they are far more doubtful than the surest one.

    So is any plant that is nearly as likely to be soil. The scraps that belong to no plant are judged as one more.
    """
    is_soil = sites.has_role(Role.GROUND)
    if sites.soil is None or not SOME_SOIL < is_soil.mean() < 1:
        return sites
    present, group = np.unique(sites.ids[PLANT_ID][~is_soil], return_inverse=True)
    cues = np.column_stack([sites.soil, sites.has_role(Role.STEM)])[~is_soil]
    doubt, stem = group_means(cues, group).T
    sizes = np.bincount(group) * (present > 0)
    surest = doubt[sizes > SIZEABLE * sizes.max()].min(initial=1)
    is_outdone = (doubt > max(DOUBTED, OUTDONE * surest)) & (stem < SOME_STEM)
    is_shred = np.zeros_like(is_soil)
    is_shred[~is_soil] = (is_outdone | (doubt > HOPELESS))[group]
    return sites.with_soil(is_shred)
