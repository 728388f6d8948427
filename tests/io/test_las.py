from uuid import UUID

import laspy
import numpy as np
import pytest
from io_support import plant
from laspy.vlrs.vlrlist import VLRList
from pyproj import CRS

from petiole.core.cloud import Cloud
from petiole.io import read, write


def survey(path, point_format=6, crs="EPSG:25832"):
    """A file as a surveyor's software leaves it, with every byte of its points in use."""
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = [0.00025, 0.00025, 0.001], [476000.123, 5429000.5, 200]
    header.system_identifier, header.file_source_id, header.uuid = "scanner", 17, UUID(int=99)
    header.add_crs(CRS(crs))
    header.vlrs.append(laspy.VLR("maker", 7, "settings", b"\x01\x02"))
    header.add_extra_dim(laspy.ExtraBytesParams("gain", "i2", "in dB", scales=[0.01], offsets=[3.0]))
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(40, header=header))
    rng = np.random.default_rng(point_format)
    las.points.array.view("u1")[:] = rng.integers(0, 120, las.points.array.nbytes)
    if header.version.minor == 4:
        las.evlrs = VLRList([laspy.VLR("maker", 8, "trajectory", b"\x03" * 9)])
    las.write(path)
    return laspy.read(path)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize("point_format", [0, 1, 2, 3, 6, 7, 8])
def test_header_records_and_points_stay_when_labels_are_added(tmp_path, point_format, suffix):
    before = survey(tmp_path / "in.las", point_format)
    cloud = read(tmp_path / "in.las")
    assert np.array_equal(cloud.xyz, before.xyz) and np.array_equal(cloud.fields["gain"], before["gain"])
    write(cloud.with_fields({"plant_organ": np.full(40, 3, "u1")}), tmp_path / f"out{suffix}")

    after = laspy.read(tmp_path / f"out{suffix}")
    for name in before.points.array.dtype.names:
        np.testing.assert_array_equal(after.points.array[name], before.points.array[name], err_msg=name)
    assert list(after.point_format.extra_dimension_names) == ["gain", "plant_organ"]
    assert (after["plant_organ"] == 3).all()
    kept = "version scales offsets system_identifier generating_software file_source_id uuid creation_date"
    for name in kept.split():
        assert np.all(getattr(after.header, name) == getattr(before.header, name)), name
    assert after.header.parse_crs().to_epsg() == 25832
    assert after.header.vlrs.get_by_id("maker")[0].record_data == b"\x01\x02"
    assert [record.record_data for record in after.evlrs or ()] == [b"\x03" * 9] * (point_format >= 6)


def test_labels_of_an_earlier_run_are_replaced(tmp_path):
    survey(tmp_path / "a.las")
    for labels in (np.full(40, 3, "u1"), np.full(40, 70_000, "i4")):
        write(read(tmp_path / "a.las").with_fields({"leaflet_id": labels}), tmp_path / "a.las")
    las = laspy.read(tmp_path / "a.las")
    assert list(las.point_format.extra_dimension_names) == ["gain", "leaflet_id"]
    assert (las["leaflet_id"] == 70_000).all()


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize(("crs", "unit"), [("EPSG:25832", "m"), ("EPSG:2227", "ft"), ("EPSG:4326", None)])
def test_the_unit_comes_from_the_coordinate_system(tmp_path, point_format, crs, unit):
    survey(tmp_path / "a.las", point_format, crs)
    assert read(tmp_path / "a.las").unit == unit


@pytest.mark.parametrize(("size", "origin"), [(0.01, 0), (0.01, 5_429_145), (3000, 5_429_145)])
def test_other_programs_see_the_shape_despite_a_remote_stray(tmp_path, size, origin):
    xyz = np.random.default_rng(0).random((100, 3)) * size + origin
    write(Cloud(np.vstack([xyz, [1e30, 0, 0], [np.nan] * 3])), tmp_path / "a.laz")
    assert np.abs(laspy.read(tmp_path / "a.laz").xyz[:100] - xyz).max() < size * 1e-6


def test_decimal_coordinates_need_no_extra_bytes_and_colours_fill_16_bits(tmp_path):
    cloud = plant()
    write(cloud, tmp_path / "a.las")
    las = laspy.read(tmp_path / "a.las")
    assert list(las.point_format.extra_dimension_names) == ["organ"]
    assert np.array_equal(las.red, cloud.fields["red"].astype(int) * 257)


def test_points_that_another_program_moved_are_read_where_they_are(tmp_path):
    xyz = np.random.default_rng(0).random((20, 3))
    write(Cloud(xyz), tmp_path / "a.las")
    las = laspy.read(tmp_path / "a.las")
    las.z += 0.25
    las.write(tmp_path / "a.las")
    np.testing.assert_allclose(read(tmp_path / "a.las").xyz, xyz + np.array([0, 0, 0.25]), atol=1e-8)
