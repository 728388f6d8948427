"""The geometry of one plant and of its leaves."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from petiole.runtime.threads import in_threads
from petiole.traits import canopy
from petiole.traits.blade import Blade, measure_blade
from petiole.traits.branches import branch_angles
from petiole.traits.canopy import SPARSE_POINTS
from petiole.traits.columns import Row
from petiole.traits.compounds import whole_leaves
from petiole.traits.skeleton import Skeleton, trace
from petiole.traits.skin import with_skin_areas
from petiole.traits.soil import Soil
from petiole.traits.stem import Joint, Stem

SPARSE_ACROSS = 3.0  # Points.
COMPLETE = 0.85  # Chance leaves a whole blade 97% or more.
LOPSIDED = 0.2  # The share of a blade on one side of its midrib only, past which a part is missing.
ROUGH = 0.1  # Of the blade's width.
FOLIAGE_POINTS = 3000  # Enough to tell where the leaves are.


@dataclass(frozen=True)
class Plant:
    """A plant's (N, 3) points, with z up, in the unit of the results.

    Attributes:
        shoot: All of it above the soil, or a sample of that.
        blades: By leaflet id.
    """

    shoot: np.ndarray
    stem: np.ndarray
    blades: dict[int, np.ndarray]

    def skeleton(self) -> Skeleton | None:
        stride = 1 + sum(map(len, self.blades.values())) // FOLIAGE_POINTS
        foliage = np.vstack([np.zeros((0, 3)), *(xyz[::stride] for xyz in self.blades.values())])
        return trace(self.stem, foliage)


def measure_plant(plant: Plant, soil: Soil) -> tuple[Row, list[Row]]:
    """The plant's geometric traits and its blades'. Positions are (3,) arrays: base, centroid and joint."""
    clouds = list(plant.blades.values())
    shoot = plant.shoot[canopy.without_specks(plant.shoot)]
    skeleton = plant.skeleton()
    if skeleton:
        foot = skeleton.xyz[0] - (0, 0, skeleton.step / 3)
        seats, places = skeleton.seats(clouds)
        wholes = whole_leaves(skeleton, clouds, seats, places)
    else:
        foot = np.append(np.median(shoot[:, :2], axis=0), shoot[:, 2].min())
        places, wholes = np.tile(foot, (len(clouds), 1)), np.arange(len(clouds))
    sheets = list(in_threads(lambda blade: measure_blade(*blade), zip(clouds, places, strict=True)))
    blades = with_skin_areas(sheets, clouds, plant.stem)

    stem, joints = None, []
    if skeleton:
        leaflets = [np.flatnonzero(wholes == whole) for whole in np.unique(wholes)]
        ends = [members[skeleton.way[seats[members]].argmax()] for members in leaflets]
        if stem := Stem.bearing(skeleton, list(seats[ends])):
            for members, end in zip(leaflets, ends, strict=True):
                course = _course(places[end], blades[end], clouds[end], skeleton.step)
                joints.append(stem.joint(seats[end], course, seats[members]))

    corners, volume = canopy.hull(shoot)
    heights = shoot[:: 1 + len(shoot) // FOLIAGE_POINTS, 2]
    level = soil.level(foot, reach=np.ptp(corners, axis=0).max(), ceiling=np.quantile(heights, 0.75))
    ground = foot[2] if np.isnan(level) else level

    ranks = np.argsort(np.argsort([joint.way for joint in joints], kind="stable")) + 1
    leaves = []
    for (leaflet, xyz), blade, whole in zip(plant.blades.items(), blades, wholes, strict=True):
        leaf = {"leaflet_id": leaflet, "whole_leaf_id": whole + 1, **_blade_traits(xyz, blade)}
        leaf["height"] = leaf["centroid"][2] - ground
        if joints:
            leaf |= _joint_traits(joints[whole], ground) | {"rank": ranks[whole]}
        if not joints or np.isnan(leaf["joint_angle"]):
            leaf["flags"].add("no_joint")
        leaves.append(leaf)

    row = {"base": np.append(foot[:2], ground), "whole_leaf_count": len(set(wholes))}
    size, stalk = _canopy_traits(shoot, corners, volume, ground), _stem_traits(stem, joints, plant.stem)
    flags = size["flags"] | stalk["flags"] | ({"no_soil"} if np.isnan(level) else set())
    return row | size | stalk | {"flags": flags}, leaves


def _course(place: np.ndarray, blade: Blade | None, xyz: np.ndarray, step: float) -> np.ndarray:
    """(B, 3) the line along which a leaf goes on from the place where its blade is borne."""
    if blade is None:
        return np.vstack([place, xyz.mean(axis=0)])
    # The place is one of the thinned stem's points. The midrib's own start is finer, if the two agree.
    agree = np.linalg.norm(blade.midrib[0] - place) < step
    return np.vstack([blade.midrib[0] if agree else place, blade.midrib[2:]])


def _blade_traits(xyz: np.ndarray, blade: Blade | None) -> Row:
    if blade is None:
        return {"centroid": xyz.mean(axis=0), "flags": {"too_sparse"}}
    x, y, z = blade.midrib[-1] - blade.midrib[0]
    flags = {
        "sparse": len(xyz) < SPARSE_POINTS or blade.width < SPARSE_ACROSS * blade.spacing,
        "incomplete": blade.completeness < COMPLETE or blade.asymmetry > LOPSIDED,
        "not_a_sheet": blade.spread > ROUGH * blade.width,
    }
    return {
        "area": blade.area,
        "length": blade.length,
        "width": blade.width,
        "curvature": blade.curvature,
        "inclination": blade.inclination,
        "surface_inclination": blade.surface_inclination,
        "tilt_shares": blade.tilt_shares,
        "elevation": np.degrees(np.arctan2(z, np.hypot(x, y))),
        "azimuth": np.degrees(np.arctan2(y, x)) % 360,
        "centroid": blade.centroid,
        "completeness": blade.completeness,
        "flags": {flag for flag, raised in flags.items() if raised},
    }


def _joint_traits(joint: Joint, ground: float) -> Row:
    return {
        "joint": joint.xyz,
        "joint_height": joint.xyz[2] - ground,
        "joint_angle": joint.angle,
        "petiole_length": joint.petiole,
    }


def _canopy_traits(shoot: np.ndarray, corners: np.ndarray, volume: float, ground: float) -> Row:
    """From the shoot's (N, 3) points, and the (C, 3) corners and the volume of its hull."""
    if len(shoot) < SPARSE_POINTS or not np.ptp(corners, axis=0).any():
        return {"flags": {"too_sparse"}}
    return {
        "height": corners[:, 2].max() - ground,
        "width": canopy.width(corners),
        "hull_volume": volume,
        "projected_area": canopy.projected_area(shoot),
        "flags": {"flat"} if np.isnan(volume) else set(),
    }


def _stem_traits(stem: Stem | None, joints: list[Joint], xyz: np.ndarray) -> Row:
    if stem is None:
        return {"flags": {"no_stem"}}
    internodes, angles = stem.internodes(joints), branch_angles(stem)
    row: Row = {"stem_length": stem.length, "stem_diameter": stem.diameter(xyz, joints), "flags": set()}
    if np.isnan(row["stem_diameter"]):
        row["flags"].add("no_diameter")
    if len(internodes):
        row |= {"internode_lengths": _listed(internodes), "internode_mean": internodes.mean()}
    else:
        row["flags"].add("no_internodes")
    row["branch_count"] = len(angles)
    if angles:
        row |= {"branch_angles": _listed(angles), "branch_angle_mean": np.mean(angles)}
    return row


def _listed(values: Iterable[float]) -> str:
    return ";".join(f"{value:.4g}" for value in values)
