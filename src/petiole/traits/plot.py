"""The traits of a tray, row or field: a cloud that holds several plants."""

import numpy as np
import polars as pl
from scipy.spatial import Delaunay, KDTree

from petiole.core.cloud import METRES_PER_UNIT, Unit
from petiole.core.result import Segmentation
from petiole.geometry.graphs import subsample
from petiole.traits.canopy import projected_area
from petiole.traits.columns import PLOT_COLUMNS, tabulate

COVER_POINTS = 500_000  # A sample of the shoots that still shows the leaves of a large tray.
IN_A_ROW = 0.3  # In spacings: the scatter of a row's plants about its line. Two rows have 0.5 or more.
SLIVER = 0.4  # Of the usual triangle between plants. Smaller ones lie along the plot's edge.
CARRIED_FLAGS = {"unsure_parting", "implausible_size", "unnumbered_leaves", "free_up"}


def measure_plot(plants: pl.DataFrame, result: Segmentation, stated: Unit | None) -> pl.DataFrame:
    """The row of ``plots.csv``, or no row if fewer than two of the plants have a size.

    Args:
        result: The whole cloud's labels, or a random sample of them.
    """
    if plants["height"].count() < 2:
        return PLOT_COLUMNS.to_frame()
    plants = plants.drop_nulls("height")
    to_upright = result.up.frame.T * (METRES_PER_UNIT[stated] if stated else 1.0)
    bases = plants["base_x", "base_y", "base_z"].to_numpy() * result.cloud.stretch
    feet = ((bases - bases[0]) @ to_upright)[:, :2]
    ground_area = len(plants) * _ground_per_plant(feet, plants["width"].to_numpy())

    rows = np.flatnonzero((result.plant_ids > 0) & result.cloud.measured)
    shoots = result.cloud.xyz.take(rows[subsample(len(rows), COVER_POINTS)], axis=0) * result.cloud.stretch
    per_ground = 1 / ground_area if ground_area > 0 else np.nan
    row = {
        "unit": plants["unit"][0],
        "plants": len(plants),
        "ground_area": ground_area,
        "density": len(plants) * per_ground,
        "cover": min(projected_area((shoots - bases[0]) @ to_upright) * per_ground, 1.0),
        "height": plants["height"].mean(),
        "max_height": plants["height"].max(),
        "leaf_area_index": plants["leaf_area"].to_numpy().sum() * per_ground,
        "flags": CARRIED_FLAGS.intersection(";".join(plants["flags"]).split(";")),
    }
    return tabulate([row], PLOT_COLUMNS)


def _ground_per_plant(feet: np.ndarray, widths: np.ndarray) -> float:
    """The area that each of the plants at (N, 2) feet has to itself, also those on the plot's edge."""
    spacing = float(np.median(KDTree(feet).query(feet, [2])[0]))
    centred = feet - feet.mean(axis=0)
    along, across = np.linalg.eigh(centred.T @ centred)[1].T[::-1] @ centred.T
    if across.std() <= max(IN_A_ROW * spacing, 1e-6 * along.std()):
        return float(np.ptp(along) / (len(feet) - 1) * widths.mean())
    corners = centred[Delaunay(centred).simplices]
    doubled = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1]))  # There are two triangles to a plant.
    usual = np.quantile(doubled, 0.5, weights=doubled, method="inverted_cdf")
    return float(doubled[doubled > SLIVER * usual].mean())
