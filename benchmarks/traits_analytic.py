"""Errors of blade traits on curved leaves whose traits are known exactly.

PYTHONPATH=tests python benchmarks/traits_analytic.py
"""

from itertools import product

import numpy as np
import polars as pl
from traits.analytic import SAMPLINGS, SHAPES, random_leaf

from petiole.traits.blade import measure_blade

POINTS = (100, 500, 2500)
# Noise and thickness, in the size of the leaf.
SCANS = {"clean": (0.0, 0.0), "noisy": (0.01, 0.0), "two-sided": (0.003, 0.04)}
SIZES = ("area", "length", "width")


def main() -> None:
    rows = []
    for seed, (shape, sampling, points, scan) in enumerate(product(SHAPES, SAMPLINGS, POINTS, SCANS), 1000):
        leaf = random_leaf(shape, seed)
        truth = leaf.truth()
        noise, thickness = np.multiply(SCANS[scan], min(np.sqrt(truth["area"]), 2.5 * truth["width"]))
        blade = measure_blade(
            leaf.sample(points, sampling, noise=noise, thickness=thickness, seed=seed), np.zeros(3)
        )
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
