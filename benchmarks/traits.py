"""Errors of the traits of herbs, against real measurements and exact truth."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from traits.analytic import scanned_leaves

import petiole
from petiole import Cloud
from petiole.core.result import Segmentation
from petiole.io import read
from petiole.simulation.folder import read_truths
from petiole.simulation.labels import label_fields
from petiole.simulation.parts import Organ, Part, Surface
from petiole.simulation.scenes import scene
from petiole.simulation.truth import Truth
from petiole.traits import from_labels, measure
from petiole.traits.blade import measure_blade, tilt

UNITS = {"meshmaize": "cm", "phonemaize": "m"}
CM2 = 1e4

TRUE_CLASSES = {1: "soil", 2: "stem", 3: "leaf", 4: "fruit", 5: "stem", 6: "stem", 7: "stem"}
SIZES = ("area", "length", "width")
POINTS = 40_000


def area_ratios(
    result: petiole.Segmentation, unit: str, measured: dict[int, float]
) -> tuple[list[float], float]:
    """The ratio to the measured area of each leaf that is found, and of the plant."""
    leaves = measure(result, unit).leaves.drop_nulls("area")
    areas = dict(leaves["leaflet_id", "area"].iter_rows())
    found = matches(result.cloud.fields["true_instance"], result.instances)
    ratios = [CM2 * areas[found[leaf]] / area for leaf, area in measured.items() if found.get(leaf) in areas]
    return ratios, CM2 * leaves["area"].sum() / sum(measured.values())


def spread(ratios: list[float]) -> str:
    percent = 100 * (np.array(ratios) - 1)
    median, worst_tenth = np.quantile(np.abs(percent), [0.5, 0.9])
    return (
        f"{len(ratios):3}: {median:4.1f}% (signed {np.median(percent):+5.1f}%, 90% within {worst_tenth:.0f}%)"
    )


def leaf_areas(folder: Path, true_labels: bool = False) -> None:
    """Errors of leaf areas against measured ones, from true labels and end to end.

    The folder holds leaf_areas.csv and the maize scans that it names, with z up. End to end, a leaf counts if
    it is found at an IoU over a half, and a plant's area is the sum of all that is found.
    """
    table = pl.read_csv(folder / "leaf_areas.csv")
    true_fields = {"label_field": "true_class", "instance_field": "true_instance"}
    labellers = {"true labels": lambda cloud: from_labels(cloud, up="z", **true_fields)}
    if not true_labels:
        labellers["end to end"] = lambda cloud: petiole.segment(cloud, up="z")
    for kind, unit in UNITS.items():
        files = table.filter(pl.col("file").str.starts_with(kind)).partition_by("file")
        for name, label in labellers.items():
            leaves, plants = [], []
            for rows in files:
                result = label(petiole.read(folder / rows["file"][0]))
                found, whole = area_ratios(result, unit, dict(rows["true_instance", "area_cm2"].iter_rows()))
                leaves += found
                plants.append(whole)
            print(f"{kind:10} {name:11}  leaves {spread(leaves)}  plants {spread(plants)}", flush=True)


def blades() -> None:
    """Errors of blade traits on curved leaves whose traits are known exactly."""
    rows = []
    for (shape, sampling, points, scan), truth, xyz in scanned_leaves(1000):
        blade = measure_blade(xyz, np.zeros(3))
        errors = {f"{name} %": 100 * abs(getattr(blade, name) / truth[name] - 1) for name in SIZES}
        errors["inclination"] = abs(blade.inclination - truth["inclination"])
        rows.append(
            {"all": "all", "shape": shape, "sampling": sampling, "points": points, "scan": scan} | errors
        )
    table = pl.DataFrame(rows)
    pl.Config(float_precision=1, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True)
    for key in ("all", "points", "shape", "sampling", "scan"):
        print(table.group_by(key, maintain_order=True).agg(pl.len(), pl.col(pl.Float64).median()))


def matches(true_ids: np.ndarray, found_ids: np.ndarray) -> dict[int, int]:
    """For each true id, the found one that overlaps it with an IoU above a half, if any does."""
    both = (true_ids > 0) & (found_ids > 0)
    (true, found), shared = np.unique([true_ids[both], found_ids[both]], axis=1, return_counts=True)
    union = np.bincount(true_ids)[true] + np.bincount(found_ids)[found] - shared
    return dict(zip(true[2 * shared > union].tolist(), found[2 * shared > union].tolist(), strict=True))


def compare(result: Segmentation, truth: Truth) -> tuple[list[dict], list[dict]]:
    """A row for each true plant and each true blade, with what was measured of it, if it was found."""
    tables, fields = measure(result, "m"), result.cloud.fields
    plants = {row["plant_id"]: row for row in tables.plants.to_dicts()}
    leaves = {row["leaflet_id"]: row for row in tables.leaves.to_dicts()}
    plant_of = matches(fields["true_plant"], result.plant_ids)
    leaf_of = matches(fields["true_instance"], result.instances)

    def rows(records: list, key: str, found: dict[int, dict], match: dict[int, int]) -> Iterator[dict]:
        for record in records:
            true = {f"true_{name}": value for name, value in record.model_dump().items()}
            yield {"sensor": truth.sensor, **true, **found.get(match.get(getattr(record, key), -1), {})}

    plant_rows = list(rows(truth.plants, "plant_id", plants, plant_of))
    for row in plant_rows:
        row["true_leaf_area"] = sum(
            leaf.area for leaf in truth.leaves if leaf.plant_id == row["true_plant_id"]
        )
        row["in_row"], row["split_right"] = len(truth.plants) > 1, len(plants) == len(truth.plants)
    return plant_rows, list(rows(truth.leaves, "leaflet_id", leaves, leaf_of))


def error(name: str) -> pl.Expr:
    return (100 * (pl.col(name) / pl.col(f"true_{name}") - 1).abs()).median().alias(f"{name} %")


def r_squared(name: str) -> pl.Expr:
    """About the line of equality, not about a fitted one."""
    true = pl.col(f"true_{name}").filter(pl.col(name).is_not_null())
    return (1 - ((pl.col(name).drop_nulls() - true) ** 2).mean() / true.var(0)).alias(f"{name} R2")


def within_one(name: str, true: str) -> pl.Expr:
    """A plant that was not found counts as wrong."""
    return ((pl.col(name) - pl.col(true)).abs() <= 1).fill_null(False).mean().alias(f"{name} +-1")


def show(table: pl.DataFrame, subsets: dict[str, pl.Expr], scores: list[pl.Expr]) -> None:
    parts = [
        table.filter(keep).select(pl.lit(name).alias(""), pl.len(), *scores) for name, keep in subsets.items()
    ]
    print(pl.concat(parts, how="vertical_relaxed"))


def traits(scans: Path, segmented: Path | None = None) -> None:
    """Errors of traits on a folder of `petiole simulate`: from true labels, or from `petiole segment`'s."""
    plants, leaves = [], []
    labels = {"label_field": "true_class", "instance_field": "true_instance", "classes": TRUE_CLASSES}
    for name, truth in read_truths(scans).items():
        cloud = read(next((segmented or scans).glob(f"{name}.*")))
        found = compare(from_labels(cloud, up="z", **({} if segmented else labels)), truth)
        plants += found[0]
        leaves += found[1]

    pl.Config(
        float_precision=3, tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, tbl_hide_column_data_types=True
    )
    everything = {"all": pl.lit(True)}
    sensors = {name: pl.col("sensor") == name for name in sorted({row["sensor"] for row in leaves})}
    tilt = (pl.col("inclination") - pl.col("true_inclination")).abs().median()
    show(
        pl.DataFrame(leaves, infer_schema_length=None),
        everything | {"no flag": pl.col("flags") == "", "flagged": pl.col("flags") != ""} | sensors,
        [pl.col("area").is_not_null().mean().alias("measured"), *map(error, SIZES), tilt, r_squared("area")],
    )
    kinds = {
        "compound": pl.col("true_leaflets") > pl.col("true_leaves"),
        "fruiting": pl.col("true_fruits") > 0,
        "single": ~pl.col("in_row"),
        "in a row": pl.col("in_row"),
    }
    counts = [within_one("whole_leaf_count", "true_leaves"), within_one("fruit_count", "true_fruits")]
    show(
        pl.DataFrame(plants, infer_schema_length=None),
        everything | kinds | sensors,
        [pl.col("split_right").mean(), error("height"), error("leaf_area"), r_squared("leaf_area"), *counts],
    )


