"""Plots that are streamed in tiles, with the real model. Only the size at which that starts is lowered."""

import struct
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from multiprocessing import active_children

import laspy
import numpy as np
import pyproj
import pytest
from commands import local_cluster, rows, run
from laspy.vlrs.vlrlist import VLRList
from threadpoolctl import threadpool_limits
from woods import GROUND, wood

import petiole
from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import FileError, UsageError
from petiole.core.up import Up
from petiole.io.las_stream import LasStream
from petiole.models.registry import find_model
from petiole.runtime.workers import open_workers
from petiole.segmentation.stand import Stand
from petiole.simulation import simple_plant
from petiole.tiling.plots import label_plot
from petiole.tiling.tiles import ANSWER, POINT, Labeller, Tile, label_tile

UTM = np.array([476_000, 5_429_000, 300])
STREAMING = """
import sys, petiole.batch.plots, petiole.cli, petiole.tiling.arrays
petiole.batch.plots.MOST_IN_MEMORY, petiole.tiling.arrays.PART = 1000, 50_000
sys.exit(petiole.cli.main(sys.argv[1:]))
"""


@pytest.fixture
def stream(monkeypatch):
    """Call it to have every LAS file streamed, in parts of so many points."""

    def stream(part=2500):
        monkeypatch.setattr("petiole.batch.plots.MOST_IN_MEMORY", 1000)
        monkeypatch.setattr("petiole.tiling.arrays.PART", part)

    return stream


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    """A plot of several tiles with a stray far above it and one far away, and its labels made in memory."""
    cloud = wood(trees=8, points=22_000, ground=40_000)
    xyz = np.vstack([cloud.xyz, [[3, 3, 900], [5000, 0, 0]]]) + UTM
    path = tmp_path_factory.mktemp("forest") / "plot.laz"
    petiole.write(Cloud(xyz, {"true_class": np.append(cloud.fields["true_class"], [0, 0])}), path)
    return path, petiole.segment(path, "wood", voxel=0.02)


def surveyed(path, version="1.4", point_format=7):
    """A small plot as a survey program saves it, with a coordinate system, records and stale labels."""
    xyz, rng = wood(trees=1, points=1500).xyz + UTM, np.random.default_rng(0)
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets, header.system_identifier = [0.001] * 3, UTM, "a scanner"
    header.add_crs(pyproj.CRS(25832))
    header.vlrs.append(laspy.VLR("maker", 7, "settings", b"kept"))
    scaled = laspy.ExtraBytesParams("reflectance", "int16", scales=[0.01], offsets=[0])
    header.add_extra_dims([laspy.ExtraBytesParams("wood_class", "float64"), scaled])
    las = laspy.LasData(header)
    las.xyz = xyz
    for name, most in {"intensity": 60_000, "red": 60_000, "classification": 9, "wood_class": 9}.items():
        las[name] = rng.integers(0, most, len(xyz))
    las.gps_time, las.reflectance = rng.random(len(xyz)), rng.integers(-900, 0, len(xyz)) / 100
    if version == "1.4":
        las.evlrs = VLRList([laspy.VLR("maker", 8, "trajectory", b"also kept")])
    las.write(path)
    path.write_bytes(path.read_bytes().replace(b"reflectance", b"riegl:range"))  # laspy cannot write this.
    return path


def segment(path, out, *options):
    return run("segment", path, "--model", "wood", "-o", out, "--jobs", 1, *options)


def assert_same_but_for_labels(first, second):
    np.testing.assert_array_equal(first.xyz, second.xyz)
    assert (first.unit, first.classes, set(first.fields)) == (second.unit, second.classes, set(second.fields))
    for name, values in first.fields.items():
        assert values.dtype == second.fields[name].dtype
        if name not in ("wood_class", "label_confidence", "plant_id"):
            np.testing.assert_array_equal(values, second.fields[name])


