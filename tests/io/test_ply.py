import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from io_support import plant, refusal
from plyfile import PlyData, PlyElement

from petiole.core.cloud import Cloud
from petiole.io import read, write

ENCODINGS = [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}]
FACES = PlyElement.describe(np.array([([0, 0, 0],), ([0, 0, 0, 0],)], [("vertex_indices", "O")]), "face")
TEXT = "ply\nformat ascii 1.0\nelement vertex 2\n{}end_header\n".format(
    "".join(f"property float {axis}\n" for axis in "xyz") + "property uchar label\n"
)


@st.composite
def vertex_tables(draw):
    types = draw(st.lists(st.sampled_from(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]), max_size=4))
    axis = draw(st.sampled_from(["f4", "f8", "i4"]))
    dtype = [(name, axis) for name in "xyz"] + [(f"field{i}", kind) for i, kind in enumerate(types)]
    return draw(hnp.arrays(np.dtype(dtype), st.integers(1, 10)))


@given(vertex_tables(), st.sampled_from(ENCODINGS), st.booleans())
def test_reads_what_plyfile_writes(tmp_path_factory, table, encoding, faces_first):
    path = tmp_path_factory.mktemp("ply") / "mesh.ply"
    elements = [PlyElement.describe(table, "vertex"), FACES]
    PlyData(elements[::-1] if faces_first else elements, **encoding).write(path)
    cloud = read(path)
    columns = dict(zip("xyz", cloud.xyz.T, strict=True)) | dict(cloud.fields)
    assert tuple(columns) == table.dtype.names
    for name, values in columns.items():
        np.testing.assert_array_equal(values.astype(table.dtype[name]), table[name])


def test_plyfile_reads_what_is_written_under_the_names_that_cloudcompare_loads(tmp_path):
    cloud = plant()
    write(cloud, tmp_path / "out.ply")
    vertices = PlyData.read(tmp_path / "out.ply")["vertex"].data
    assert vertices.dtype.names == ("x", "y", "z", "red", "green", "blue", "scalar_organ")
    assert np.array_equal(vertices["y"], cloud.xyz[:, 1])
    assert np.array_equal(vertices["scalar_organ"], cloud.fields["organ"])


@pytest.mark.parametrize("encoding", ENCODINGS[:2])
@pytest.mark.parametrize("views", [[[1, 2], [3, 4]], [[7], [8, 9, 10]]])
def test_lists_on_vertices_and_comments_are_kept(tmp_path, encoding, views):
    rows = [(i, 0, 1, np.array(own, "i4"), 5) for i, own in enumerate(views)]
    table = np.array(rows, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("views", "O"), ("label", "u1")])
    ply = PlyData([PlyElement.describe(table, "vertex")], comments=["tray 4"], obj_info=["rig"], **encoding)
    ply.write(tmp_path / "in.ply")
    write(read(tmp_path / "in.ply"), tmp_path / "out.ply")
    found = PlyData.read(tmp_path / "out.ply")
    assert [own.tolist() for own in found["vertex"]["scalar_views"]] == views
    assert found["vertex"]["scalar_label"].tolist() == [5, 5]
    assert (found.comments, found.obj_info) == (["tray 4"], ["rig"])


def test_text_keeps_more_digits_than_its_declared_type(tmp_path):
    (tmp_path / "a.ply").write_text(TEXT + "476773.263 5429145.981 1 255.0\n\n0,5 0 0 3\n", newline="\r\n")
    cloud = read(tmp_path / "a.ply")
    assert cloud.xyz.tolist() == [[476773.263, 5429145.981, 1], [0.5, 0, 0]]
    assert cloud.fields["label"].tolist() == [255, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT + "1 2 3 4\n", "truncated"),
        (TEXT + "1 2 3 4\n1 2", "truncated"),
        (TEXT + "1 2 3 4\n1 2 x 4\n", "vertex 2 does not match"),
        (TEXT.replace("vertex 2", "vertex 0"), "no points"),
        (TEXT.replace("float z", "float w") + "1 2 3 4\n" * 2, "no x, y and z"),
        (TEXT.replace("uchar", "byte"), "property byte label"),
        (TEXT.replace("element", 'comment petiole_fields {"version":2}\nelement') + "1 2 3 4\n" * 2, "newer"),
    ],
)
def test_faults_are_named(tmp_path, content, cause):
    (tmp_path / "a.ply").write_text(content)
    assert cause in refusal(tmp_path / "a.ply")


def test_a_64_bit_field_stays_loadable_by_others(tmp_path):
    write(Cloud(np.eye(3), {"time stamp": np.array([1, 2, 2**62 + 1])}), tmp_path / "a.ply")
    vertices = PlyData.read(tmp_path / "a.ply")["vertex"]
    assert (vertices["scalar_time_stamp"][2], vertices["scalar_time_stamp_2"][2]) == (2**30, 1)


@pytest.mark.parametrize("name", ["seedling_normals_colour", "sorghum_mesh", "tomato_cloudcompare"])
def test_real_files_agree_with_plyfile(shared, name):
    path = shared / f"data/formats/{name}.ply"
    cloud, vertices = read(path), PlyData.read(path)["vertex"].data
    columns = dict(zip("xyz", cloud.xyz.astype("f4").T, strict=True)) | dict(cloud.fields)
    assert tuple(columns) == vertices.dtype.names
    for column, values in columns.items():
        np.testing.assert_array_equal(values, vertices[column])
