"""What the shape of a cloud of trees tells without labels: which way is up, and whether it is a herb."""

import numpy as np
from scipy.spatial import KDTree

from petiole.core.up import AXES, Up
from petiole.geometry.cylinders import fit_cylinder
from petiole.geometry.floor import column_keys
from petiole.geometry.graphs import subsample, unit
from petiole.geometry.terrain import find_terrain
from petiole.geometry.voxels import voxelise

USUAL_UP = Up(AXES["z"], "found")
POINTS = 40_000  # Enough for the butt of a stem to show as round.
BUTT = 0.08  # Of the height: stems are sought in this lowest part of a cloud.
COLUMN = 1 / 25  # Of the height: wide enough to hold a leaning stem through that part.
STEM_RADII, NOISE = (0.002, 0.04), 0.001  # Of the height.
LEAST_BARK = 0.005  # Of the points. The hollow tips of conifers, seen from the air, give less.
LEAF = 1 / 30  # Of the height: a herb's leaves are flat over this radius, and a tree's crown is not.
HERB = 0.08  # Of places that are so flat. Real trees and plots have up to 0.04, and most herbs over 0.2.
FLAT = 0.06  # The variance across a blade, over that along it: a quarter as thick as it is wide.


def find_tree_up(xyz: np.ndarray) -> Up:
    """The axis along which (N, 3) finite points stand on ground or on stems: z, unless only another fits."""
    ups = [Up(AXES[name], "found") for name in ("z", "y", "-y", "-z", "x", "-x")]
    xyz = xyz[subsample(len(xyz), POINTS)]
    if len(xyz) < 100:
        return USUAL_UP
    xyz = xyz - np.median(xyz, axis=0)
    if _has_ground(xyz):
        return USUAL_UP
    bark = [_bark_at_the_bottom(xyz @ up.frame.T) for up in ups]
    bark = [count * (count > LEAST_BARK * len(xyz)) for count in bark]
    if bark[0] > max(bark) / 4:
        return USUAL_UP
    on_ground = (up for up in ups[1:3] if _has_ground(xyz @ up.frame.T))  # Cameras have y up or down.
    return next(on_ground, ups[int(np.argmax(bark))])


def _has_ground(xyz: np.ndarray) -> bool:
    """Whether there is ground under most of the points, and not just a flat side of a crown or of a plot."""
    terrain = find_terrain(xyz, lambda: [xyz])
    return terrain is not None and terrain.seen.mean() > 0.75


def _bark_at_the_bottom(xyz: np.ndarray) -> int:
    """How many of the lowest points lie on upright cylinders."""
    bottom, top = np.quantile(xyz[:, 2], [0.0005, 0.9995])
    low = (xyz[xyz[:, 2] < bottom + BUTT * (top - bottom)] - [0, 0, bottom]) / ((top - bottom) or 1)
    column = np.unique(column_keys(low / COLUMN), return_inverse=True)[1]
    fullest = np.argsort(-np.bincount(column))[:3]
    middles = [low[column == number, :2].mean(axis=0) for number in fullest]
    return sum(_bark(low[np.linalg.norm(low[:, :2] - middle, axis=1) < COLUMN]) for middle in middles)


def _bark(butt: np.ndarray) -> int:
    """How many of these (N, 3) points lie on a stem: one that is plainly round at three levels of five."""
    slabs = [butt[butt[:, 2] // (BUTT / 6) == level] for level in range(1, 6)]
    if not all(map(len, slabs)):
        return 0
    centres = [np.median(slab, axis=0) for slab in slabs]
    axis, bark = unit(centres[2] - centres[0]), []
    for slab, centre in zip(slabs, centres, strict=True):
        stem = fit_cylinder(slab, centre, axis, STEM_RADII, NOISE)
        if stem and stem.is_shell(NOISE) and stem.bark > 0.5 * len(stem.across):
            bark.append(len(slab))
    return sum(bark) if len(bark) > 2 else 0


def is_herb(xyz: np.ndarray) -> bool:
    """Whether the (N, 3) upright points of plants lie mostly on sheets that are large for their height."""
    xyz = xyz[subsample(len(xyz), POINTS)]
    if len(xyz) < 100 or not (radius := LEAF * np.ptp(xyz[:, 2])):
        return False
    nodes = voxelise(xyz, radius / 2).centres
    probes = nodes[subsample(len(nodes), 1000)]
    near = KDTree(nodes, balanced_tree=False).query(probes, range(1, min(12, len(nodes)) + 1))[1]
    offsets = nodes[near] - nodes[near].mean(axis=1, keepdims=True)
    spreads = np.linalg.eigvalsh(offsets.mT @ offsets)
    return bool(np.mean(spreads[:, 0] < FLAT * spreads[:, 1]) > HERB)
