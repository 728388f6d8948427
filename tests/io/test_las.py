from uuid import UUID

import laspy
import numpy as np
import pytest
from io_support import labelled, plant, refusal
from laspy.vlrs.geotiff import GeoKeyEntryStruct
from laspy.vlrs.vlrlist import VLRList
from pyproj import CRS, Transformer

from petiole.core.cloud import Cloud
from petiole.io import Reading, read, write
from petiole.io.las_stream import LasStream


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
@pytest.mark.parametrize(("crs", "unit"), [("EPSG:25832", "m"), ("EPSG:2227", "ft")])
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


TRUE = np.array([[0, 0, 0], [3.0, 0, 0], [0, 4.0, 0], [0, 0, 2.0]])


def placed(path, crs, point_format=6, metres_high=1.0, keys=()):
    """`TRUE`, in metres east, north and up of a place in Oregon, in a coordinate system."""
    local = "+proj=tmerc +lon_0=-123 +lat_0=45 +ellps=GRS80"
    x, y = Transformer.from_crs(local, CRS(crs).to_2d(), always_xy=True).transform(*TRUE.T[:2])
    header = laspy.LasHeader(point_format=point_format)
    header.add_crs(CRS(crs))
    for key, value in keys:
        directory = header.vlrs.get("GeoKeyDirectoryVlr")[0]
        directory.geo_keys.append(GeoKeyEntryStruct(key, 0, 1, value))
        directory.geo_keys_header.number_of_keys += 1
    step = 1e-9 if CRS(crs).is_geographic else 1e-4
    header.offsets, header.scales = [x[0], y[0], 0], [step, step, 1e-4]
    las = laspy.LasData(header)
    las.x, las.y, las.z = x, y, (100 + TRUE[:, 2]) / metres_high
    las.write(path)
    return las.xyz


@pytest.mark.parametrize(
    ("crs", "how"),
    [
        ("EPSG:26910+5703", {}),
        ("EPSG:26910+6360", {"metres_high": 0.3048}),
        ("EPSG:2269+5703", {}),
        ("EPSG:3857", {}),
        ("EPSG:3857", {"point_format": 1}),
        ("EPSG:4326", {}),
        ("EPSG:26910", {"point_format": 1, "metres_high": 0.3048, "keys": [(4099, 9002)]}),
        ("EPSG:26910", {"point_format": 1, "metres_high": 0.3048, "keys": [(4096, 6360)]}),
    ],
)
def test_lengths_are_true_in_any_coordinate_system_and_coordinates_stay(tmp_path, crs, how):
    xyz = placed(tmp_path / "a.laz", crs, **how)
    for suffix in (".laz", ".ply"):
        write(read(tmp_path / "a.laz"), copy := tmp_path / f"b{suffix}")
        cloud = read(copy)
        lengths = np.linalg.norm(cloud.true_xyz[1:] - cloud.true_xyz[0], axis=1)
        np.testing.assert_allclose(lengths * {"m": 1, "ft": 0.3048}[cloud.unit], [3, 4, 2], rtol=1e-3)
        np.testing.assert_array_equal(cloud.xyz, xyz)


def test_a_projection_that_shears_the_place_is_refused(tmp_path):
    placed(tmp_path / "a.las", "ESRI:54008")
    assert "shears shapes" in refusal(tmp_path / "a.las")


@pytest.mark.parametrize("point_format", [1, 6])
def test_withheld_points_and_noise_are_kept_but_not_measured(tmp_path, point_format):
    las = laspy.LasData(laspy.LasHeader(point_format=point_format))
    las.x = las.y = las.z = np.arange(1.0, 6)
    las.classification, las.withheld = np.array([1, 7, 18, 5, 2]), np.array([0, 0, 0, 1, 0])
    las.write(tmp_path / "a.las")
    write(read(tmp_path / "a.las"), tmp_path / "b.ply")
    streamed = next(LasStream(tmp_path / "a.las", 10).clouds())
    for cloud in (read(tmp_path / "a.las"), read(tmp_path / "b.ply"), streamed):
        assert cloud.measured.tolist() == [True, False, False, False, True]


def test_a_users_own_classification_is_no_noise(tmp_path):
    write(Cloud(np.eye(3), {"classification": np.array([6, 7, 18])}), tmp_path / "a.las")
    assert read(tmp_path / "a.las").measured.all()


@pytest.mark.parametrize("streamed", [False, True])
def test_no_data_stays_with_its_field_and_no_false_range_is_stated(tmp_path, streamed):
    header = laspy.LasHeader(point_format=6)
    header.add_extra_dims([laspy.ExtraBytesParams(name, "i4", no_data=[-9]) for name in ("tree", "plant_id")])
    las = laspy.LasData(header)
    las.x = las.y = las.z = np.arange(1.0, 4)
    las.tree = las.plant_id = np.array([5, -9, 8])
    las.write(source := tmp_path / "a.laz")
    result = labelled(read(source))
    if streamed:
        LasStream(source, 10).copy(tmp_path / "b.laz", [Cloud(las.xyz, result.output_fields)])
    else:
        write(result, tmp_path / "b.laz")
    after = laspy.read(tmp_path / "b.laz")
    described = {
        extra.format_name(): extra for extra in after.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs
    }
    assert [name for name, extra in described.items() if extra.no_data == -9] == ["tree", "input_plant_id"]
    assert all(extra.min is None and extra.max is None for extra in described.values())
    assert (list(after.input_plant_id), list(after.plant_id)) == ([5, -9, 8], [1, 1, 1])


def test_version_1_0_is_written_as_1_1(tmp_path):
    before = survey(tmp_path / "a.las", 1)
    content = bytearray((tmp_path / "a.las").read_bytes())
    content[25] = 0
    (tmp_path / "a.las").write_bytes(content)
    write(labelled(read(tmp_path / "a.las")), tmp_path / "b.las")
    after = laspy.read(tmp_path / "b.las")
    assert after.header.version == "1.1" and np.array_equal(after.xyz, before.xyz)


def test_a_streamed_file_is_scaled_and_cropped(tmp_path):
    write(cloud := Cloud(np.arange(30.0).reshape(10, 3)), tmp_path / "a.las")
    stream = LasStream(tmp_path / "a.las", 10, Reading(scale=0.5, crop=(0, 0, 0, 9, 9, 9)))
    assert next(stream.clouds()).measured.sum() == 3
    stream.copy(tmp_path / "b.las", [Cloud(cloud.xyz, labelled(cloud).output_fields)])
    np.testing.assert_array_equal(read(tmp_path / "b.las").true_xyz, cloud.xyz / 2)
