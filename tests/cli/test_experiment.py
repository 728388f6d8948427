"""A results folder stays one consistent experiment, whatever is corrected, renamed, moved or added."""

import errno
import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import column, measure, plant, results, rows, run, scan

import petiole
from petiole.batch import Traits, plan_batch, run_batch
from petiole.io import Reading
from petiole.models.package import save_package
from petiole.models.registry import find_model

pytestmark = pytest.mark.usefixtures("labelled")
SEGMENT = ("segment", "scans", "-o", "out")


def correct(path, mark=100, saved_as=None):
    """Number an output's leaves from `mark` on, and save it as an editor does: float32, with no remarks."""
    cloud = petiole.read(path)
    leaves = cloud.fields["true_instance"].astype(np.int32)
    fields = {**cloud.fields, "leaflet_id": np.where(leaves > 0, leaves + mark, 0)}
    petiole.write(petiole.Cloud(cloud.xyz.astype(np.float32), fields), saved_as or path)


def marks(out="out"):
    """By file, the mark of the correction that its rows describe; 0 if they are the model's."""
    return {row["file"]: int(row["leaflet_id"]) // 100 * 100 for row in rows(f"{out}/leaves.csv")}


def mark_in(path):
    return petiole.read(path).fields["leaflet_id"].max() // 100 * 100


class Project:
    """A folder of scans with its results, and what should be true of them."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.root, self.scans = Path("project"), "scans"
        self.plants, self.outputs, self.marks = {}, {}, {}  # A plant is known by its number of points.
        self.add(), self.add(), self.segment()

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def add(self):
        name = self.random.choice(["", "day2/"]) + self.fresh("p") + ".ply"
        cloud = plant(0, 500)[self.count :]
        petiole.write(cloud, self.root / self.scans / name)
        self.plants[len(cloud)] = name

    def segment(self):
        assert run("segment", self.root / self.scans, "-o", self.root / "out", "--units", "m") == 0
        self.outputs = dict(self.plants)

    def correct(self):
        chosen = self.random.choice(list(self.outputs))
        self.count += 1
        self.marks[chosen] = 100 * self.count
        correct(self.root / "out" / self.outputs[chosen], self.marks[chosen])

    def traits(self):
        some = self.random.choice(["", *self.outputs.values()])
        assert run("traits", self.root / "out" / some, "-o", self.root / "out") == 0

    def rename(self):
        """A scan takes a new name, or that of another, which takes its name in turn."""
        folder, (one, other) = self.root / self.scans, self.random.sample(list(self.plants), 2)
        old, self.plants[one] = self.plants[one], self.fresh("q") + ".ply"
        (folder / old).rename(folder / self.plants[one])
        if self.random.random() < 0.5:
            (folder / self.plants[other]).rename(folder / old)
            (folder / self.plants[one]).rename(folder / self.plants[other])
            self.plants[one], self.plants[other] = self.plants[other], old

    def move(self):
        if self.random.random() < 0.5:
            self.root = self.root.rename(self.fresh("project"))
        else:
            self.scans = (self.root / self.scans).rename(self.root / self.fresh("scans")).name


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_ends_with_a_row_per_plant_in_one_unit_and_every_correction(seed, labelled):
    project = Project(seed)
    out = lambda: project.root / "out"  # noqa: E731
    for step in project.random.sample(2 * ["segment", "correct", "traits", "rename", "move", "add"], 12):
        getattr(project, step)()
        assert column(out() / "plants.csv", "unit") == ["m"] * len(project.outputs)
    project.segment()

    assert sorted(column(out() / "plants.csv", "file")) == sorted(project.plants.values())
    assert set(column(out() / "leaves.csv", "unit")) == {"m"}
    assert marks(out()) == {name: project.marks.get(points, 0) for points, name in project.plants.items()}
    clouds = {path.relative_to(out()).as_posix(): path for path in out().rglob("*.ply*")}
    assert {len(petiole.read(path)): name for name, path in clouds.items()} == project.plants
    assert {name: mark_in(path) for name, path in clouds.items()} == marks(out())
    assert len(labelled) == len(project.plants)


def test_a_scan_that_changed_while_its_project_moved_is_still_one_plant():
    run("segment", scan("one/scans/a.ply").parent, "-o", "one/out")
    Path("one").rename("two")
    assert run("segment", scan("two/scans/a.ply", 1).parent, "-o", "two/out") == 0
    assert column("two/out/plants.csv", "file") == ["a.ply"]


def test_a_renamed_labelled_file_loses_its_old_row():
    measure(scan("scans/a.ply").parent, "-o", "out")
    Path("scans/a.ply").rename("scans/b.ply")
    assert measure("scans", "-o", "out") == 0
    assert column("out/plants.csv", "file") == ["b.ply"]


@pytest.mark.parametrize("format", ["ply", "txt"])
def test_a_correction_is_measured_with_the_units_scale_and_up_of_its_scan(format):
    scan("scans/a.ply")
    assert run(*SEGMENT, "--units", "cm", "--scale", 50, "--up=0.1,0,1", "--format", format) == 0
    (before,) = rows("out/plants.csv")
    correct(f"out/a.{format}")
    for folder in ("out", "elsewhere"):
        assert run("traits", f"out/a.{format}", "-o", folder) == 0
        (after,) = rows(f"{folder}/plants.csv")
        assert (after["unit"], after["up"]) == ("m", before["up"])
        assert float(after["height"]) == pytest.approx(float(before["height"]), rel=1e-3)


def test_a_correction_outlasts_new_units_and_an_upgrade(monkeypatch, labelled):
    scan("scans/a.ply"), scan("scans/b.ply", 1)
    run(*SEGMENT)
    correct("out/a.ply")
    monkeypatch.setattr("petiole.batch.planning.__version__", "99")
    for options, unit in ((["--units", "m"], "m"), ([], "file")):
        assert run(*SEGMENT, *options) == 0
        assert marks() == {"a.ply": 100, "b.ply": 0} and column("out/plants.csv", "unit") == [unit] * 2
    assert not list(Path("out").glob("*.bak"))


def test_a_correction_outlasts_every_other_option(labelled, capsys):
    scan("scans/a.ply")
    run(*SEGMENT)
    correct("out/a.ply")
    corrected, top = Path("out/a.ply").read_bytes(), plant().xyz[:, 2].max()
    model = find_model("organs")
    other = save_package(replace(model, spec=model.spec.model_copy(update={"name": "own"})), "own").path
    asked = [
        ("--model", other),
        ("--voxel", 0.01),
        ("--format", "laz"),
        ("--crop", f"-9,-9,-9,9,9,{top * 0.8}"),
    ]
    for option, value in asked:
        assert run(*SEGMENT, f"{option}={value}") == 0
        assert marks() == {"a.ply": 100} and f"another {option};" in capsys.readouterr().err
    cropped = rows("out/plants.csv")[0]
    assert run(*SEGMENT, "--up=0.1,0,1") == 0
    (tilted,) = rows("out/plants.csv")
    assert tilted["up"] != cropped["up"] and float(tilted["height"]) > 1.1 * float(cropped["height"])
    assert run(*SEGMENT, "--columns", "2,3,4") == 2 and "holds your corrections" in capsys.readouterr().err
    assert marks() == {"a.ply": 100} and len(labelled) == 1
    assert [path.read_bytes() for path in Path("out").glob("a.*")] == [corrected]


def test_a_correction_follows_the_circle_of_its_scan_without_the_pot(monkeypatch):
    def by_circle(result, reading):
        assert not reading.circle or (result.cloud.fields["true_class"] == 1).any()
        scale = reading.circle and reading.circle_diameter / 0.1
        return replace(result, cloud=Reading(scale=scale).apply(result.cloud))

    monkeypatch.setattr("petiole.batch.tasks.scaled_by_circle", by_circle)
    scan("scans/a.ply")
    run(*SEGMENT, "--circle", "rim", "--circle-diameter", 0.2)
    output = petiole.read("out/a.ply")
    petiole.write(output[output.fields["true_class"] != 1], "out/a.ply")
    heights = []
    for command in (
        ("traits", "out", "-o", "out"),
        (*SEGMENT, "--circle=rim", "--circle-diameter=0.3"),
        SEGMENT,
    ):
        assert run(*command) == 0
        heights.append(float(column("out/plants.csv", "height")[0]))
    assert heights == pytest.approx(heights[-1] * np.array([2, 3, 1]), rel=1e-3)


def test_a_damaged_output_is_made_again_and_kept(capsys):
    scan("scans/a.ply")
    run(*SEGMENT)
    whole = Path("out/a.ply").read_bytes()
    Path("out/a.ply").write_bytes(whole[:2000])
    assert run(*SEGMENT) == 0
    assert (Path("out/a.ply").read_bytes(), Path("out/a.ply.bak").read_bytes()) == (whole, whole[:2000])
    assert "cannot be measured" in capsys.readouterr().err


@pytest.mark.parametrize("copy", ["corrected/a.ply", "out/a_fixed.ply", "corrected/a - Cloud.txt"])
def test_a_correction_saved_elsewhere_replaces_the_rows_and_the_output_of_its_scan(copy):
    scan("scans/a.ply"), scan("scans/b.ply", 1)
    run(*SEGMENT, "--units", "m")
    original = Path("out/a.ply").read_bytes()
    correct("out/a.ply", saved_as=copy)
    for command in (("traits", Path(copy).parent, "-o", "out"), (*SEGMENT, "--units", "m")) * 2:
        assert run(*command) == 0
        assert marks() == {"a.ply": 100, "b.ply": 0} and column("out/plants.csv", "unit") == ["m", "m"]
    assert mark_in("out/a.ply") == 100
    assert [path.read_bytes() for path in Path("out").glob("*.bak*")] == [original]


def test_another_plant_of_the_same_name_is_no_correction():
    run("segment", scan("scans/a.ply"), "-o", "out", "--units", "m")
    run("segment", scan("day2/a.ply", 1), "-o", "other")
    Path("labelled").mkdir(), shutil.copy("other/a.ply", "labelled")
    assert run("traits", "labelled", "-o", "out", "--up", "z", "--units", "m") == 0
    assert column("out/plants.csv", "file") == ["a.ply", "labelled/a.ply"]


@pytest.mark.parametrize("units", [([], ["--units", "m"]), (["--units", "m"], [])])
def test_a_run_in_another_unit_than_its_folders_is_refused_before_it_writes(units, capsys):
    run("segment", scan("a.ply"), "-o", "out", *units[0])
    before = results("out")
    assert run("segment", scan("b.laz", 1), "-o", "out", *units[1]) == 2
    assert results("out") == before and "--units" in capsys.readouterr().err
    assert run("segment", "a.ply", "b.laz", "-o", "out", *units[1]) == 0
    assert len(set(column("out/plants.csv", "unit"))) == 1


@pytest.mark.parametrize("name", ["b.ply", "b.laz"])
def test_a_file_that_states_its_units_may_join_metres_only(name):
    petiole.write(replace(plant(1), unit="cm"), name)
    run("segment", scan("a.ply"), "-o", "metres", "--units", "m"), run("segment", "a.ply", "-o", "unknown")
    assert (run("segment", name, "-o", "metres"), run("segment", name, "-o", "unknown")) == (0, 2)


def test_the_advice_on_files_with_and_without_units_leads_to_true_sizes(capsys):
    petiole.write(replace(plant(), unit="m"), "scans/a.ply")
    petiole.write(replace(plant(), xyz=plant().xyz * 100), "scans/b.ply")
    assert run("segment", "scans", "-o", "out") == 0
    printed = capsys.readouterr()
    assert "units of b.ply are unknown" in printed.err and "give --units" not in printed.out

    assert run("segment", "scans", "-o", "all", "--units", "cm") == 0
    assert "overrules the units that are stated in a.ply." in capsys.readouterr().err

    assert run("segment", "scans/b.ply", "-o", "out", "--units", "cm") == 0
    assert run("segment", "scans/a.ply", "-o", "all") == 0
    assert "units" not in capsys.readouterr().err
    heights = list(map(float, column("out/plants.csv", "height") + column("all/plants.csv", "height")))
    assert heights == pytest.approx([heights[0]] * 4, rel=0.01)


def test_a_deleted_scan_leaves_the_tables_with_its_labelled_cloud(capsys):
    scan("one/scans/a.ply"), scan("one/scans/b.ply", 1)
    run("segment", "one/scans", "-o", "one/out")
    Path("one").rename("two")
    for deleted, files in (("two/scans/b.ply", ["a.ply", "b.ply"]), ("two/out/b.ply", ["a.ply"])):
        Path(deleted).unlink()
        assert run("segment", "two/scans", "-o", "two/out") == 0
        assert column("two/out/plants.csv", "file") == files and "are gone" in capsys.readouterr().err


def test_each_row_names_its_model_and_a_mix_is_told(capsys):
    model = find_model("organs")
    older = save_package(
        replace(model, tensors={name: 2 * one for name, one in model.tensors.items()}), "older"
    )
    run("segment", scan("scans/a.ply"), "-o", "out", "--model", older.path)
    assert column("out/plants.csv", "model") == ["organs"]
    run("segment", scan("scans/b.ply", 1), "-o", "out")
    models = column("out/plants.csv", "model")
    assert len(set(models)) == 2 and set(column("out/leaves.csv", "model")) == set(models)
    assert "another one labelled a.ply" in capsys.readouterr().err
    run(*SEGMENT)
    assert column("out/plants.csv", "model") == ["organs"] * 2 and "mix" not in capsys.readouterr().err


def test_a_correction_in_a_released_folder_takes_its_scans_settings(released):
    before = rows("out/plants.csv")[0]
    assert run("traits", "out/a.ply", "-o", "out") == 0
    after = rows("out/plants.csv")[0]
    assert [after[name] for name in ("unit", "up", "up_source")] == ["m", before["up"], before["up_source"]]


def test_a_deleted_row_leaves_the_results_but_another_tables_rows_stay():
    for name, seed in zip("abc", range(3), strict=True):
        scan(f"{name}.ply", seed)
    Path("first.csv").write_text("file,line\na,wild\nb,mutant\n")
    Path("second.csv").write_text("file,line\nc,other\n")
    measure("a.ply", "b.ply", "-o", "out", "--metadata", "first.csv")
    measure("c.ply", "-o", "out", "--metadata", "second.csv")
    Path("first.csv").write_text("file,line\na,wild\n")
    assert measure("a.ply", "-o", "out", "--metadata", "first.csv") == 0
    assert column("out/plants.csv", "line") == ["wild", "", "other"]


def test_scale_and_crop_may_differ_by_file_but_a_crop_may_be_maize():
    scan("scans/a.ply"), scan("scans/b.ply")
    top = plant().xyz[:, 2].max()
    Path("design.csv").write_text(f"file;Scale;crop\na;;maize\nb;0,5;-9 -9 -9 9 9 {top}\n")
    assert run(*SEGMENT, "--metadata", "design.csv") == 0
    a, b = map(float, column("out/plants.csv", "height"))
    assert b == pytest.approx(a / 2) and column("out/plants.csv", "crop")[0] == "maize"

    Path("design.csv").write_text(f"file,crop\nb,-9 -9 -9 9 9 {top / 2}\n")
    assert run(*SEGMENT, "--metadata", "design.csv") == 0
    output = petiole.read("out/b.ply")
    assert np.array_equal(output.fields["plant_organ"] == 0, output.xyz[:, 2] > top / 2)


def test_a_trays_map_joins_on_its_positions(capsys):
    one = plant(0, 500)
    places = [(0, 0), (1, 0), (1, 1)]
    fields = {name: np.tile(values, 3) for name, values in one.fields.items()}
    fields["plant_id"] = np.repeat([3, 2, 1], len(one))
    fields["true_instance"] = (fields["true_instance"] + 20 * fields["plant_id"]) * (
        fields["true_instance"] > 0
    )
    petiole.write(
        petiole.Cloud(np.vstack([one.xyz + np.array([x, y, 0]) for x, y in places]), fields), "tray.ply"
    )
    Path("map.csv").write_text("Plant_ID,line\n1,wild\n2,mutant\n3,dead\n")
    assert run("segment", "tray.ply", "-o", "out", "--grid", "2x2", "--metadata", "map.csv") == 0
    plants = rows("out/plants.csv")
    assert [(row["plant_id"], row["line"]) for row in plants] == [
        ("1", "wild"),
        ("2", "mutant"),
        ("3", "dead"),
        ("4", ""),
    ]
    assert "no_plant" in plants[2]["flags"]
    assert {row["line"] for row in rows("out/leaves.csv") if row["plant_id"] == "2"} == {"mutant"}
    told = capsys.readouterr()
    assert "3 plants" in told.out and "no row for plant 4 of tray.ply" in told.err

    correct("out/tray.ply")
    assert run("traits", "out", "-o", "out") == 0
    assert column("out/plants.csv", "line") == ["wild", "mutant", "dead", ""]


def test_files_that_are_passed_over_are_counted_and_named(capsys):
    scan("scans/a.ply"), Path("scans/b.bin").touch(), Path("scans/notes.docx").touch()
    run(*SEGMENT)
    warning = capsys.readouterr().err
    assert "2 files" in warning and "b.bin" in warning and "notes.docx" in warning
    run("traits", "out", "-o", "out")
    assert "passed over" not in capsys.readouterr().err


def test_run_json_holds_no_absolute_path(tmp_path):
    project = tmp_path / "my project"
    scan(project / "scans/a.ply"), scan(project / "scans/day2/b.ply", 1)
    (project / "design.csv").write_text("file,line\na,wild\n")
    (project / "out").mkdir(), (project / "out/day2").touch()
    command = ("segment", project / "scans", "-o", project / "out", "--metadata", project / "design.csv")
    assert run(*command) == 1
    text = (project / "out/run.json").read_text()
    assert "project" not in text and '"/' not in text
    saved = json.loads(text)
    assert saved["settings"]["metadata"] == "design.csv" and "cannot write" in saved["inputs"][1]["error"]


def test_on_a_disk_without_locks_a_second_run_is_still_refused(monkeypatch, capsys):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    statuses = []
    plan = plan_batch([scan("a.ply")], Path("out"), Traits("true_class", "true_instance", up="z"))
    run_batch(plan, on_done=lambda *_: statuses.append(measure(scan("b.ply"), "-o", "out")))
    assert statuses == [2] and "another run is writing" in capsys.readouterr().err
    assert measure("b.ply", "-o", "out") == 0


def test_a_lock_that_cannot_be_taken_stops_the_run(capsys):
    Path("out/.petiole/lock").mkdir(parents=True)
    assert measure(scan("a.ply"), "-o", "out") == 2
    assert "cannot lock" in capsys.readouterr().err and not results("out")


def test_a_moved_project_of_0_3_0_keeps_its_rows_and_its_correction_through_the_upgrade(labelled, capsys):
    """Two scans were segmented in metres with design.csv; then a.ply was corrected and measured."""
    shutil.unpack_archive(Path(__file__).parents[1] / "released-0.3.0.zip")
    before, corrected = rows("out/plants.csv"), Path("out/a.ply").read_bytes()
    assert measure(scan("c.ply", 2), "-o", "out", "--units", "m") == 0
    assert [{name: row[name] for name in before[0]} for row in rows("out/plants.csv")[:2]] == before

    assert run(*SEGMENT, "--units", "m") == 0
    assert marks() == {"a.ply": 100, "b.ply": 0, "c.ply": 0}
    assert column("out/plants.csv", "genotype") == ["007", "wild", ""]
    assert Path("out/a.ply").read_bytes() == corrected and not list(Path("out").glob("*.bak"))


def test_rasters_and_layers_are_made_again_when_missing_and_follow_a_renamed_scan():
    pytest.importorskip("rasterio"), pytest.importorskip("pyogrio")
    scan("scans/day2/a.ply")
    assert run(*SEGMENT, "--gis") == 0
    Path("out/day2/a_canopy.tif").unlink()
    endings = ("_terrain.tif", "_canopy.tif", "_plants.gpkg", ".ply")
    for name in ("a", "b"):
        Path("scans/day2/a.ply").rename(f"scans/day2/{name}.ply")
        assert run(*SEGMENT, "--gis") == 0
        assert {path.name for path in Path("out/day2").iterdir()} == {name + ending for ending in endings}
