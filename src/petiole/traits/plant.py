"""One plant's row of traits, and its leaves' rows."""

from dataclasses import dataclass

import numpy as np

from petiole.geometry.graphs import subsample
from petiole.runtime.threads import in_threads
from petiole.traits import canopy
from petiole.traits.blade import Blade, measure_blade
from petiole.traits.columns import Row
from petiole.traits.compounds import whole_leaves
from petiole.traits.skeleton import Skeleton, trace
from petiole.traits.stem import Joint, Stem

SPARSE_POINTS = 50
SPARSE_ACROSS = 3.0
COMPLETE = 0.85
LOPSIDED = 0.2
ROUGH = 0.1


@dataclass(frozen=True)
class Plant:
    """A plant's (N, 3) points, with z up, in the unit of the results.

    Attributes:
        shoot: All of it above the soil.
        soil: That of the whole cloud.
        blades: By leaflet id.
    """

    shoot: np.ndarray
    stem: np.ndarray
    soil: np.ndarray
    blades: dict[int, np.ndarray]

    def skeleton(self) -> Skeleton | None:
        foliage = np.vstack([np.zeros((0, 3)), *self.blades.values()])
        return trace(self.stem, foliage[subsample(len(foliage), 3000)])


def measure_plant(plant: Plant) -> tuple[Row, list[Row]]:
    """The plant's geometric traits and its blades'. Positions are (3,) arrays: base, centroid and joint."""
    clouds = list(plant.blades.values())
    skeleton = plant.skeleton()
    shoot = plant.shoot[canopy.without_specks(plant.shoot)]
    if skeleton:
        foot = skeleton.xyz[0] - (0, 0, skeleton.step / 3)
        seats, places = skeleton.seats(clouds)
        wholes = whole_leaves(skeleton, clouds, seats, places)
    else:
        foot = np.append(np.median(shoot[:, :2], axis=0), shoot[:, 2].min())
        places, wholes = np.tile(foot, (len(clouds), 1)), np.arange(len(clouds))
    blades = list(in_threads(lambda blade: measure_blade(*blade), zip(clouds, places, strict=True)))

    stem, joints = None, []
    if skeleton:
        ends = [
            max(np.flatnonzero(wholes == whole), key=skeleton.way[seats].take) for whole in np.unique(wholes)
        ]
        if stem := Stem.bearing(skeleton, list(seats[ends])):
            joints = [stem.joint(seats[end], _course(places[end], blades[end], clouds[end])) for end in ends]

    level = canopy.soil_level(plant.soil, foot, shoot)
    ground = foot[2] if np.isnan(level) else level
    ranks = np.argsort(np.argsort([joint.way for joint in joints], kind="stable")) + 1
    leaves = []
    for (leaflet, xyz), blade, whole in zip(plant.blades.items(), blades, wholes, strict=True):
        leaf = {"leaflet_id": leaflet, "whole_leaf_id": whole + 1, **_blade_traits(xyz, blade)}
        leaf["height"] = leaf["centroid"][2] - ground
        if joints:
            joint = joints[whole]
            leaf |= {"joint": joint.xyz, "joint_height": joint.xyz[2] - ground, "joint_angle": joint.angle}
            leaf["rank"] = ranks[whole]
        if not joints or np.isnan(leaf["joint_angle"]):
            leaf["flags"].add("no_joint")
        leaves.append(leaf)

    row = {"base": np.append(foot[:2], ground), "whole_leaf_count": len(set(wholes))}
    size, stalk = _canopy_traits(shoot, ground), _stem_traits(stem, joints, plant.stem)
    flags = size["flags"] | stalk["flags"] | ({"no_soil"} if np.isnan(level) else set())
    return row | size | stalk | {"flags": flags}, leaves


def _course(place: np.ndarray, blade: Blade | None, xyz: np.ndarray) -> np.ndarray:
    """(B, 3) the line along which a leaf goes on from the place where its blade is borne."""
    return np.vstack([place, blade.midrib[2:] if blade else xyz.mean(axis=0)])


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
        "inclination": blade.inclination,
        "surface_inclination": blade.surface_inclination,
        "elevation": np.degrees(np.arctan2(z, np.hypot(x, y))),
        "azimuth": np.degrees(np.arctan2(y, x)) % 360,
        "centroid": blade.centroid,
        "completeness": blade.completeness,
        "flags": {flag for flag, raised in flags.items() if raised},
    }


def _canopy_traits(shoot: np.ndarray, ground: float) -> Row:
    if len(shoot) < SPARSE_POINTS or not np.ptp(shoot, axis=0).any():
        return {"flags": {"too_sparse"}}
    volume = canopy.hull_volume(shoot)
    return {
        "height": shoot[:, 2].max() - ground,
        "width": canopy.width(shoot),
        "hull_volume": volume,
        "projected_area": canopy.projected_area(shoot),
        "flags": {"flat"} if np.isnan(volume) else set(),
    }


def _stem_traits(stem: Stem | None, joints: list[Joint], xyz: np.ndarray) -> Row:
    if stem is None:
        return {"flags": {"no_stem"}}
    row: Row = {"stem_length": stem.length, "stem_diameter": stem.diameter(xyz, joints), "flags": set()}
    if np.isnan(row["stem_diameter"]):
        row["flags"].add("no_diameter")
    internodes = stem.internodes(joints) if joints else np.zeros(0)
    if len(internodes):
        row["internode_lengths"] = ";".join(f"{length:.4g}" for length in internodes)
        row["internode_mean"] = internodes.mean()
    else:
        row["flags"].add("no_internodes")
    return row
