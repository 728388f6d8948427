"""Where each plant is drawn on the map of its tray or plot."""

import numpy as np
import polars as pl

from petiole.core.up import Up

MOST_COLUMNS = 200  # Of a tray whose empty positions are shown.


def map_places(plants: pl.DataFrame) -> pl.DataFrame:
    """For each row, ``x`` and ``y`` along the file's level axes, from the corner of that file's plants."""
    places = np.full((len(plants), 2), np.nan)
    numbered = plants.select("file", "plant_id", "up", "base_x", "base_y", "base_z").with_row_index()
    for rows in numbered.filter(pl.col("plant_id") > 0, pl.len().over("file") > 1).partition_by("file"):
        vertical = np.abs(Up.given(rows["up"][0]).vector).argmax()
        feet = np.delete(rows.select("base_x", "base_y", "base_z").to_numpy(), vertical, axis=1)
        if np.isfinite(feet).any():
            feet = _with_empty_positions(feet - np.nanmin(feet, axis=0), rows["plant_id"].to_numpy())
            places[rows["index"].to_numpy()] = feet
    return pl.DataFrame(places, ["x", "y"], orient="row")


def _with_empty_positions(feet: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """(P, 2) feet, in which NaN is replaced by the place of that position in the grid that fits the rest."""
    known = np.isfinite(feet).all(axis=1)
    if known.all():
        return feet
    fits = []
    for columns in range(1, min(ids.max(), MOST_COLUMNS) + 1):
        cells = np.column_stack([*np.divmod(ids - 1, columns), np.ones(len(ids))])
        steps, _, rank, _ = np.linalg.lstsq(cells[known], feet[known])
        if rank == np.linalg.matrix_rank(cells) < known.sum():
            fitted = cells @ steps
            fits.append((np.abs(fitted - feet)[known].mean(), fitted))
    return np.where(known[:, None], feet, min(fits, key=lambda fit: fit[0])[1]) if fits else feet
