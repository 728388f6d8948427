"""Errors of traits on simulated scans, from their true labels or end to end.

    python benchmarks/traits_simulated.py SCANS...                       true labels
    python benchmarks/traits_simulated.py SCANS... --segmented LABELLED...

SCANS are folders that `petiole simulate` wrote; LABELLED are those that `petiole segment` made of them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from petiole.core.result import Segmentation
from petiole.io import read
from petiole.simulation.folder import read_truths
from petiole.simulation.truth import Truth
from petiole.traits import from_labels, measure

TRUE_CLASSES = {1: "soil", 2: "stem", 3: "leaf", 4: "fruit", 5: "stem", 6: "stem", 7: "stem"}
SIZES = ("area", "length", "width")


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--segmented", type=Path, nargs="+")
    arguments = parser.parse_args()
    plants, leaves = [], []
    for scans, folder in zip(arguments.scans, arguments.segmented or arguments.scans, strict=True):
        labels = {"label_field": "true_class", "instance_field": "true_instance", "classes": TRUE_CLASSES}
        for name, truth in read_truths(scans).items():
            cloud = read(next(folder.glob(f"{name}.*")))
            found = compare(from_labels(cloud, up="z", **({} if arguments.segmented else labels)), truth)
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


if __name__ == "__main__":
    main()
