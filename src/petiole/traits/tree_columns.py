"""The columns and flags that only trees have. docs/inventory.md defines them."""

import polars as pl


def _floats(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.Float64())


TREE_COLUMNS = pl.Schema(
    {
        **_floats("dbh", "dbh_arc", "dbh_residual", "lean", "stem_volume"),
        **_floats("crown_base", "crown_area", "crown_volume"),
        "in_stand": pl.Boolean(),
        "points_wood": pl.Int64(),
        "points_ground": pl.Int64(),
        **_floats("wood_share", "leaf_share", "ground_share"),
    }
)

MATCH_COLUMNS = pl.Schema(
    {
        **dict.fromkeys(("field_trees", "field_matched", "field_extra"), pl.Int32()),
        **_floats("dbh_bias", "dbh_rmse", "height_bias", "height_rmse"),
    }
)

STAND_COLUMNS = pl.Schema(
    {
        **_floats("stems_per_ha", "basal_area_per_ha", "quadratic_mean_dbh", "dominant_height"),
        "stems_measured": pl.Int32(),
        **MATCH_COLUMNS,
    }
)

STEM_COLUMNS = pl.Schema(
    {
        "plant_id": pl.Int32(),
        "unit": pl.String(),
        "height": pl.Float64(),
        "breast": pl.Boolean(),
        **_floats("diameter", "arc", "residual", "x", "y", "z"),
        "points": pl.Int64(),
        "outline": pl.String(),
    }
)

FIELD_TREE_COLUMNS = pl.Schema(
    {
        "tree": pl.String(),
        **_floats("x", "y"),
        "plant_id": pl.Int32(),
        **_floats("distance", "field_dbh", "dbh", "dbh_error", "field_height", "height", "height_error"),
    }
)

TREE_FLAGS = {
    "no_ground": "There is no ground under the tree: its height is from the lower end of its stem.",
    "no_dbh": "No section at breast height can be trusted: too little is seen, or it is not round.",
    "interpolated_dbh": "Breast height is hidden, so the DBH is from the sections below and above it.",
    "no_units": "The units are unknown, so there is no DBH and nothing by the hectare: give --units.",
    "edge": "The crown reaches the edge of the scan or crosses the boundary: part of it may be missing.",
    "outside": "The foot is outside the boundary, so the tree does not count in the stand.",
    "not_a_tree": "It is under 1 m tall, or has leaves as large as a herb's: try --model organs.",
    "not_parted": "The row is of a whole plot, which has no plant_id: run segment to number its trees.",
    "no_boundary": "The plot's area is that of the scan, so its figures by area are rough: give --boundary.",
    "partly_scanned": "Over 5% of the area within the boundary was not scanned.",
    "unmeasured_stems": "Some trees have no DBH, and add nothing to the basal area.",
}