def test_a_killed_run_resumes_in_other_processes_and_gives_the_untiled_result(forest, tmp_path):
    path, untiled = forest
    out = tmp_path / "out"
    command = [sys.executable, "-c", STREAMING, "segment", path, "--model", "wood", "-o", out, "--units", "m"]
    command += ["--voxel", "0.02"]
    with subprocess.Popen([*command, "--jobs", "1"]) as first:
        while not list(out.rglob("tile_*.answers")):
            assert first.poll() is None
            time.sleep(0.01)
        first.kill()
    assert not (out / "plot.laz").exists()
    done = len(list(out.rglob("tile_*.answers")))

    second = subprocess.run([*command, "--jobs", "2"], capture_output=True, text=True, check=True)
    assert "Reading" not in second.stderr
    assert f"Labelling tiles: {done} of " in second.stderr and "Labelling tiles: 0 of" not in second.stderr
    assert not [
        file for file in (out / ".petiole").rglob("*") if file.suffix in (".points", ".answers", ".laz")
    ]

    tiled = petiole.read(out / "plot.laz")
    assert_same_but_for_labels(tiled, replace(untiled.to_cloud(), unit="m"))
    labels, true = tiled.fields["wood_class"], tiled.fields["true_class"]
    assert (labels == untiled.labels).mean() > 0.999
    assert (np.abs(tiled.fields["label_confidence"] - untiled.confidence) < 0.01).mean() > 0.99
    assert np.array_equal(labels == 0, true == 0) and ((labels == GROUND) == (true == GROUND)).mean() > 0.99
    assert (tiled.fields["plant_id"] == untiled.plant_ids).mean() > 0.99
    trees = rows(out / "plants.csv")
    assert [float(row["height"]) for row in trees] == pytest.approx([10] * 8, abs=0.2)
    for row, whole in zip(trees, petiole.measure(untiled, "m").plants.to_dicts(), strict=True):
        for name in ("height", "width", "wood_share", "points", "confidence", "voxel"):
            assert float(row[name]) == pytest.approx(whole[name], rel=0.01)


@pytest.mark.parametrize(
    ("name", "version", "point_format", "format"),
    [
        ("a.laz", "1.4", 7, "laz"),
        ("a.las", "1.2", 3, "las"),
        ("a.las", "1.4", 7, "ply"),
        ("a.laz", "1.2", 3, "txt"),
    ],
)
def test_the_output_is_that_of_the_in_memory_writer(tmp_path, stream, name, version, point_format, format):
    path = surveyed(tmp_path / name, version, point_format)
    assert segment(path, tmp_path / "whole", "--format", format) == 0
    stream(part=700)
    assert segment(path, tmp_path / "tiled", "--format", format) == 0
    whole, tiled = (petiole.read(tmp_path / folder / f"a.{format}") for folder in ("whole", "tiled"))
    assert_same_but_for_labels(whole, tiled)
    assert (whole.fields["wood_class"] == tiled.fields["wood_class"]).mean() > 0.98
    assert rows(tmp_path / "tiled/plants.csv")[0]["unit"] == "m"
    if "las" in whole.header:
        original, header = laspy.read(path).header, tiled.header["las"]
        assert (header.parse_crs().to_epsg(), header.are_points_compressed) == (25832, format == "laz")
        for key in ("version", "system_identifier", "scales", "offsets", "mins", "maxs", "point_count"):
            np.testing.assert_array_equal(getattr(header, key), getattr(original, key))
        records = [vlr.record_data for vlr in [*header.vlrs, *(header.evlrs or [])] if vlr.user_id == "maker"]
        assert records == [b"kept", b"also kept"][: 1 + (version == "1.4")]


def test_text_fields_exact_coordinates_and_names_of_classes_survive(tmp_path):
    rng = np.random.default_rng(0)
    xyz = np.vstack([rng.normal(size=(99, 3)), [[np.nan] * 3]])
    cloud = Cloud(xyz, {"species": rng.choice(["oak", "ash"], 100).astype(object)}, unit="ft")
    petiole.write(cloud, tmp_path / "in.laz")
    labels, names = rng.integers(1, 3, 100, np.uint8), {"wood_class": {1: "bark", 2: "needle"}}
    parts = (Cloud(xyz[:50], {"wood_class": half}, classes=names) for half in np.split(labels, 2))
    LasStream(tmp_path / "in.laz", 50).copy(tmp_path / "out.laz", parts)
    copy = petiole.read(tmp_path / "out.laz")
    assert_same_but_for_labels(copy, replace(cloud.with_fields({"wood_class": labels}), classes=names))
    np.testing.assert_array_equal(copy.fields["wood_class"], labels)


