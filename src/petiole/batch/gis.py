"""What ``--gis`` writes for a file: terrain, canopy height and a layer of plants, in its own coordinates."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from scipy.ndimage import distance_transform_edt

from petiole.core.classes import Role
from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError
from petiole.core.extras import needs_extra
from petiole.geometry.surfaces import Surfaces
from petiole.io.gis import write_points, write_raster
from petiole.traits.forest.tally import Tally
from petiole.traits.trees import Parts

FILLED = 2  # Pixels. An empty one takes the canopy's height from one this near, as sparse scans leave holes.


def require_gis() -> None:
    if not (find_spec("rasterio") and find_spec("pyogrio")):
        raise UsageError(needs_extra("--gis", "gis"))


def write_gis(parts: Parts, plants: pl.DataFrame, crs_of: Cloud, stem: Path) -> list[Path]:
    """Write the files that begin with this `stem`, and return them. Without ground there is no terrain."""
    sample = Tally.of(parts(), sum(len(part.labels) for part in parts())).sample
    up = np.array(sample.up.vector)
    vertical = int(np.abs(up).argmax())
    axes = [*np.delete(np.arange(3), vertical), vertical]
    wkt = _wkt(crs_of) if vertical == 2 else None

    def on_map(xyz: np.ndarray) -> np.ndarray:
        return np.asarray(xyz[:, axes] * [1, 1, np.sign(up[vertical])])

    def chunks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in parts():
            ground = part.has_role(Role.GROUND)
            yield on_map(part.cloud.xyz[ground]), on_map(part.cloud.xyz[(part.labels > 0) & ~ground])

    written = [stem.with_name(f"{stem.name}_plants.gpkg")]
    feet = on_map(plants.select("base_x", "base_y", "base_z").to_numpy())
    write_points(plants, feet[:, :2], wkt, written[0], "plants")
    if sample.labels.any():
        points = on_map(sample.cloud.xyz[sample.labels > 0])
        surfaces = Surfaces.of(points, chunks())
        for name, values in _rasters(surfaces, points[:, 2].min()).items():
            written.append(stem.with_name(f"{stem.name}_{name}.tif"))
            write_raster(values, surfaces.corner, surfaces.pixel, wkt, written[-1])
    return written


def _rasters(surfaces: Surfaces, lowest: float) -> dict[str, np.ndarray]:
    """(X, Y) rasters by name, which are NaN outside the scan. Without ground, heights are from `lowest`."""
    import shapely

    shape, covered = surfaces.canopy.shape, np.isfinite(surfaces.canopy)
    places = surfaces.centres(np.ones(shape, bool))
    outline = surfaces.outline().buffer(surfaces.pixel / 2)
    inside = shapely.contains_xy(outline, *places.T).reshape(shape)
    terrain = np.where(inside, lowest, np.nan)
    seen = covered.copy()
    if len(surfaces.ground):
        terrain[inside] = surfaces.level(places[inside.ravel()])
        seen[tuple(surfaces.ground[:, :2].clip(0, np.array(shape) - 1).astype(int).T)] = True
    heights = (surfaces.canopy - terrain).clip(min=0)
    distances, nearest = distance_transform_edt(~seen, return_indices=True)
    canopy = np.where(inside & (distances <= FILLED), heights[tuple(nearest)], np.nan)
    return {"terrain": terrain, "canopy": canopy} if len(surfaces.ground) else {"canopy": canopy}


def _wkt(cloud: Cloud) -> str | None:
    if "las" not in cloud.header:
        return None
    from petiole.io.las_crs import stated_crs

    crs = stated_crs(cloud.header["las"])
    return crs.to_wkt() if crs else None
