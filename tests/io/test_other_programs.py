"""Outputs as CloudCompare and PDAL see them. Each test is skipped where its program is not installed."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from io_support import labelled, plant

from petiole.core.cloud import Cloud
from petiole.io import bare_name, output_suffix, read, write
from petiole.traits import from_labels

COLOURS = ("red", "green", "blue")


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def through_cloudcompare(path, entities="CLOUDS"):
    copy = path.with_name("resaved.ply")
    formats = ["-C_EXPORT_FMT", "PLY", "-M_EXPORT_FMT", "PLY"]
    run("CloudCompare", "-SILENT", "-O", path, *formats, f"-SAVE_{entities}", "FILE", copy)
    return read(copy)


def segmented(path):
    """The path of a labelled copy, named as a results folder would name it."""
    output = path.parent / "out" / (bare_name(path) + output_suffix(path))
    write(labelled(read(path)), output)
    return output


@pytest.mark.parametrize(
    ("suffix", "white"), [(".ply", 65280), (".ply", 255.0), (".txt", 65280), (".xyz", 1.0)]
)
def test_cloudcompare_shows_the_colours_and_takes_no_labels_for_normals(tmp_path, suffix, white):
    cloud = plant()
    colours = {name: (cloud.fields[name] / 255 * white).astype(type(white)) for name in COLOURS}
    result = labelled(Cloud(cloud.xyz, colours), labels=np.ones(50, "u1"))
    write(result, path := tmp_path / f"a{suffix}")
    assert all(np.array_equal(read(path).fields[name], colours[name]) for name in COLOURS)

    seen = through_cloudcompare(path).fields
    shown = np.stack([seen[name] for name in COLOURS]) / (256 if seen["red"].max() > 255 else 1)
    np.testing.assert_allclose(shown, [cloud.fields[name] for name in COLOURS], atol=1)
    others = [values for name, values in seen.items() if name not in COLOURS]
    assert "nx" not in seen
    np.testing.assert_array_equal(others[:5], list(result.output_fields.values()))


def test_an_output_that_cloudcompare_saved_is_measured_and_labelled_again(tmp_path):
    write(labelled(plant().with_fields({"plant_id": np.full(50, 17)})), tmp_path / "a.ply")
    resaved = through_cloudcompare(tmp_path / "a.ply")
    assert (from_labels(resaved, up="z").confidence == 0.75).all()
    again = labelled(resaved).to_cloud().fields
    assert set(again) == set(resaved.fields) and (again["input_plant_id"] == 17).all()


def test_cloudcompare_keeps_the_faces_and_labels_of_a_mesh(tmp_path):
    mesh = Cloud(np.eye(4, 3), faces=np.array([[0, 1, 2], [1, 2, 3]]))
    write(labelled(mesh), tmp_path / "a.ply")
    resaved = through_cloudcompare(tmp_path / "a.ply", "MESHES")
    assert np.array_equal(resaved.faces, mesh.faces) and (resaved.fields["plant_organ"] == 3).all()


@pytest.mark.parametrize("name", ["a.ply", "a.laz", "a.csv", "a.pts", "a.copc.laz"])
def test_pdal_reads_the_labels_of_an_output(tmp_path, name):
    cloud, path = Cloud(plant().xyz.round(2)), tmp_path / name
    if name == "a.copc.laz":
        write(cloud, tmp_path / "plain.laz")
        run("pdal", "translate", tmp_path / "plain.laz", path)
    else:
        write(cloud, path)
    point = json.loads(run("pdal", "info", "-p", 7, segmented(path)))["points"]["point"]
    point = {title.removeprefix("scalar_").lower(): value for title, value in point.items()}
    np.testing.assert_allclose([point[axis] for axis in "xyz"], read(path).xyz[7], atol=1e-6)
    assert (point["plant_organ"], point["label_confidence"]) == (3, 0.75)


def test_pdal_reads_pts_that_has_the_usual_columns(tmp_path):
    cloud = plant()
    fields = {"intensity": np.arange(50)} | {name: cloud.fields[name] for name in COLOURS}
    write(Cloud(cloud.xyz, fields), tmp_path / "a.pts")
    point = json.loads(run("pdal", "info", "-p", 7, tmp_path / "a.pts"))["points"]["point"]
    assert (point["X"], point["Blue"]) == (cloud.xyz[7, 0], cloud.fields["blue"][7])
