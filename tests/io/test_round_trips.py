from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from io_support import assert_same, clouds

from petiole.core.cloud import Cloud
from petiole.io import WRITABLE, read, write

BINARY = [".ply", ".las", ".laz"]
TEXT = sorted(WRITABLE - set(BINARY))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Write a cloud in a format and read it again."""
    folder = tmp_path_factory.mktemp("clouds")

    def through(cloud, suffix):
        write(cloud, folder / f"cloud{suffix}")
        return read(folder / f"cloud{suffix}")

    return through


@settings(max_examples=100)
@given(clouds(), st.lists(st.sampled_from(BINARY), min_size=1, max_size=3))
def test_binary_formats_keep_every_value_type_and_the_unit(saved, cloud, suffixes):
    found = cloud
    for suffix in suffixes:
        found = saved(found, suffix)
    assert_same(found, cloud)
    assert found.unit == cloud.unit
    assert cloud.missed is None or np.array_equal(found.measured, cloud.measured)


@settings(max_examples=150)
@given(clouds(), st.lists(st.sampled_from(sorted(WRITABLE)), max_size=1), st.sampled_from(TEXT))
def test_text_keeps_every_value(saved, cloud, before, suffix):
    found = cloud
    for step in (*before, suffix):
        found = saved(found, step)
    assert_same(found, cloud, types=False)
    assert cloud.missed is None or np.array_equal(found.measured, cloud.measured)


@pytest.mark.parametrize("suffix", [".las", ".csv"])
def test_lists_become_numbered_fields_where_a_format_has_none(saved, suffix):
    found = saved(Cloud(np.eye(3), {"bands": np.arange(6.0).reshape(3, 2)}), suffix)
    assert {name: v.tolist() for name, v in found.fields.items()} == {
        "bands_0": [0, 2, 4],
        "bands_1": [1, 3, 5],
    }


# The number of points, of those with a real position, and values of the first.
REAL_FILES = {
    "BAM1-3 - Cloud.txt": (28479, 28479, {"red": 112, "blue": 66, "column_7": 5, "nz": 0.729732}),
    "leafoff_tree.xyz": (51865, 51865, {"x": 36.85875, "column_4": 1}),
    "oak_utm.xyz": (50000, 50000, {"y": 5429145.98075, "point_class": 2}),
    "rgb01.csv": (10, 10, {"red": 1, "green": 0}),
    "seedling_normals_colour.ply": (28961, 28961, {}),
    "sorghum_mesh.ply": (31873, 31873, {}),
    "structured-scan-color.e57": (20, 15, {}),
    "tiny.las": (60, 60, {}),
    "tiny.pcd": (60, 60, {"x": 0.3}),
    "tomato_cloudcompare.ply": (261379, 261379, {}),
    "tomato_seedling.xyz": (24795, 24795, {"y": -748.38763428}),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_are_read_and_survive_every_format(shared, saved, name):
    points, measured, first = REAL_FILES[name]
    cloud = read(shared / "data/formats" / name)
    assert (len(cloud), cloud.measured.sum()) == (points, measured)
    columns = dict(zip("xyz", cloud.xyz.T, strict=True)) | dict(cloud.fields)
    assert {key: columns[key][0] for key in first} == first
    for suffix in (".ply", ".laz", ".txt"):
        found = saved(cloud, suffix)
        assert_same(found, cloud, types=suffix != ".txt")
        assert np.array_equal(found.measured, cloud.measured)


def test_a_cloud_moved_after_reading_is_written_where_it_is(saved):
    cloud = saved(Cloud(np.eye(3)), ".las")
    moved = replace(cloud, xyz=cloud.xyz / 7 + 5e6)
    assert_same(saved(moved, ".las"), moved)
