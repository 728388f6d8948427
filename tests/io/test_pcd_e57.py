import numpy as np
import pytest
from io_support import refusal
from pypcd4 import Encoding, PointCloud

from petiole.io import read

PCD = "VERSION .7\nFIELDS x y z {}\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 {}\nWIDTH 1\nHEIGHT 1\nPOINTS 1\n"


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_pcd_in_each_encoding(tmp_path, encoding):
    xyz = np.arange(600, dtype="f4").reshape(-1, 3) % 16 / 4
    xyz[5] = np.nan
    columns = [*xyz.T, np.full(200, 0x102030, "u4"), np.arange(200, dtype="i2")]
    pcd = PointCloud.from_points(columns, ("x", "y", "z", "rgb", "label"), [c.dtype.type for c in columns])
    pcd.save(tmp_path / "a.pcd", encoding)
    cloud = read(tmp_path / "a.pcd")
    np.testing.assert_array_equal(cloud.xyz, xyz)
    assert np.flatnonzero(~cloud.measured).tolist() == [5]
    assert {name: v[-1] for name, v in cloud.fields.items()} == {
        "red": 16,
        "green": 32,
        "blue": 48,
        "label": 199,
    }

    (tmp_path / "cut.pcd").write_bytes((tmp_path / "a.pcd").read_bytes()[:-60])
    assert "truncated" in refusal(tmp_path / "cut.pcd")


@pytest.mark.parametrize("colour", ["1.48091464e-39", "1056816", "4279246896"])
def test_pcd_colour_declared_as_a_float(tmp_path, colour):
    (tmp_path / "a.pcd").write_text(PCD.format("rgb", 1) + f"DATA ascii\n1 2 3 {colour}\n")
    assert [values[0] for values in read(tmp_path / "a.pcd").fields.values()] == [16, 32, 48]


def test_pcd_field_with_several_values(tmp_path):
    (tmp_path / "a.pcd").write_text(PCD.format("bands", 2) + "DATA ascii\n1 2 3 4 5\n")
    assert read(tmp_path / "a.pcd").fields["bands"].tolist() == [[4, 5]]


def test_e57_normals_turn_with_their_scan(tmp_path):
    libe57 = pytest.importorskip("pye57").libe57
    file = libe57.ImageFile(str(tmp_path / "a.e57"), "w")
    file.extensionsAdd("nor", "http://www.libe57.org/E57_NOR_surface_normals.txt")
    names = [prefix + axis for prefix in ("cartesian", "nor:normal") for axis in "XYZ"]
    scan, pose, rotation, prototype = (libe57.StructureNode(file) for _ in range(4))
    for part, value in zip("wxyz", np.sqrt([0.5, 0.5, 0, 0]), strict=True):
        rotation.set(part, libe57.FloatNode(file, value))
    for name in names:
        prototype.set(name, libe57.FloatNode(file, 0.0))
    points = libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
    pose.set("rotation", rotation)
    scan.set("pose", pose)
    scan.set("points", points)
    file.root().set("data3D", scans := libe57.VectorNode(file, True))
    scans.append(scan)
    values, buffers = np.array([[1.0], [2], [3], [0], [0], [1]]), libe57.VectorSourceDestBuffer()
    for name, column in zip(names, values, strict=True):
        buffers.append(libe57.SourceDestBuffer(file, name, column, 1, True, True))
    writer = points.writer(buffers)
    writer.write(1)
    writer.close()
    file.close()
    cloud = read(tmp_path / "a.e57")
    np.testing.assert_allclose(cloud.xyz, [[1, -3, 2]])
    np.testing.assert_allclose([cloud.fields[name][0] for name in ("nx", "ny", "nz")], [0, -1, 0], atol=1e-7)


def test_e57_scans_are_posed_and_joined_with_their_misses(tmp_path):
    pye57 = pytest.importorskip("pye57")
    scan = {f"cartesian{axis}": values for axis, values in zip("XYZ", np.eye(3), strict=True)}
    quarter_turn = np.array([1, 0, 0, 1]) / np.sqrt(2)
    with pye57.E57(str(tmp_path / "a.e57"), mode="w") as file:
        file.write_scan_raw(scan | {"cartesianInvalidState": np.array([0, 2, 0], "i1")})
        file.write_scan_raw(
            scan | {"intensity": np.array([0.25, 0.5, 1])},
            rotation=quarter_turn,
            translation=np.array([5e6, 0, 0]),
        )
    cloud = read(tmp_path / "a.e57")
    np.testing.assert_allclose(cloud.xyz[3:], [[5e6, 1, 0], [5e6 - 1, 0, 0], [5e6, 0, 1]], rtol=0, atol=1e-8)
    np.testing.assert_array_equal(cloud.fields["intensity"], [np.nan] * 3 + [0.25, 0.5, 1])
    assert cloud.fields["scan_index"].tolist() == [0, 0, 0, 1, 1, 1]
    assert np.flatnonzero(~cloud.measured).tolist() == [1] and cloud.unit == "m"

    (tmp_path / "cut.e57").write_bytes((tmp_path / "a.e57").read_bytes()[:2000])
    assert "truncated" in refusal(tmp_path / "cut.e57")
