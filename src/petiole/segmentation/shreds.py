"""Shreds of a rig or a room that pass for foliage point by point, but not as a plant."""

import numpy as np

from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.geometry.graphs import group_means
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.voxels import group_sums
from petiole.segmentation.bodies import bodies
from petiole.segmentation.sites import LabelledPart, Sites

PLAIN = 0.05  # A site with a lower probability of soil is plainly plant.
DOUBTED = 0.1  # The mean probability of soil in a plant's sites. Most true plants have under 0.03.
HOPELESS = 0.33  # With more, it is no plant even if nothing is surer. Real plants in rigs get up to 0.23.
OUTDONE = 0.5  # Of the surest plant's share of plain sites. Most cloth has none, and small shreds up to 0.4.
SIZEABLE = 0.2  # Of the largest plant. A smaller one, however sure, may itself be a shred.
TRAY = 3  # So many sure plants show how far apart plants stand,
NEXT = 1.6  # and the next place is within this many times that, even across a corner.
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
    With them it goes if it is nearly as likely soil, or is far less plain than the surest and is in no tray.
    Far-flung pieces of a plant, or of the scraps that belong to none, are judged one by one.

    Args:
        weights: (S,) how many sites each stands for. Thinning spares a plant's stray, doubtful ones.
    """
    is_soil = sites.has_role(Role.GROUND)
    if not SOME_SOIL < np.average(is_soil, weights=weights) < 1:
        return np.zeros_like(is_soil)
    xyz = sites.points.xyz[~is_soil]
    keys, piece = np.unique(plants[~is_soil].astype(np.int64) * len(xyz) + bodies(xyz), return_inverse=True)
    owners = keys // len(xyz)
    sizes = np.bincount(piece, weights[~is_soil])
    cues = np.column_stack([soil, soil < PLAIN])[~is_soil]
    doubt, plain = group_sums(piece, cues, weights[~is_soil]).T / sizes
    plant = np.unique(owners, return_inverse=True)[1]
    plants_doubt = (np.bincount(plant, doubt * sizes) / np.bincount(plant, sizes))[plant]
    sizes *= owners > 0
    is_whole = (_leaf_counts(sites, ~is_soil, piece) >= 2) & (sizes >= SPECK)
    is_outdone = plain < OUTDONE * plain[sizes > SIZEABLE * sizes.max()].max(initial=0)
    is_outdone &= ~_in_a_tray(group_means(xyz, piece), is_whole & (doubt <= DOUBTED))
    is_bare = (owners > 0) & ~is_whole  # It shares its plant's doubt, or a shred would leave a sure speck.
    is_weak = is_outdone & (doubt > DOUBTED) | is_bare & (np.maximum(doubt, plants_doubt) > DOUBTED)
    is_shred = np.zeros_like(is_soil)
    is_shred[~is_soil] = (is_weak | (doubt > HOPELESS))[piece]
    return is_shred


def _in_a_tray(centres: np.ndarray, is_sure: np.ndarray) -> np.ndarray:
    """(G,) bool: the pieces that stand where a next plant would. A seedling from above is seldom plain."""
    if is_sure.sum() < TRAY:
        return np.zeros_like(is_sure)
    sure = quick_tree(centres[is_sure])
    pitch = np.median(sure.query(centres[is_sure], [2])[0])
    return np.asarray(sure.query(centres)[0] < NEXT * pitch)


def _leaf_counts(sites: Sites, chosen: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(G,) the leaves in each group of the `chosen` sites. Endless, if the model numbers none."""
    if LEAF_ID not in sites.ids:
        return np.full(group.max() + 1, np.inf)
    leaves, first = np.unique(sites.ids[LEAF_ID][chosen], return_index=True)
    return np.bincount(group[first], leaves > 0, group.max() + 1)
