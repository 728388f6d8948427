"""Measure every plant and leaf of a segmentation."""

from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from petiole.cloud import METRES_PER_UNIT, Cloud, Unit
from petiole.result import Segmentation
from petiole.traits.columns import LEAF_COLUMNS, PLANT_COLUMNS, Measurements, tabulate


def measure(source: Segmentation | Cloud | str | Path, units: Unit | None = None) -> Measurements:
    """Traits per plant and per leaf."""
    from petiole.traits.labelled import from_labels

    if isinstance(source, str | Path):
        from petiole.io import read

        source = read(source)
    result = from_labels(source) if isinstance(source, Cloud) else source
    stated = units or result.cloud.unit
    unit, scale = ("m", METRES_PER_UNIT[stated]) if stated else ("file", 1.0)
    xyz = result.cloud.xyz @ result.up.frame.T * scale
    plants, leaves = [], []
    for plant in np.unique(result.plant_ids[result.plant_ids > 0]):
        mine = result.plant_ids == plant
        rows = []
        for leaf in np.unique(result.instances[mine & (result.instances > 0)]):
            at = mine & (result.instances == leaf)
            row = {"plant_id": plant, "leaflet_id": leaf, "unit": unit, "points": at.sum(), "flags": set()}
            row |= dict(
                zip(("centroid_x", "centroid_y", "centroid_z"), result.cloud.xyz[at].mean(0), strict=True)
            )
            row |= {
                "height": xyz[at, 2].mean() - xyz[mine, 2].min(),
                "confidence": result.confidence[at].mean(),
            }
            local = xyz[at] - xyz[at].mean(0)
            flat = local @ np.linalg.eigh(local.T @ local)[1][:, :0:-1]
            try:
                row |= {
                    "area": ConvexHull(flat).volume,
                    "length": np.ptp(flat[:, 0]),
                    "width": np.ptp(flat[:, 1]),
                }
            except QhullError:
                row["flags"] = {"too_sparse"}
            rows.append(row)
        confidence = float(result.confidence[mine].mean())
        plants.append(
            {
                "plant_id": plant,
                "status": "ok",
                "unit": unit,
                "up": result.up.name,
                "up_source": result.up.source,
                "height": np.ptp(xyz[mine, 2]),
                "leaf_area": sum(row.get("area", 0.0) for row in rows),
                "blade_count": len(rows),
                "points": mine.sum(),
                "confidence": confidence,
                "doubt": np.nan_to_num(1 - confidence),
                "flags": set(),
            }
        )
        leaves += rows
    return Measurements(tabulate(plants, PLANT_COLUMNS), tabulate(leaves, LEAF_COLUMNS))