@pytest.mark.parametrize("suffix", [".ply", ".txt"])
def test_fields_whose_form_depends_on_late_values_are_converted_as_in_memory(tmp_path, suffix):
    row = np.arange(100)
    fields = {
        "species": np.where(row < 70, "oak", "ash tree").astype(object),
        "pulse": np.where(row < 90, row, 2**60 + row),
        "signed": np.where(row < 30, -row, row * 40_000_000),
        **dict.fromkeys(["red", "green", "blue"], row.astype(np.uint8)),
    }
    path = tmp_path / "in.las"
    petiole.write(Cloud(np.column_stack([row, row, np.where(row == 50, 50.001, row)]), fields), path)
    edited = laspy.read(path)  # Another program finds ground, and paints a point.
    edited.classification[60:65], edited.red[45] = 2, 1000
    edited.write(path)
    labels = (row % 3).astype(np.uint8)
    parts = (Cloud(np.zeros((20, 3)), {"wood_class": part}) for part in np.split(labels, 5))
    LasStream(path, 20).copy(tmp_path / f"streamed{suffix}", parts)
    petiole.write(petiole.read(path).with_fields({"wood_class": labels}), tmp_path / f"whole{suffix}")
    assert (tmp_path / f"streamed{suffix}").read_bytes() == (tmp_path / f"whole{suffix}").read_bytes()


def test_a_name_with_a_colon_takes_no_other_fields_place(tmp_path):
    path, row = tmp_path / "in.las", np.arange(100, dtype=np.int32)
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.add_extra_dims([laspy.ExtraBytesParams(name, "int32") for name in ("echo-width", "echo_width")])
    las = laspy.LasData(header)
    las.xyz = np.column_stack([row] * 3)
    las["echo-width"], las["echo_width"] = row, -row
    las.write(path)
    path.write_bytes(path.read_bytes().replace(b"echo-width", b"echo:width"))
    added = {"wood_class": np.ones(100, np.uint8)}
    LasStream(path, 100).copy(tmp_path / "out.laz", [Cloud(las.xyz, added)])
    assert_same_but_for_labels(petiole.read(tmp_path / "out.laz"), petiole.read(path).with_fields(added))


def test_a_failed_tile_leaves_no_work_running_for_the_next_plot_to_collect(tmp_path):
    petiole.write(wood(trees=8, points=400), tmp_path / "a.laz")
    before, plot = set(active_children()), partial(label_plot, tmp_path / "a.laz", find_model("wood"))
    with open_workers(2) as workers:
        with pytest.raises(UsageError, match="abacus") as failure:  # A batch too holds on to the error.
            plot(tmp_path / "work", voxel=0.04, device="abacus", workers=workers)
        assert set(active_children()) <= before, failure


def test_a_streamed_plot_whose_values_are_no_class_is_refused(tmp_path, stream):
    cloud = wood(trees=1, points=600)
    petiole.write(cloud.with_fields({"wood_class": np.full(len(cloud), 9, np.uint8)}), tmp_path / "a.las")
    stream()
    assert run("traits", tmp_path / "a.las", "-o", tmp_path / "out") == 1
    assert "--classes" in rows(tmp_path / "out/plants.csv")[0]["error"]


def test_tiles_go_to_a_cluster(tmp_path, stream, monkeypatch):
    petiole.write(wood(trees=8, points=400), tmp_path / "a.laz")
    here = petiole.segment(tmp_path / "a.laz", "wood", voxel=0.04)
    monkeypatch.delattr("petiole.tiling.tiles.find_classes")  # Now only other processes can label a tile,
    monkeypatch.delattr("petiole.tiling.regions.find_plants")  # or part a region.
    stream()
    with local_cluster(2) as cluster:
        options = ["--model", "wood", "--voxel", 0.04, "--scheduler", cluster.scheduler_address]
        assert run("segment", tmp_path / "a.laz", "-o", tmp_path / "out", *options) == 0
    fields = petiole.read(tmp_path / "out/a.laz").fields
    assert (fields["wood_class"] == here.labels).mean() > 0.98
    assert (fields["plant_id"] == here.plant_ids).mean() > 0.98


