"""A shoot's tip or a clump of a crown can pass for a small plant, but it stands on nothing."""

import numpy as np

from petiole.core.classes import LEAF_ID, Role
from petiole.core.up import Up
from petiole.geometry.graphs import groups
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.voxels import rms_radius
from petiole.segmentation.bodies import main_body
from petiole.segmentation.sites import Sites

SMALL = 1 / 8  # Of its host's sites. The tips in real frames have up to a tenth,
CLUMP = 0.4  # and the stemless clumps of a dense crown up to a third.
STREAK = 0.002  # A lesser piece is the pixels that trail from a leaf down to the bench.
LOWS = (0, 0.1)  # Quantiles of height. Such pixels may trail from a clump, so its very lowest will not do.
HOSTS = 6  # The nearest plants that are tried.
SOME_STEM = 0.05  # A whole plant has this share of stem, and two leaves.
STANDING, FOOTING = 0.4, 1.5  # It stands on this much soil, for each site of its own, within these radii.

# In radii of the host:
WITHIN = 2.5  # How far its centre may lie from the host's, in plan.
ALOFT = 0.25  # Plants on one bench differ by less in their lowest points.
TOUCHING, NEAR = 0.04, 0.8  # Gaps. A thin shoot does not show from above, which leaves its tip adrift.


def with_offshoots_joined(sites: Sites, plants: np.ndarray, up: Up) -> np.ndarray:
    """The (S,) plants of the sites, with each offshoot given to the larger plant that it hangs on."""
    members = groups(plants)
    if len(members) < 2:
        return plants
    xyz, rows = sites.upright(up), list(members.values())
    pairs = _small_beside_large(xyz, rows)
    if not len(pairs):
        return plants
    soil, joined = quick_tree(xyz[sites.has_role(Role.GROUND)]), plants.copy()
    stem, leaves = sites.has_role(Role.STEM), sites.ids.get(LEAF_ID, np.zeros_like(plants))
    for small, large in pairs:
        own, host = main_body(xyz[rows[small]]), xyz[rows[large]]
        foot, radius = own[own[:, 2].argmin()], rms_radius(host)
        footing = soil.query_ball_point(foot, FOOTING * rms_radius(own), return_length=True)
        is_aloft = (np.quantile(own[:, 2], LOWS) - np.quantile(host[:, 2], LOWS)).max() > ALOFT * radius
        has_stem = stem[rows[small]].mean() > SOME_STEM
        is_whole = has_stem and np.count_nonzero(np.unique(leaves[rows[small]])) > 1
        if len(own) < STREAK * len(host):
            reach = NEAR
        elif footing > STANDING * len(own):
            reach = 0
        elif len(own) > SMALL * len(host):
            reach = TOUCHING * (is_aloft and not has_stem)
        elif is_aloft:  # With no soil in the scan, a whole plant may stand on a shelf that was cut away.
            reach = TOUCHING if is_whole and not soil.n else NEAR
        else:  # Likewise, this one may stand where its neighbour does.
            reach = TOUCHING * bool(soil.n)
        if reach and np.isfinite(quick_tree(host).query(own, distance_upper_bound=reach * radius)[0]).any():
            joined[rows[small]] = joined[rows[large][0]]
    return joined


def _small_beside_large(xyz: np.ndarray, rows: list[np.ndarray]) -> np.ndarray:
    """(E, 2) each plant that is near a larger one, and the nearest such; the largest first."""
    sizes = np.array([len(own) for own in rows])
    places = np.array([xyz[own, :2].mean(axis=0) for own in rows])
    radii = np.array([rms_radius(xyz[own]) for own in rows])
    distance, nearest = quick_tree(places).query(places, np.arange(1, min(HOSTS + 1, len(rows)) + 1))
    in_radii = np.where(sizes[:, None] < CLUMP * sizes[nearest], distance / radii[nearest].clip(1), np.inf)
    small = np.flatnonzero(in_radii.min(axis=1) < WITHIN)
    small = small[np.argsort(-sizes[small], kind="stable")]
    return np.column_stack([small, nearest[small, in_radii[small].argmin(axis=1)]])
