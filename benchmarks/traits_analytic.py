"""Errors of blade traits on curved leaves whose traits are known exactly.

PYTHONPATH=tests python benchmarks/traits_analytic.py
"""

import numpy as np
import polars as pl
from traits.analytic import scanned_leaves

from petiole.traits.blade import measure_blade

SIZES = ("area", "length", "width")


def main() -> None:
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


if __name__ == "__main__":
    main()
