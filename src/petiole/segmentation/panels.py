"""Boards, cards and seats: flat like leaves from close by, but with four square corners."""

import numpy as np

from petiole.core.classes import LEAF_ID, PLANT_ID, Role
from petiole.geometry.axes import principal_axes
from petiole.geometry.graphs import groups
from petiole.segmentation.sites import LabelledPart

ENOUGH = 100  # Fewer sites show no corners.
FLAT = 0.15  # Its spread across its plane, over that along its width. This allows for thickness and noise.
SQUARE = 0.93  # Of the least rectangle around it. An ellipse fills 0.79.
OBLONG = 3.0  # A longer rectangle may be a piece of a grass leaf.


def without_panels(sites: LabelledPart) -> LabelledPart:
    """The sites, with each plant turned to soil that has no stem, and only flat rectangles for leaves."""
    if sites.soil is None or LEAF_ID not in sites.ids or not sites.has_role(Role.GROUND).any():
        return sites
    plants, leaves, xyz = sites.ids[PLANT_ID], sites.ids[LEAF_ID], sites.points.xyz
    stemless = np.where(np.isin(plants, plants[sites.has_role(Role.STEM)]), 0, plants)
    made = []
    for plant, rows in groups(stemless).items():
        blades = groups(leaves[rows]).values()
        if blades and all(is_panel(xyz[rows[blade]]) for blade in blades):
            made.append(plant)
    return sites.with_soil(np.isin(plants, made)) if made else sites


def is_panel(xyz: np.ndarray) -> bool:
    """Whether (N, 3) points fill a flat rectangle."""
    if len(xyz) < ENOUGH:
        return False
    (length, width, across), axes = principal_axes((xyz - xyz.mean(axis=0)).T)
    if across > FLAT * width or length > OBLONG * width:
        return False
    import shapely  # Few scans get this far, so the others need not wait for it.

    outline = shapely.multipoints(xyz @ axes[:, :2]).convex_hull
    return bool(outline.area > SQUARE * outline.minimum_rotated_rectangle.area)
