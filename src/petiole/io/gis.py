"""GeoTIFF rasters and GeoPackage layers. They need the extra ``gis``."""

import warnings
from pathlib import Path

import numpy as np
import polars as pl

from petiole.io.atomic import atomic_path

NO_DATA = -9999.0


def write_raster(values: np.ndarray, corner: np.ndarray, pixel: float, wkt: str | None, path: Path) -> None:
    """Write (X, Y) values, NaN where there are none, whose first pixel has this (2,) least corner."""
    from rasterio.io import MemoryFile
    from rasterio.transform import Affine

    width, height = values.shape
    placing = Affine(pixel, 0, corner[0], 0, -pixel, corner[1] + height * pixel)
    layout = {"width": width, "height": height, "count": 1, "dtype": "float32", "compress": "deflate"}
    with MemoryFile() as memory, atomic_path(path) as temporary:
        with memory.open(driver="GTiff", crs=wkt, transform=placing, nodata=NO_DATA, **layout) as raster:
            raster.write(np.nan_to_num(values.T[::-1], nan=NO_DATA).astype(np.float32), 1)
        temporary.write_bytes(memory.read())


def write_points(table: pl.DataFrame, places: np.ndarray, wkt: str | None, path: Path, layer: str) -> None:
    """Write a layer with a point for each row, at its place among the (R, 2); without one if that is NaN."""
    import shapely
    from pyogrio import raw

    points = np.where(np.isfinite(places).all(axis=1), shapely.to_wkb(shapely.points(places)), None)
    values = [(c if c.dtype == pl.String else c.fill_null(strategy="zero")).to_numpy() for c in table]
    empty = [column.is_null().to_numpy() for column in table]
    with atomic_path(path) as temporary, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        raw.write(
            temporary, points, values, table.columns, empty, layer, "GPKG", geometry_type="Point", crs=wkt
        )
