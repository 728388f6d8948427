"""The tables of traits. docs/traits.md defines every column and flag."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from petiole.core.notebook import Tables
from petiole.traits.tree_columns import FIELD_TREE_COLUMNS, STAND_COLUMNS, STEM_COLUMNS, TREE_COLUMNS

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
        "digital_biomass": pl.Float64,
        "leaf_angle_mean": pl.Float64,
        "leaf_angle_shares": pl.String,
        "blade_count": pl.Int32,
        "whole_leaf_count": pl.Int32,
        "stem_length": pl.Float64,
        "internode_lengths": pl.String,
        "internode_mean": pl.Float64,
        "stem_diameter": pl.Float64,
        "branch_count": pl.Int32,
        "branch_angles": pl.String,
        "branch_angle_mean": pl.Float64,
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

LEAF_COLUMNS = pl.Schema(
    {
        "plant_id": pl.Int32,
        "leaflet_id": pl.Int32,
        "unit": pl.String,
        "area": pl.Float64,
        "length": pl.Float64,
        "width": pl.Float64,
        "petiole_length": pl.Float64,
        "curvature": pl.Float64,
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


ORGAN_COLUMNS = pl.Schema(
    {
        "plant_id": pl.Int32,
        "class": pl.String,
        "organ_id": pl.Int32,
        "unit": pl.String,
        "centroid_x": pl.Float64,
        "centroid_y": pl.Float64,
        "centroid_z": pl.Float64,
        "height": pl.Float64,
        "length": pl.Float64,
        "width": pl.Float64,
        "volume": pl.Float64,
        "points": pl.Int64,
        "confidence": pl.Float64,
        "flags": pl.String,
    }
)

PLOT_COLUMNS = pl.Schema(
    {
        "unit": pl.String,
        "plants": pl.Int32,
        "ground_area": pl.Float64,
        "density": pl.Float64,
        "cover": pl.Float64,
        "height": pl.Float64,
        "max_height": pl.Float64,
        "leaf_area_index": pl.Float64,
        "flags": pl.String,
    }
)

COLOUR_COLUMNS = dict.fromkeys(
    ("red", "green", "blue", "hue", "green_index", "yellowed_share", "ndvi"), pl.Float64()
)

# The columns that each table always has, and those that it has only for some inputs.
COLUMNS = {
    "plants": PLANT_COLUMNS,
    "leaves": LEAF_COLUMNS,
    "organs": ORGAN_COLUMNS,
    "plots": PLOT_COLUMNS,
    "stems": STEM_COLUMNS,
    "field_trees": FIELD_TREE_COLUMNS,
}
OPTIONAL_COLUMNS = pl.Schema({**COLOUR_COLUMNS, **TREE_COLUMNS, **STAND_COLUMNS})


@dataclass(frozen=True, eq=False)
class Measurements(Tables):
    """Tables of traits. A trait that cannot be measured is null, and ``flags`` says why.

    Each table has its ``COLUMNS``. Then come those that depend on the input: ``OPTIONAL_COLUMNS``,
    ``points_NAME`` and ``NAME_count`` for each class of the user's own, and ``mean_FIELD``.

    Attributes:
        plants: A row per plant or tree.
        leaves: A row per blade.
        organs: A row per fruit or other counted organ.
        plots: A row for a cloud that holds several plants.
        stems: A row per fitted section of a tree's stem.
        field_trees: A row per tree of the user's stem map.
    """

    plants: pl.DataFrame = field(default_factory=COLUMNS["plants"].to_frame)
    leaves: pl.DataFrame = field(default_factory=COLUMNS["leaves"].to_frame)
    organs: pl.DataFrame = field(default_factory=COLUMNS["organs"].to_frame)
    plots: pl.DataFrame = field(default_factory=COLUMNS["plots"].to_frame)
    stems: pl.DataFrame = field(default_factory=COLUMNS["stems"].to_frame)
    field_trees: pl.DataFrame = field(default_factory=COLUMNS["field_trees"].to_frame)


def tabulate(rows: Iterable[Row], schema: Mapping[str, Any]) -> pl.DataFrame:
    """A table of rows whose ``flags`` are sets. Keys that are absent, and NaN, become null."""
    cells = [[_cell(row.get(name, set() if name == "flags" else None)) for name in schema] for row in rows]
    return pl.DataFrame(cells, schema=dict(schema), orient="row", strict=False)


def _cell(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return ";".join(sorted(value))
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    return None if isinstance(value, float) and math.isnan(value) else value