def test_a_tile_needs_memory_for_its_voxels_and_not_for_its_points(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    angle, z = rng.uniform(0, 2 * np.pi, 1_000_000), rng.uniform(0, 2, 1_000_000)
    tile = Tile(tmp_path, (0, 0))
    points = np.zeros(len(z), POINT)
    points["xyz"] = np.column_stack([50 + 2 * np.cos(angle), 50 + 2 * np.sin(angle), 10 * z])
    points.tofile(tile.points)
    monkeypatch.setattr("petiole.tiling.arrays.PART", 20_000)
    label = partial(
        label_tile, tile, Labeller(find_model("wood"), "cpu", Stand((0, 0, 0), 0.1, 2, 1), Up.given("z"))
    )
    label()  # Whatever is loaded on first use is not the tile's.
    tracemalloc.start()
    label()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tile.answers.stat().st_size == ANSWER.itemsize * len(points)
    assert peak < tile.points.stat().st_size / 2


def test_a_voxel_far_too_fine_is_refused_before_any_tile_is_cut(tmp_path, stream):
    stream()
    assert segment(surveyed(tmp_path / "a.las"), tmp_path / "out", "--voxel", 1e-5) == 1
    assert "give a size from" in rows(tmp_path / "out/plants.csv")[0]["error"]
    assert not list((tmp_path / "out").rglob("*.points"))


def test_plantcloudfit_is_refused_for_trees(tmp_path):
    assert segment(surveyed(tmp_path / "a.las"), tmp_path / "out", "--format", "plantcloudfit") == 2


def test_up_voxel_and_units_reach_the_tiles_and_traits_streams_too(tmp_path, stream):
    cloud = wood(trees=2, points=1500)
    petiole.write(Cloud(cloud.xyz[:, [0, 2, 1]] * [100, -100, 100]), tmp_path / "a.las")
    stream()
    assert segment(tmp_path / "a.las", tmp_path / "out", "--up=-y", "--voxel", 8, "--units", "cm") == 0
    labels = petiole.read(tmp_path / "out/a.las").fields["wood_class"]
    assert ((labels == GROUND) == (cloud.fields["true_class"] == GROUND)).mean() > 0.98
    assert run("traits", tmp_path / "out/a.las", "-o", tmp_path / "again", "--up=-y", "--units", "cm") == 0
    trees = rows(tmp_path / "out/plants.csv")
    assert len(trees) == 2
    for row, again in zip(trees, rows(tmp_path / "again/plants.csv"), strict=True):
        assert (float(row["voxel"]), row["up"], float(row["height"])) == (8, "-y", pytest.approx(10, abs=0.3))
        assert all(row[name] == again[name] for name in ("height", "points_wood", "confidence"))


def test_earlier_work_is_used_only_for_the_same_content_model_and_settings(tmp_path):
    path, model = tmp_path / "a.las", find_model("wood")
    petiole.write(wood(trees=1, points=300), path)

    def starts_afresh(package=model, **settings):
        stages = set()
        label_plot(path, package, tmp_path / "work", progress=lambda stage, *_: stages.add(stage), **settings)
        return "Reading" in stages

    assert starts_afresh() and not starts_afresh()
    next((tmp_path / "work").rglob("tile_*.points")).write_bytes(b"cut short")
    assert starts_afresh()
    petiole.write(wood(trees=1, points=300, seed=1), path)
    assert starts_afresh() and starts_afresh(voxel=0.2) and not starts_afresh(voxel=0.2)
    other = replace(
        model, tensors={name: values * values.dtype.type(2) for name, values in model.tensors.items()}
    )
    assert starts_afresh(other, voxel=0.2)


def test_bare_ground_is_streamed_without_a_tile(tmp_path, stream):
    x, y = np.mgrid[:60, :60].reshape(2, -1) / 10
    petiole.write(Cloud(np.column_stack([x, y, 0.2 * x + 1])), tmp_path / "a.las")
    stream()
    assert segment(tmp_path / "a.las", tmp_path / "out") == 0
    assert (petiole.read(tmp_path / "out/a.las").fields["wood_class"] == GROUND).all()
    assert rows(tmp_path / "out/plants.csv")[0]["flags"] == "no_plant"


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_a_header_that_claims_too_many_points_is_refused_before_any_is_read(tmp_path, name):
    path = surveyed(tmp_path / name)
    with path.open("rb+") as file:
        file.seek(247)
        file.write(struct.pack("<Q", 10**12))
    with pytest.raises(FileError, match="promises 1,000,000,000,000 points"):
        LasStream(path, 1000)
    assert segment(path, tmp_path / "out") == 1
    assert "promises" in rows(tmp_path / "out/plants.csv")[0]["error"]


def test_damage_that_shows_only_on_reading_fails_the_file_and_leaves_nothing(tmp_path, stream):
    path = surveyed(tmp_path / "a.laz")
    with path.open("rb+") as file:
        file.seek(247)
        file.write(struct.pack("<Q", 40_000))
    stream()
    assert segment(path, tmp_path / "out") == 1
    assert "truncated or damaged" in rows(tmp_path / "out/plants.csv")[0]["error"]
    assert not [*(tmp_path / "out").rglob("*.laz"), *(tmp_path / "out").rglob("*.points")]


def test_a_streamed_field_of_herbs_is_measured_as_its_labels_are_in_memory(tmp_path, stream, monkeypatch):
    plant = simple_plant(7, 4000)
    xyz = np.concatenate([plant.xyz + np.array([0.4 * x, 0, 0]) for x in range(4)])
    colours = {name: np.full(len(xyz), 40 * value, np.uint8) for value, name in enumerate(COLOURS)}
    petiole.write(Cloud(10 * xyz, {"nir": xyz[:, 0], **colours}), tmp_path / "a.laz")
    stream(part=5000)
    monkeypatch.setattr("petiole.traits.fields.PILE", 6000)
    options = ["--units", "m", "--scale", 0.1, "--mean-of", "nir", "--jobs", 1]
    assert run("segment", tmp_path / "a.laz", "-o", tmp_path / "out", "--crop=-9,-9,-9,10,9,9", *options) == 0

    labelled = petiole.read(tmp_path / "out/a.laz")
    assert not labelled.fields["plant_organ"][3 * len(plant) :].any()
    whole = petiole.measure(labelled, up="z", mean_of=["nir"])
    assert whole.plants["plant_id"].to_list() == [1, 2, 3]
    compared = {
        "plants": ("plant_id", "height", "leaf_area", "points_soil", "mean_nir", "green"),
        "leaves": ("plant_id", "leaflet_id", "area"),
        "plots": ("plants", "density", "cover"),
    }
    for table, columns in compared.items():
        streamed = rows(tmp_path / f"out/{table}.csv")
        for name in columns:
            expected = getattr(whole, table)[name].fill_null(0).to_list()
            assert [float(row[name] or 0) for row in streamed] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("name", "iou"), [("weeping_fig", 0.98), ("areca_palm", 0.96), ("grapevine", 0.9)])
