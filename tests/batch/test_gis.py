"""Rasters and layers for a GIS."""

from dataclasses import replace

import laspy
import numpy as np
import pyproj
import pytest
import shapely
from woods import GROUND, level, numbered, wood

import petiole
from petiole.batch.gis import write_gis
from petiole.core.cloud import Cloud
from petiole.traits import from_labels

rasterio, pyogrio = pytest.importorskip("rasterio"), pytest.importorskip("pyogrio")
CORNER = np.array([476_000, 5_429_000, 300])


def written(cloud, stem):
    result = from_labels(cloud)
    return write_gis(lambda: [result], petiole.measure(result, "m").plants, cloud, stem)


def test_terrain_canopy_and_trees_lie_where_the_file_has_them(tmp_path):
    cloud, header = numbered(wood()), laspy.LasHeader(version="1.4", point_format=6)
    header.add_crs(pyproj.CRS("EPSG:25832"))
    layer, terrain, canopy = written(
        replace(cloud, xyz=cloud.xyz + CORNER, header={"las": header}), tmp_path / "a.b"
    )
    assert [path.name for path in (layer, terrain, canopy)] == [
        "a.b_plants.gpkg",
        "a.b_terrain.tif",
        "a.b_canopy.tif",
    ]
    places = np.array([[0.0, 7], [7, 0], [3.5, -3], [9, 4]])
    with rasterio.open(terrain) as raster:
        assert raster.crs.to_epsg() == 25832
        assert np.ravel(list(raster.sample(places + CORNER[:2]))) == pytest.approx(
            300 + level(places, 0.4), abs=0.1
        )
    with rasterio.open(canopy) as raster:
        assert raster.read(1).max() == pytest.approx(10, abs=0.15)
        assert next(raster.sample([places[2] + CORNER[:2]]))[0] == 0
    about, _, points, columns = pyogrio.raw.read(layer)
    assert about["crs"] == "EPSG:25832"
    feet = shapely.get_coordinates(shapely.from_wkb(points)) - CORNER[:2]
    np.testing.assert_allclose(feet, [[0, 0], [0, 7], [7, 0], [7, 7]], atol=0.05)
    fields = dict(zip(about["fields"], columns, strict=True))
    assert fields["dbh"] == pytest.approx([0.348] * 4, abs=0.01)
    assert np.isnan(fields["leaf_area"]).all()


def test_a_cloud_without_ground_or_a_coordinate_system_gets_no_terrain(tmp_path):
    cloud = numbered(wood(trees=1))
    kept = cloud.fields["wood_class"] != GROUND
    tree = Cloud(cloud.xyz[kept], {name: values[kept] for name, values in cloud.fields.items()})
    _, canopy = written(tree, tmp_path / "a")
    with rasterio.open(canopy) as raster:
        assert (raster.crs, raster.read(1).max()) == (None, pytest.approx(10, abs=0.05))
