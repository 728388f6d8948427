import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from tracking.seedlings import keeps_ids, seedling, tracks_by_leaf

from petiole import Cloud, read, write
from petiole.cli import main
from petiole.simulation import simple_plant

DAYS = (7, 8, 10)


@pytest.fixture
def scans(tmp_path):
    for day in DAYS:
        write(seedling(day, turn=50 * day), tmp_path / "scans" / f"day{day}.ply")
    return tmp_path / "scans"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def track(*arguments):
    return main(["track", "--up=z", "--jobs=1", *map(str, arguments)])


def outputs(folder, days=DAYS):
    return [read(folder / f"day{day}.ply") for day in days]


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_folder_becomes_tracked_clouds_tables_and_curves(scans, out, capsys):
    assert track(scans, "-o", out, "--days", "7,8,10", "--units", "mm") == 0
    assert keeps_ids(tracks_by_leaf(outputs(out)))
    growth = pl.read_csv(out / "growth.csv")
    assert growth.filter(track_id=1).select("scan", "day", "file", "unit").rows() == [
        (scan, day, f"day{day}.ply", "m") for scan, day in enumerate(DAYS, 1)
    ]
    assert growth.filter(track_id=7)["area_rate"].min() > 0
    assert pl.read_csv(out / "tracks.csv")["first_scan"].to_list() == [1] * 7 + [2, 3]
    assert len(Image.open(out / "growth.png").getcolors(1 << 24)) > 9
    run = json.loads((out / "run.json").read_text())
    assert (run["command"], run["series"][-1]) == (
        "track",
        {"file": "day10.ply", "plant": "scans", "day": 10},
    )
    printed = capsys.readouterr()
    assert "3 scans from day 7 to 10, 9 leaves followed" in printed.out
    assert not printed.err


def test_labelled_clouds_gain_one_field_and_lose_nothing(tmp_path, out):
    clouds = [seedling(day) for day in DAYS]
    for day, cloud in zip(DAYS, clouds, strict=True):
        fields = {"organ": cloud.fields["plant_organ"] - 2, "leaf": cloud.fields["leaflet_id"]}
        write(Cloud(cloud.xyz, fields), tmp_path / "own" / f"day{day}.ply")
    names = ["--label-field", "organ", "--instance-field", "leaf", "--classes", "0=stem,1=leaf"]
    assert track(tmp_path / "own", "-o", out, *names) == 0
    for before, after in zip(outputs(tmp_path / "own"), outputs(out), strict=True):
        assert list(after.fields) == ["organ", "leaf", "track_id"]
        np.testing.assert_array_equal(after.xyz, before.xyz)
        np.testing.assert_array_equal(after.fields["organ"], before.fields["organ"])
        np.testing.assert_array_equal(after.fields["leaf"], before.fields["leaf"])
    assert keeps_ids(tracks_by_leaf(clouds, [cloud.fields["track_id"] for cloud in outputs(out)]))


def test_raw_scans_are_segmented_and_then_tracked(tmp_path, out):
    plant = simple_plant(points=6000, soil=False)
    grown = replace(plant, xyz=1.1 * Rotation.from_euler("z", 2.0).apply(plant.xyz))
    write(plant, tmp_path / "raw/day1.ply")
    write(grown, tmp_path / "raw/day2.ply")
    assert track(tmp_path / "raw", "-o", out) == 0
    first, second = (cloud.fields for cloud in outputs(out, (1, 2)))
    np.testing.assert_array_equal(first["track_id"] > 0, first["leaflet_id"] > 0)
    assert first["track_id"].max() >= 5
    assert np.mean((first["track_id"] == second["track_id"])[first["track_id"] > 0]) > 0.85


def test_a_bad_scan_fails_alone_and_the_others_keep_their_days(scans, out, capsys):
    (scans / "day8.ply").write_text("not a cloud")
    assert track(scans, "-o", out, "--days", "7,8,10") == 1
    assert "day8.ply" in capsys.readouterr().err
    assert keeps_ids(tracks_by_leaf(outputs(out, (7, 10))))
    assert pl.read_csv(out / "growth.csv").filter(track_id=1).select("scan", "day").rows() == [
        (1, 7),
        (3, 10),
    ]


def test_a_named_field_that_is_absent_is_an_error_and_not_a_raw_scan(scans, out, capsys):
    assert track(scans, "-o", out, "--label-field", "organ") == 1
    assert "no field 'organ'" in capsys.readouterr().err
    assert not (out / "growth.csv").exists()


def test_inputs_are_never_replaced_even_in_their_own_folder(scans):
    before = contents(scans)
    for _ in range(2):
        assert track(scans, "-o", scans) == 0
        assert before.items() <= contents(scans).items()
        assert pl.read_csv(scans / "growth.csv")["scan"].max() == len(DAYS)


def test_an_input_with_the_name_of_a_table_is_refused(scans, capsys):
    write(seedling(12), scans / "growth.csv")
    before = contents(scans)
    assert track(scans / "day10.ply", scans / "growth.csv", "-o", scans) == 2
    assert "rename it" in capsys.readouterr().err
    assert contents(scans) == before


def test_a_later_scan_extends_the_series_and_an_edited_table_is_kept(scans, out):
    assert track(scans, "-o", out) == 0
    (out / "growth.csv").write_text("my notes")
    write(seedling(12), scans / "day12.ply")
    assert track(scans, "-o", out) == 0
    assert keeps_ids(tracks_by_leaf(outputs(out, (*DAYS, 12))))
    assert (out / "growth.csv.bak").read_text() == "my notes"


def test_another_plant_does_not_replace_the_growth_of_the_first(scans, out, tmp_path, capsys):
    assert track(scans, "-o", out) == 0
    before = contents(out)
    for day in DAYS:
        write(seedling(day, seed=1), tmp_path / "other" / f"day{day}.ply")
    assert track(tmp_path / "other", "-o", out) == 2
    assert "another series" in capsys.readouterr().err
    assert contents(out) == before
    assert track(scans / "day8.ply", scans / "day10.ply", "-o", out) == 0
    assert "left out now, such as day7.ply" in capsys.readouterr().err


def test_a_scan_in_other_units_gets_a_warning(scans, out, capsys):
    cloud = seedling(10)
    write(replace(cloud, xyz=cloud.xyz / 1000), scans / "day10.ply")
    assert track(scans, "-o", out) == 0
    assert "day10.ply: the leaves hardly match" in capsys.readouterr().err


def test_a_file_name_stays_text_in_the_table(scans, out, tmp_path):
    (scans / "day7.ply").rename(scans / "=1+1.ply")
    (tmp_path / "days.csv").write_text("file,day\n=1+1.ply,7\nday8.ply,8\nday10.ply,10")
    assert track(scans, "-o", out, "--metadata", tmp_path / "days.csv") == 0
    assert pl.read_csv(out / "growth.csv")["file"][0] == "'=1+1.ply"


@pytest.mark.parametrize(
    ("name", "days", "message"),
    [
        ("", "1,2", "give 3 days, not 2"),
        ("", "mon,tue,wed", "neither a number of days nor a date"),
        ("day7.ply", "7", "two or more scans"),
        ("absent", "1,2", "no scans at"),
    ],
)
def test_wrong_usage_is_explained_before_anything_is_written(scans, out, capsys, name, days, message):
    assert track(scans / name, "-o", out, "--days", days) == 2
    assert message in capsys.readouterr().err
    assert not out.exists()
