"""The two tables of traits. docs/traits.md defines every column and flag."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

Row = dict[str, Any]

PLANT_COLUMNS = pl.Schema(
    {
        "plant_id": pl.Int32,
        "status": pl.String,
        "unit": pl.String,
        "up": pl.String,
        "up_source": pl.String,
        "voxel": pl.Float64,
        "height": pl.Float64,
        "width": pl.Float64,
        "hull_volume": pl.Float64,
        "projected_area": pl.Float64,
        "leaf_area": pl.Float64,
        "blade_count": pl.Int32,
        "whole_leaf_count": pl.Int32,
        "stem_length": pl.Float64,
        "internode_lengths": pl.String,
        "internode_mean": pl.Float64,
        "stem_diameter": pl.Float64,
        "fruit_count": pl.Int32,
        "base_x": pl.Float64,
        "base_y": pl.Float64,
        "base_z": pl.Float64,
        "confidence": pl.Float64,
        "doubt": pl.Float64,
        "flags": pl.String,
        "points": pl.Int64,
        "points_soil": pl.Int64,
        "points_stem": pl.Int64,
        "points_leaf": pl.Int64,
        "points_fruit": pl.Int64,
    }
)

TREE_COLUMNS = pl.Schema(
    {
        "points_wood": pl.Int64,
        "points_ground": pl.Int64,
        "wood_share": pl.Float64,
        "leaf_share": pl.Float64,
        "ground_share": pl.Float64,
    }
)

LEAF_COLUMNS = pl.Schema(
    {
        "plant_id": pl.Int32,
        "leaflet_id": pl.Int32,
        "unit": pl.String,
        "area": pl.Float64,
        "length": pl.Float64,
        "width": pl.Float64,
        "inclination": pl.Float64,
        "surface_inclination": pl.Float64,
        "elevation": pl.Float64,
        "azimuth": pl.Float64,
        "height": pl.Float64,
        "centroid_x": pl.Float64,
        "centroid_y": pl.Float64,
        "centroid_z": pl.Float64,
        "joint_x": pl.Float64,
        "joint_y": pl.Float64,
        "joint_z": pl.Float64,
        "joint_height": pl.Float64,
        "joint_angle": pl.Float64,
        "rank": pl.Int32,
        "whole_leaf_id": pl.Int32,
        "completeness": pl.Float64,
        "points": pl.Int64,
        "confidence": pl.Float64,
        "flags": pl.String,
    }
)


@dataclass(frozen=True, eq=False)
class Measurements:
    """Traits of one cloud. A trait that cannot be measured is null, and ``flags`` says why.

    Attributes:
        plants: A row per plant: ``PLANT_COLUMNS``, for trees ``TREE_COLUMNS``, then ``points_<name>`` for
            each class of the user's own.
        leaves: A row per blade: ``LEAF_COLUMNS``.
    """

    plants: pl.DataFrame
    leaves: pl.DataFrame


def tabulate(rows: Iterable[Row], schema: Mapping[str, Any]) -> pl.DataFrame:
    """A table of rows whose ``flags`` are sets. Keys that are absent, and NaN, become null."""
    joined = [{**row, "flags": ";".join(sorted(row["flags"]))} for row in rows]
    columns = {name: [row.get(name) for row in joined] for name in schema}
    return pl.DataFrame(columns, schema=dict(schema), strict=False).fill_nan(None)
