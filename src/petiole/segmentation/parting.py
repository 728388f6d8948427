"""The last step: which plant each site belongs to."""

from dataclasses import replace

import numpy as np

from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.geometry.terrain import Terrain
from petiole.models.spec import ModelSpec
from petiole.segmentation import trees
from petiole.segmentation.offshoots import with_offshoots_joined
from petiole.segmentation.plants import Plants, part_herbs, with_whole_leaves
from petiole.segmentation.rows import parted_by_feet
from petiole.segmentation.shreds import without_shreds
from petiole.segmentation.sites import LabelledPart, Sites
from petiole.segmentation.stand import Stand

# In voxels, for a field of herbs that is parted one region at a time:
HERB_NODE = 2.0  # Its sites are thinned to this size,
HERB_MARGIN = 192.0  # and a region sees this far beyond its sides, which is the span of a tall maize's leaf.


def with_plants(
    predictor: Predictor, sites: LabelledPart, up: Up, stand: Stand | None, terrain: Terrain | None = None
) -> LabelledPart:
    """The sites with their plants, and with those that are only shreds of the surroundings turned to soil."""
    plants, unsure = find_plants(predictor, sites, up, stand, terrain)
    return without_shreds(replace(sites, ids={**sites.ids, PLANT_ID: plants}, unsure_plants=unsure))


def find_plants(
    predictor: Predictor, sites: Sites, up: Up, stand: Stand | None, terrain: Terrain | None
) -> Plants:
    """The plants of a part whose classes and organs are known."""
    if predictor.spec.trees and stand:
        return _trees(sites, up, stand, terrain)
    return _herbs(predictor, sites, up)


def node_size(spec: ModelSpec, stand: Stand) -> float:
    """The size, in voxels, to which sites may be thinned before `find_plants`."""
    return trees.NODE * stand.height / stand.voxel if spec.trees else HERB_NODE


def plant_margin(spec: ModelSpec, stand: Stand) -> float:
    """How far, in voxels, `find_plants` must see beyond the sites that it answers for."""
    return trees.MARGIN * stand.height / stand.voxel if spec.trees else HERB_MARGIN


def _herbs(predictor: Predictor, sites: Sites, up: Up) -> Plants:
    on_plant, plants = ~sites.has_role(Role.GROUND), np.zeros(len(sites.labels), np.int32)
    stem, leaves = sites.has_role(Role.STEM), sites.ids.get(LEAF_ID, np.zeros_like(plants))
    plants[on_plant], unsure = part_herbs(
        predictor, sites.points[on_plant], stem[on_plant], leaves[on_plant], up.vector @ sites.frame.axes
    )
    plants = with_offshoots_joined(sites, plants, up)
    plants, tangled = parted_by_feet(sites.upright(up), plants, leaves, stem, ~on_plant, unsure)
    if len(tangled):
        plants = with_whole_leaves(plants, leaves)
    return plants, (unsure | set(tangled.tolist())) & set(np.unique(plants).tolist())


def _trees(sites: Sites, up: Up, stand: Stand, terrain: Terrain | None) -> Plants:
    heights = terrain.heights(sites.positions(up)) / stand.voxel if terrain else None
    found = trees.split_trees(
        sites.points.xyz, sites.has_role(Role.STEM), heights, stand.height / stand.voxel
    )
    return found.ids, frozenset()