def test_the_shreds_of_a_real_rig_are_soil_in_tiles_too(shared, tmp_path, name, iou):
    path = shared / f"data/scenes/topview_{name}.laz"
    parts = list(label_plot(path, find_model("organs"), tmp_path).parts())
    plants, leaves = (np.concatenate([getattr(p, ids) for p in parts]) for ids in ("plant_ids", "instances"))
    assert np.array_equal(np.unique(leaves), np.arange(leaves.max() + 1))
    found, truth = plants > 0, petiole.read(path).fields["true_plant"] > 0
    assert (found & truth).sum() > iou * (found | truth).sum()
    assert plants.max() == 1


def test_the_grid_of_a_field_does_not_depend_on_the_threads_of_blas(tmp_path):
    petiole.write(simple_plant(7, 8000), tmp_path / "a.laz")
    stands = set()
    for count in (1, 2):
        with threadpool_limits(count, "blas"):
            stands.add(label_plot(tmp_path / "a.laz", find_model("organs"), tmp_path / str(count)).cut.stand)
    assert len(stands) == 1


def test_a_tile_of_bare_floor_beside_a_plant_is_soil(tmp_path):
    plant, voxel = simple_plant(7, 8000, soil=False).xyz, 0.002
    floor = np.random.default_rng(0).uniform((-360, -100, 0), (220, 100, 0.5), (150_000, 3)) * voxel
    petiole.write(Cloud(np.vstack([plant, floor + plant[plant[:, 2].argmin()]])), tmp_path / "a.laz")
    plot = label_plot(tmp_path / "a.laz", find_model("organs"), tmp_path, up="z", voxel=voxel)
    is_plant = np.concatenate([part.labels for part in plot.parts()]) > 1
    assert np.count_nonzero(list(plot.cut.tiles.values())) > 1
    assert is_plant[: len(plant)].mean() > 0.97 and is_plant[len(plant) :].mean() < 0.001
