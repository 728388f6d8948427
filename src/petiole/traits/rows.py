"""One plant's rows in the tables: its geometry, with ids, counts, confidence and flags."""

from dataclasses import dataclass

import numpy as np

from petiole.core.classes import FRUIT_ID
from petiole.traits.columns import Row
from petiole.traits.doubt import doubt
from petiole.traits.flags import UNSURE
from petiole.traits.lattice import PROBES, is_coarse, rounding_step, without_overhang
from petiole.traits.organ import measure_organ
from petiole.traits.plant import Plant, measure_plant
from petiole.traits.scene import Members, Scene

SHOOT_POINTS = 100_000  # A sample that has a shoot's outline, and bounds the time for its hull.
PLAUSIBLE_METRES = (0.004, 10.0)  # From a seedling to a vine. Beyond, the units are more likely wrong.
UNNUMBERED = 0.05  # Of the leaf points.
INCOMPLETE = 0.25  # Of the leaf area.


@dataclass(frozen=True)
class PlantRows:
    """A plant's row, and those of its parts. Under ``rows``, each has its points' rows in the cloud."""

    plant: Row
    leaves: list[Row]
    organs: list[Row]


def plant_rows(scene: Scene, plant_id: int) -> PlantRows:
    members = scene.members(plant_id)
    blades, rounded = _blade_clouds(scene, members)
    points = Plant(scene.upright(members.shoot, SHOOT_POINTS), scene.upright(members.stem), blades)
    plant, leaves = measure_plant(points, scene.soil)
    organs = [
        {"class": name, "organ_id": number, "rows": rows, **measure_organ(scene.upright(rows))}
        for name, numbered in members.organs.items()
        for number, rows in numbered.items()
    ]
    for organ in organs:
        organ["height"] = organ["centroid"][2] - plant["base"][2]
    for leaf in leaves:
        leaf["rows"] = members.blades[leaf["leaflet_id"]]
        if leaf["leaflet_id"] in rounded:
            leaf["flags"].add("rounded")
    plant["rows"] = members.shoot
    for row in (plant, *leaves, *organs):
        _add_common(row, scene, plant_id)

    plant |= _settings(scene)
    plant |= {f"points_{name}": count for name, count in scene.count_classes(members.shoot).items()}
    plant |= {f"{name}_count": len(numbered) for name, numbered in members.organs.items()}
    _add_leaf_totals(plant, leaves, len(members.foliage))
    plant["flags"] |= _scene_flags(scene, plant) | ({"rounded"} if rounded else set())
    flagged = float(np.mean([bool(leaf["flags"]) for leaf in leaves] or [True]))
    some = members.shoot[:: 1 + len(members.shoot) // SHOOT_POINTS]
    plant["doubt"] = doubt(scene.labels[some], scene.result.confidence[some], flagged)
    return PlantRows(plant, leaves, organs)


def no_plant_row(scene: Scene) -> Row:
    """The row of a cloud that holds no plant, so that its file still shows in the table."""
    counts = {f"points_{name}": count for name, count in scene.soil_counts.items()}
    row = {"plant_id": 0, "unit": scene.unit, "points": 0, "doubt": 1.0, "flags": {"no_plant"}}
    return row | _settings(scene) | counts


def _blade_clouds(scene: Scene, members: Members) -> tuple[dict[int, np.ndarray], set[int]]:
    """Each blade's upright (N, 3) points, and the blades whose coordinates were coarsely rounded."""
    step = rounding_step(scene.xyz.take(members.foliage[:: 1 + len(members.foliage) // PROBES], axis=0))
    clouds, rounded = {}, set()
    for leaflet, rows in members.blades.items():
        xyz = scene.xyz.take(rows, axis=0)
        if is_coarse(step, xyz):
            xyz = without_overhang(xyz, step)
            rounded.add(leaflet)
        clouds[leaflet] = scene.to_upright(xyz)
    return clouds, rounded


def _settings(scene: Scene) -> Row:
    up = scene.result.up
    return {"status": "ok", "up": up.name, "up_source": up.source, "voxel": scene.result.voxel}


def _add_common(row: Row, scene: Scene, plant_id: int) -> None:
    """Add the columns that all tables share, with positions in the file's coordinates."""
    row |= {"plant_id": plant_id, "unit": scene.unit, "points": len(row["rows"])}
    confidence = scene.result.confidence.take(row["rows"])
    known = confidence[np.isfinite(confidence)]
    if len(known):
        row["confidence"] = known.mean(dtype=float)
        if row["confidence"] < UNSURE:
            row["flags"].add("low_confidence")
    for name in row.keys() & {"base", "centroid", "joint"}:
        row[f"{name}_x"], row[f"{name}_y"], row[f"{name}_z"] = scene.to_file(row[name])


def _scene_flags(scene: Scene, plant: Row) -> set[str]:
    size = max(plant.get("height", np.nan), plant.get("width", np.nan))
    least, most = PLAUSIBLE_METRES
    flags = {
        "no_fruit_class": FRUIT_ID not in scene.counted.values(),
        "implausible_size": scene.unit == "m" and (size < least or size > most),
        "free_up": scene.result.up.source == "free",
        "unsure_parting": plant["plant_id"] in scene.result.unsure_plants,
    }
    return {flag for flag, raised in flags.items() if raised}


def _add_leaf_totals(plant: Row, leaves: list[Row], leaf_points: int) -> None:
    """Sum a plant's leaves into its row, with flags for whatever the sum leaves out."""
    measured = [leaf for leaf in leaves if "area" in leaf]
    areas = np.array([leaf["area"] for leaf in measured])
    plant["blade_count"] = len(leaves)
    if measured or not leaf_points:
        plant["leaf_area"] = areas.sum()
        plant["digital_biomass"] = areas.sum() * plant.get("height", np.nan)
    if measured:
        shares = np.average([leaf["tilt_shares"] for leaf in measured], axis=0, weights=areas)
        plant["leaf_angle_shares"] = ";".join(f"{share:.3f}" for share in shares)
        plant["leaf_angle_mean"] = np.average(
            [leaf["surface_inclination"] for leaf in measured], weights=areas
        )
    if leaf_points and not leaves:
        plant["blade_count"] = plant["whole_leaf_count"] = None
    incomplete_area = sum(leaf["area"] for leaf in measured if "incomplete" in leaf["flags"])
    flags = {
        "no_leaves": not leaf_points,
        "unnumbered_leaves": sum(leaf["points"] for leaf in leaves) < (1 - UNNUMBERED) * leaf_points,
        "unmeasured_leaves": len(measured) < len(leaves),
        "incomplete_leaves": incomplete_area > INCOMPLETE * areas.sum(),
    }
    plant["flags"] |= {flag for flag, raised in flags.items() if raised}
