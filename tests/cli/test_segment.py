import json
from pathlib import Path

import numpy as np
import polars as pl
from commands import column, plant, results, rows, run, scan

import petiole


def test_a_folder_is_mirrored_and_bad_inputs_fail_alone(capsys):
    scan("scans/a.ply"), scan("scans/day 2/a.laz", seed=1)
    Path("scans/empty.ply").touch()
    Path("scans/cut.ply").write_bytes(Path("scans/a.ply").read_bytes()[:5000])
    Path("scans/few.xyz").write_text("0 0 0\n1 0 0\n0 1 1\n")

    assert run("segment", "scans", "absent.ply", "-o", "out", "--units", "m") == 1

    errors = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("Warning: ")]
    bad = ["scans/cut.ply", "scans/empty.ply", "scans/few.xyz", "absent.ply"]
    named = sorted(line.split(": ")[:2] for line in errors)  # Workers finish in any order.
    assert named == [["Error", str(Path(name))] for name in sorted(bad)]
    assert not any("bug" in line for line in errors)
    written = {path.as_posix() for path in Path("out").rglob("*.*") if ".petiole" not in path.parts}
    assert written == {
        f"out/{name}"
        for name in ("a.ply", "day 2/a.laz", "plants.csv", "leaves.csv", "report.html", "run.json")
    }
    assert {row["file"]: row["status"] for row in rows("out/plants.csv")} == {
        "a.ply": "ok",
        "day 2/a.laz": "ok",
    } | {Path(name).name: "failed" for name in bad}
    assert Path("out/plants.csv").read_text().startswith("file,plant_id,status,unit,")
    assert Path("out/leaves.csv").read_text().startswith("file,plant_id,leaflet_id,unit,area,length,width,")


def test_the_command_writes_what_the_library_returns_and_saves_its_settings():
    assert run("segment", scan("a.ply"), "-o", "out", "--units", "cm", "--up=-y") == 0

    result, output = petiole.segment("a.ply", up="-y"), petiole.read("out/a.ply")
    expected = result.to_cloud()
    np.testing.assert_array_equal(output.xyz, plant().xyz)
    assert list(output.fields) == list(expected.fields)
    for name, values in expected.fields.items():
        np.testing.assert_array_equal(output.fields[name], values)
    areas = [float(area) if area else None for area in column("out/leaves.csv", "area")]
    assert areas == petiole.measure(result, "cm").leaves["area"].to_list()

    saved = json.loads(Path("out/run.json").read_text())
    assert (saved["format_version"], saved["petiole_version"]) == (1, petiole.__version__)
    assert (saved["model"]["name"], saved["settings"]["units"], saved["settings"]["up"]) == (
        "organs",
        "cm",
        "-y",
    )


def test_results_beside_the_scans_replace_none_and_are_not_segmented_again():
    before = scan("scans/a.ply").read_bytes()
    for _ in range(2):
        assert run("segment", "scans", "-o", "scans") == 0
        assert sorted(path.name for path in Path("scans").glob("*.ply*")) == ["a.ply", "a_segmented.ply"]
    assert Path("scans/a.ply").read_bytes() == before


def test_a_correction_is_measured_in_place_and_survives_another_run():
    run("segment", scan("a.ply"), "-o", "out")
    truth = plant().fields
    fields = {"plant_organ": truth["true_class"], "leaflet_id": truth["true_instance"] * 10}
    petiole.write(plant().with_fields(fields), "out/a.ply")
    corrected = Path("out/a.ply").read_bytes()

    assert run("traits", "out", "-o", "out", "--up", "z") == 0
    assert column("out/plants.csv", "file") == ["a.ply"]
    assert {int(cell) for cell in column("out/leaves.csv", "leaflet_id")} == set(fields["leaflet_id"]) - {0}

    measured = results("out")
    assert run("segment", "a.ply", "-o", "out") == 0
    assert results("out") == measured

    assert run("segment", "a.ply", "-o", "out", "--up", "z") == 0
    assert Path("out/a.ply").read_bytes() == corrected
    assert not Path("out/a.ply.bak").exists()
    assert {int(cell) for cell in column("out/leaves.csv", "leaflet_id")} == set(fields["leaflet_id"]) - {0}


def test_plantcloudfit_has_soil_stem_and_leaflets_from_2():
    assert run("segment", scan("a.ply"), "-o", "out", "--format", "plantcloudfit") == 0
    table, result = np.loadtxt("out/a.txt"), petiole.segment("a.ply")
    np.testing.assert_array_equal(table[table[:, 3] == 0, :3], plant().xyz[result.mask("soil")])
    np.testing.assert_array_equal(table[table[:, 3] == 1, :3], plant().xyz[result.mask("stem")])
    np.testing.assert_array_equal(table[table[:, 3] > 1, 3], result.instances[result.instances > 0] + 1)


def test_several_processes_give_the_same_results():
    scan("scans/a.ply"), scan("scans/c.ply", seed=1), Path("scans/b.ply").touch()
    assert run("segment", "scans", "-o", "one") == run("segment", "scans", "-o", "two", "--jobs", 2) == 1
    one, two = (
        pl.read_csv(f"{name}/plants.csv").select("file", "status", "blade_count") for name in ("one", "two")
    )
    assert one.equals(two)
    for name in ("a.ply", "c.ply"):
        one, two = (petiole.read(f"{folder}/{name}").fields for folder in ("one", "two"))
        np.testing.assert_array_equal(one["plant_organ"], two["plant_organ"])


def test_the_demo_makes_its_own_plant_and_says_where_the_report_is(capsys):
    assert run("demo") == 0
    assert Path("demo/report.html").absolute().as_uri() in capsys.readouterr().out
    fields = petiole.read("demo/demo_plant.ply").fields
    assert np.mean(fields["plant_organ"] == fields["true_class"]) > 0.9
    assert abs(len(rows("demo/leaves.csv")) - len(set(fields["true_instance"]) - {0})) <= 1
    assert column("demo/plants.csv", "unit") == ["m"]


def test_measuring_the_raw_scan_by_mistake_is_undone_by_measuring_its_output():
    run("segment", scan("a.ply"), "-o", "out")
    assert run("traits", "a.ply", "-o", "out", "--up", "z") == 1
    assert run("traits", "out", "-o", "out", "--up", "z") == 0
    assert [(row["file"], row["status"]) for row in rows("out/plants.csv")] == [("a.ply", "ok")]


def test_a_second_results_folder_beside_the_first_counts_each_scan_once():
    scan("scans/a.ply")
    assert run("segment", "scans", "-o", "scans/first") == run("segment", "scans", "-o", "scans/second") == 0
    assert column("scans/second/plants.csv", "file") == ["a.ply"]
