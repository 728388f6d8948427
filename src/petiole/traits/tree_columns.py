"""The columns and flags that only trees have. docs/traits.md defines them."""

import polars as pl

TREE_COLUMNS = pl.Schema(
    {
        "points_wood": pl.Int64,
        "points_ground": pl.Int64,
        "wood_share": pl.Float64,
        "leaf_share": pl.Float64,
        "ground_share": pl.Float64,
    }
)

STAND_COLUMNS = pl.Schema({"basal_area": pl.Float64})

STEM_COLUMNS = pl.Schema({"plant_id": pl.Int32, "unit": pl.String})

FIELD_TREE_COLUMNS = pl.Schema({"plant_id": pl.Int32})

TREE_FLAGS = {
    "no_ground": "There is no ground under the trees: the height is from their lowest point.",
}