def hull_and_length(parts: list[Part]) -> tuple[float, float]:
    hull = ConvexHull(np.concatenate([part.triangles for part in parts]).reshape(-1, 3))
    return hull.volume, pdist(hull.points[hull.vertices]).max()


def mesh_errors(parts: list[Part], rng: np.random.Generator) -> Iterator[tuple[str, float]]:
    surface = Surface(parts)
    xyz, faces = surface.sample(rng, POINTS)
    owner = surface.owner[faces]
    truth = label_fields(parts, owner)
    fields = {"plant_organ": truth["true_class"], "plant_id": truth["true_plant"]}
    fields |= {"leaflet_id": truth["true_instance"], "fruit_id": truth["true_fruit"]}
    tables = measure(from_labels(Cloud(xyz, fields), classes=TRUE_CLASSES, up="z"))
    plant = tables.plants.row(0, named=True)

    of_leaves = np.array([part.organ == Organ.LEAF for part in parts])[surface.owner]
    tilts, areas = tilt(surface.normals[of_leaves].T), surface.areas[of_leaves]
    shares = np.histogram(tilts, 9, (0, 90), weights=areas / areas.sum())[0]
    yield "leaf_angle_mean, degrees", plant["leaf_angle_mean"] - np.average(tilts, weights=areas)
    found = np.array(plant["leaf_angle_shares"].split(";"), float)
    yield "leaf_angle_shares, % of the area in another class", 50 * np.abs(found - shares).sum()
    height = np.ptp(surface.triangles[..., 2])
    true_area = sum(part.size.area for part in parts if part.size)
    yield "digital_biomass, %", 100 * (plant["digital_biomass"] / (true_area * height) - 1)

    for organ in tables.organs.to_dicts():
        volume, length = hull_and_length([parts[owner[truth["true_fruit"] == organ["organ_id"]][0]]])
        yield "fruit volume, %", 100 * (organ["volume"] / volume - 1)
        yield "fruit length, %", 100 * (organ["length"] / length - 1)
    for leaf in tables.leaves.drop_nulls(["petiole_length", "length"]).to_dicts():
        blade = parts[owner[truth["true_instance"] == leaf["leaflet_id"]][0]]
        others = [part for part in parts if part.compound == blade.compound and part is not blade]
        if others and not any(part.size for part in others):
            chord = hull_and_length(others)[1]
            if chord > blade.size.length / 4:
                yield "petiole_length against its chord, %", 100 * (leaf["petiole_length"] / chord - 1)


def meshes(species: str = "tomato,capsicum,eggplant,cheeseweed,maize", plants: int = 3) -> None:
    """Errors of leaf angles, petioles and fruit against the simulator's own meshes, sampled all round."""
    found = defaultdict(list)
    for kind in species.split(","):
        for seed in range(plants):
            rng = np.random.default_rng(seed)
            for name, value in mesh_errors(scene(rng, kind, "none", 1), rng):
                found[name].append(value)
    for name, values in found.items():
        print(
            f"{name:52} {len(values):4}: {np.median(np.abs(values)):5.1f} (signed {np.median(values):+.1f})"
        )
