"""Whole experiments through the command, and their corrections."""

import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from tracking.seedlings import seedling
from tracking.trays import tray

import petiole
from petiole import read, write
from petiole.cli import main

DAYS = (0, 2, 4)
PLANTS = {"A": "dry", "B": "dry", "C": "$wet$ <b>"}


def track(*arguments):
    return main(["track", "--up=z", "--units=mm", "--jobs=1", *map(str, arguments)])


def table(folder, name):
    return pl.read_csv(folder / f"{name}.csv")


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.ply")}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """Three plants under names that tell nothing, tracked with two workers."""
    root, lines = tmp_path_factory.mktemp("experiment"), ["File;Plant;Date;Water;n"]
    names = iter(np.random.default_rng(0).permutation(9))
    for seed, (plant, water) in enumerate(PLANTS.items()):
        for day in DAYS:
            name = f"s{next(names)}.ply"
            write(seedling(day, seed=seed, turn=30 * day), root / "scans" / name)
            lines.append(f"{name};{plant};{20 + day}.01.2026;{water};7")
    (root / "design.csv").write_text("\n".join(lines))
    options = ["--metadata", root / "design.csv", "--group-by", "water"]
    assert track(root / "scans", "-o", root / "out", *options, "--jobs=2") == 0
    return root, options


def test_a_design_table_gives_the_tables_of_all_plants_with_its_columns(experiment):
    out = experiment[0] / "out"
    growth = table(out, "growth")
    assert growth.filter(track_id=1).select("plant", "day", "Water", "meta_n").rows() == [
        (plant, day, water, 7) for plant, water in PLANTS.items() for day in DAYS
    ]
    assert table(out, "tracks").height == 3 * 6
    assert table(out, "rates").select("plant", "phyllochron").rows() == [(plant, 2) for plant in PLANTS]
    plants = table(out, "plants")
    areas = plants.filter(Water="dry", day=4)["leaf_area"]
    assert plants.filter(plant="A").sort("day")["new_leaves"].to_list() == [None, 1, 1]
    [row] = (
        table(out, "summary").filter(Water="dry", day=4, trait="leaf_area").select("n", "mean", "se").rows()
    )
    assert row == pytest.approx((2, areas.mean(), areas.std() / 2**0.5))
    assert set(table(out, "leaves").select("file", "leaflet_id", "track_id").rows()) == set(
        growth.select("file", "leaflet_id", "track_id").rows()
    )


def test_the_figures_are_svg_with_the_users_words_as_text(experiment):
    figures = experiment[0] / "out/figures"
    assert {"$wet$ <b> (n = 1)", "dry (n = 2)", "Total leaf area (cm²)"} <= set(
        ElementTree.parse(figures / "leaf_area.svg").getroot().itertext()
    )
    assert {"A (dry)", "B (dry)"} <= set(ElementTree.parse(figures / "leaves.svg").getroot().itertext())


def test_a_second_run_rewrites_no_cloud(experiment, capsys):
    root, options = experiment
    before, growth = stamps(root / "out"), (root / "out/growth.csv").read_bytes()
    assert track(root / "scans", "-o", root / "out", *options) == 0
    assert "Skipping 9 inputs" in capsys.readouterr().out
    assert (stamps(root / "out"), (root / "out/growth.csv").read_bytes()) == (before, growth)


def test_python_gives_the_same_tables(experiment):
    root, _ = experiment
    growth = petiole.track(root / "scans", metadata=root / "design.csv", group_by="water", units="mm", up="z")
    columns = ["plant", "day", "track_id", "leaflet_id", "Water"]
    assert growth.leaves[columns].rows() == table(root / "out", "growth")[columns].rows()
    np.testing.assert_allclose(growth.summary["mean"], table(root / "out", "summary")["mean"], atol=1e-9)


def test_an_unknown_group_is_refused_before_any_work(experiment, tmp_path, capsys):
    root, options = experiment
    assert track(root / "scans", "-o", tmp_path / "out", *options[:2], "--group-by", "soil") == 2
    assert "no column 'soil'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_table_may_have_a_row_for_each_plant(tmp_path, capsys):
    for plant in "AB":
        for day in (0, 2):
            write(seedling(day), tmp_path / "scans" / f"day{day}_{plant}.ply")
    (tmp_path / "design.csv").write_text("plant,water\nA,dry\nB,wet")
    assert track(tmp_path / "scans", "-o", tmp_path / "out", "--metadata", tmp_path / "design.csv") == 0
    assert not capsys.readouterr().err
    assert set(table(tmp_path / "out", "plants").select("plant", "water").rows()) == {
        ("A", "dry"),
        ("B", "wet"),
    }


@pytest.mark.parametrize("grid", [["--grid", "2x2"], []])
def test_a_tray_keeps_its_ids_in_clouds_and_tables_and_joins_its_map(tmp_path, grid):
    for day, empty in enumerate([[2], [], [1, 3]]):
        write(tray(day, 2, 2, empty=empty, every=8), tmp_path / "tray" / f"day{day}.ply")
    (tmp_path / "map.csv").write_text("plant_id,line\n1,a\n2,b\n3,c\n4,d")
    out = tmp_path / "out"
    assert track(tmp_path / "tray", "-o", out, *grid, "--metadata", tmp_path / "map.csv") == 0
    clouds = [read(out / f"day{day}.ply").fields for day in range(3)]
    pairs = {pair for fields in clouds for pair in zip(fields["plant_id"], fields["true_plant"], strict=True)}
    assert len(pairs) == len(dict(pairs)) == 4
    plants = table(out, "plants")
    filled = plants.filter(pl.col("blade_count") > 0)
    places = (1 + (filled["base_x"] / 200).round() + 2 * (filled["base_y"] / 200).round()).to_list()
    assert [dict(pairs)[plant] for plant in filled["plant_id"]] == places
    assert set(table(out, "growth").select("plant_id", "line").rows()) == set(enumerate("abcd", 1))
    if grid:
        assert plants.filter(flags="no_plant").select("day", "plant_id").rows() == [(0, 2), (2, 1), (2, 3)]


@pytest.fixture(scope="module")
def tracked_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("series")
    for day in DAYS:
        write(seedling(day), root / "scans" / f"day{day}.ply")
    assert track(root / "scans", "-o", root / "out") == 0
    return root


@pytest.fixture
def series(tracked_once, tmp_path, monkeypatch):
    shutil.copytree(tracked_once, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "out"


def ids_of(out, day):
    """The track id of each true leaf, from the lowest up; the cloud and the table must agree on it."""
    fields = read(out / f"day{day}.ply").fields
    in_table = table(out, "growth").filter(day=day).select("leaflet_id", "track_id").rows()
    assert set(in_table) == set(zip(fields["leaflet_id"], fields["track_id"], strict=True)) - {(0, 0)}
    return [track for _, track in sorted(set(zip(fields["true_instance"], fields["track_id"], strict=True)))][
        1:
    ]


def edit_cloud(out, day, changes):
    cloud = read(out / f"day{day}.ply")
    ids = np.array([changes.get(track, track) for track in cloud.fields["track_id"]], np.float32)
    write(cloud.with_fields({"track_id": ids}), out / f"day{day}.ply")


def edit_table(out, day, changes):
    edited = pl.when(day=day).then(pl.col("track_id").replace(changes)).otherwise("track_id")
    table(out, "growth").with_columns(edited).write_csv(out / "growth.csv", separator=";")


@pytest.mark.parametrize("edit", [edit_cloud, edit_table])
def test_an_edited_track_id_stays_and_later_scans_follow_it(series, edit):
    edit(series, 2, {1: 2, 2: 1, 3: 40})
    assert track("scans", "-o", "out") == 0
    assert [ids_of(series, day) for day in DAYS] == [[1, 2, 3, 4], [2, 1, 40, 4, 5], [2, 1, 40, 4, 5, 6]]
    write(seedling(6), "scans/day6.ply")
    assert track("scans", "-o", "out") == 0
    assert [ids_of(series, day)[:4] for day in (0, 2, 6)] == [[1, 2, 3, 4], [2, 1, 40, 4], [2, 1, 40, 4]]
    assert not list(series.glob("*.ply.bak*"))


def test_an_edit_outlasts_new_numbers_for_the_leaves_and_is_read_from_copies(series):
    edit_table(series, 4, {1: 2, 2: 1})
    assert track("scans", "-o", "out") == 0
    cloud = read("scans/day4.ply")
    write(cloud.with_fields({"leaflet_id": 10 * cloud.fields["true_instance"]}), "scans/day4.ply")
    assert track("scans", "-o", "out") == 0
    assert track("out", "-o", "again") == 0
    assert ids_of(series, 4) == ids_of(series.parent / "again", 4) == [2, 1, 3, 4, 5, 6]


def test_one_id_for_two_leaves_is_refused_and_the_edit_is_not_lost(series, capsys):
    edit_table(series, 2, {1: 2})
    edited = (series / "growth.csv").read_bytes()
    assert track("scans", "-o", "out") == 2
    assert re.search(r"in day2.ply, the leaves .* both have track_id 2", capsys.readouterr().err)
    assert (series / "growth.csv").read_bytes() == edited


def test_tracking_again_keeps_a_measured_correction_of_the_labels(series):
    cloud = read(series / "day2.ply")
    organs = np.where(cloud.fields["true_instance"] == 1, 2, cloud.fields["plant_organ"]).astype(np.uint8)
    write(replace(cloud.with_fields({"plant_organ": organs}), unit=None), series / "day2.ply")
    assert main(["traits", "out/day2.ply", "-o", "out"]) == 0
    for _ in range(2):
        assert track("scans", "-o", "out") == 0
        np.testing.assert_array_equal(read(series / "day2.ply").fields["plant_organ"], organs)
        assert table(series, "growth").filter(track_id=1)["day"].to_list() == [0, 4]
    assert not list(series.glob("*.bak*"))
