"""Arrays, packed files, PTX, depth images, splats, and what a user adds by `Reading`."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from io_support import assert_same, labelled, plant, refusal
from PIL import Image
from plyfile import PlyData

from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError
from petiole.core.up import Up
from petiole.io import Reading, as_cloud, bare_name, depth, limits, output_suffix, read, write
from petiole.io.inputs import find_inputs

PLANT = plant()
RGB = np.column_stack([PLANT.fields[name] for name in ("red", "green", "blue")])
COLOURED = Cloud(PLANT.xyz, {name: PLANT.fields[name] for name in ("red", "green", "blue")})
CAMERA = Reading(intrinsics="100,50,1,0")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "shaped", [lambda a: a, np.transpose, lambda a: a.reshape(5, 10, 6), lambda a: a.astype(">f8")]
)
def test_an_array_in_any_usual_shape(shaped):
    np.save("a.npy", shaped(np.hstack([PLANT.xyz, RGB])))
    assert_same(read("a.npy"), COLOURED)
    assert_same(as_cloud(np.load("a.npy")), COLOURED)


@pytest.mark.parametrize("take", [read, as_cloud])
def test_a_list_of_files_is_pointed_to_process(take):
    with pytest.raises(UsageError, match=r"petiole\.process"):
        take(["a.ply", "b.ply"])


def test_records_and_archives():
    columns = dict(zip("XYZ", PLANT.xyz.T, strict=True)) | dict(PLANT.fields)
    np.save("a.npy", np.rec.fromarrays(list(columns.values()), names=list(columns)))
    np.savez("b.npz", **columns, camera=np.eye(3))
    np.savez_compressed("c.npz", points=PLANT.xyz, colors=RGB, organ=PLANT.fields["organ"][:, None], day=3)
    for name in ("a.npy", "b.npz", "c.npz"):
        assert_same(read(name), PLANT)


def test_an_array_is_never_guessed_at_or_unpickled():
    np.save("numbered.npy", np.column_stack([np.arange(50), PLANT.xyz]))
    np.savez("two.npz", PLANT.xyz, PLANT.xyz)
    np.save("objects.npy", np.array([{"xyz": PLANT.xyz}]))
    np.savez("objects.npz", xyz=np.array([{}]))
    np.save("image.npy", np.ones((480, 640)))
    causes = {"numbered.npy": "--columns", "two.npz": "name it 'xyz'", "image.npy": "looks like an image"}
    for name, cause in (causes | dict.fromkeys(["objects.npy", "objects.npz"], "Python objects")).items():
        assert cause in refusal(name)
    assert np.array_equal(read("numbered.npy", Reading(columns="2,3,4")).xyz, PLANT.xyz)


@pytest.mark.parametrize("name", ["a.ply", "a.laz", "a.CSV"])
def test_a_gzipped_file_is_read_as_its_content(name):
    write(PLANT, name)
    (packed := Path(f"{name}.gz")).write_bytes(gzip.compress(Path(name).read_bytes()))
    assert_same(read(packed), PLANT)
    assert bare_name(packed) + output_suffix(packed) == name.lower()


def test_a_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "_HARMLESS_BYTES", 10**6)
    Path("a.xyz.gz").write_bytes(gzip.compress(b"0 0 0\n" * 10**6))
    np.savez_compressed("a.npz", xyz=np.zeros((10**5, 3)))
    assert all("200 times its size" in refusal(name) for name in ("a.xyz.gz", "a.npz"))


def ptx_scan(pose, *rows):
    return "\n".join([f"{len(rows)}\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1", *pose, *rows, ""])


def test_ptx_scans_are_posed_and_joined_with_their_misses():
    still = ["1 0 0 0", "0 1 0 0", "0 0 1 0", "0 0 0 1"]
    turned = ["0 1 0 0", "-1 0 0 0", "0 0 1 0", "10 20 30 1"]
    text = ptx_scan(still, "1 2 3 0.5 9 8 7") + ptx_scan(turned, "0 0 0 0.5", "1 2 3 0.25 6 5 4")
    Path("a.ptx").write_text(text, newline="\r\n")
    cloud = read("a.ptx")
    assert cloud.xyz[cloud.measured].tolist() == [[1, 2, 3], [8, 21, 33]]
    assert (cloud.fields["red"].tolist(), cloud.fields["scan_index"].tolist()) == ([9, 0, 6], [0, 1, 1])
    Path("a.ptx").write_text(text.replace("2\n1\n", "2000000\n1000\n"))
    assert "promises 2,000,000,000 points" in refusal("a.ptx")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_depth_image_needs_its_camera(name, monkeypatch):
    Image.fromarray(np.array([[1000, 0, 2000], [65535, 500, 0]], np.uint16)).save(name)
    cloud = read(name, CAMERA)
    assert cloud.xyz.tolist() == [[-10, 0, 1000], [20, 0, 2000], [0, 10, 500]]
    assert cloud.fields["pixel_column"].tolist() == [0, 2, 1]
    assert "--intrinsics" in refusal(name)
    assert "outside its 3 x 2 pixels" in refusal(name, Reading(intrinsics="100,50,320,240"))
    monkeypatch.setattr(depth, "MOST_PIXELS", 5)
    assert "limit of 5" in refusal(name, CAMERA)


def test_the_files_of_a_folder_that_are_passed_over_are_named():
    Image.new("I;16", (2, 2)).save("depth.png")
    Image.new("RGB", (2, 2)).save("photo.png")
    for name in ("scan.ply.gz", "scan.fls", "notes.tar.gz", ".hidden"):
        Path(name).write_text("x")
    Path("plots.csv").write_text("file,plants\n")
    passed_over = []
    found = find_inputs(["."], on_passed_over=passed_over.append)
    assert [item.path.name for item in found] == ["depth.png", "scan.ply.gz"]
    assert [path.name for path in passed_over] == ["notes.tar.gz", "photo.png", "scan.fls"]
    assert "not a depth image" in refusal("photo.png", CAMERA)


def packed_splats(alpha):
    rows = np.zeros(50, [("xyz", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("rotation", "u1", 4)])
    rows["xyz"], rows["scale"], rows["rotation"] = PLANT.xyz, 0.01, [255, 128, 128, 128]
    rows["rgba"] = np.column_stack([RGB, alpha])
    return rows


def test_splats_have_colours_lose_their_floaters_and_stay_splats():
    alpha = np.where(np.arange(50) < 10, 5, 230)
    packed_splats(alpha).tofile("a.splat")
    write(labelled(read("a.splat")), "b.ply")
    for cloud in (read("a.splat"), read("b.ply")):
        assert np.array_equal(cloud.measured, alpha > 5) and np.array_equal(cloud.fields["green"], RGB[:, 1])

    rows = PlyData.read("b.ply")["vertex"].data
    names = "x y z f_dc_0 f_dc_1 f_dc_2 opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3".split()  # noqa: SIM905
    assert (
        rows.dtype.descr[:14] == [(name, "<f4") for name in names]
        and "scalar_plant_organ" in rows.dtype.names
    )
    np.testing.assert_allclose(0.5 + 0.28209479 * rows["f_dc_0"], RGB[:, 0] / 255, atol=1e-6)
    np.testing.assert_allclose(1 / (1 + np.exp(-rows["opacity"])), alpha / 255, atol=1e-6)
    np.testing.assert_allclose(np.exp(rows["scale_1"]), 0.01, rtol=1e-6)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.ply.gz", "a.splat", "a.png", "a.ptx"])
def test_a_file_that_is_cut_short_or_of_another_kind_is_refused(name):
    np.save("a.npy", PLANT.xyz)
    np.savez("a.npz", xyz=PLANT.xyz)
    write(PLANT, "a.ply")
    Path("a.ply.gz").write_bytes(gzip.compress(Path("a.ply").read_bytes()))
    packed_splats(np.full(50, 255)).tofile("a.splat")
    Image.fromarray(np.random.default_rng(0).integers(1, 9999, (20, 20), np.uint16)).save("a.png")
    Path("a.ptx").write_text(
        ptx_scan(["1 0 0 0", "0 1 0 0", "0 0 1 0", "0 0 0 1"], *["1.5 2.5 3.5 0.5"] * 20)
    )
    Path(name).write_bytes(Path(name).read_bytes()[:-70])
    assert "truncated" in refusal(name, CAMERA)
    Path(name).write_bytes(np.random.default_rng(0).bytes(3200))
    refusal(name, CAMERA)


def test_scale_and_crop_leave_every_coordinate_as_it_is():
    write(PLANT, "a.ply")
    cloud = read("a.ply", Reading(scale=0.5, crop="inf,9,9,0,-9,-9"))
    assert_same(cloud, PLANT)
    assert np.array_equal(cloud.true_xyz, PLANT.xyz / 2) and np.array_equal(
        cloud.measured, PLANT.xyz[:, 0] >= 0
    )
    write(cloud, "b.ply")
    assert read("b.ply").stretch == read("b.ply", Reading(scale=0.5)).stretch == (0.5, 0.5, 0.5)
    assert "no point lies inside --crop; the points span -" in refusal("a.ply", Reading(crop="7,7,7,8,8,8"))


@pytest.mark.parametrize(
    "option",
    [{"scale": 0}, {"scale": "0,5"}, {"crop": "1,2,3"}, {"intrinsics": "0,1,2,3"}, {"columns": "1,1,2"}],
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(UsageError, match=f"--{next(iter(option))} takes"):
        Reading(**option)


def test_up_may_be_any_vector():
    assert Up.given("0,-2,0") == Up.given("-y") and Up.given([3, 0, 4]).vector == (0.6, 0, 0.8)
    for wrong in ("0,0,0", "1,2", "top", "nan,0,1"):
        with pytest.raises(UsageError, match="or a vector"):
            Up.given(wrong)


def test_a_data_frame_is_read_by_its_titles_and_an_array_can_be_written():
    cloud = as_cloud(pl.DataFrame({"id": [7, 8], "z": [3.0, 6.0], "x": [1.0, 4.0], "y": [2.0, 5.0]}))
    assert cloud.xyz.tolist() == [[1, 2, 3], [4, 5, 6]] and cloud.fields["id"].tolist() == [7, 8]
    write(cloud.xyz, "a.xyz")
    assert read("a.xyz", columns="3,2,1", scale=2).true_xyz.tolist() == [[6, 4, 2], [12, 10, 8]]
