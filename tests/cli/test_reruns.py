"""A rerun does what is left to do, and ends as an undisturbed run would."""

import csv
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from commands import TRUE_LABELS, column, measure, plant, results, rows, run, scan

import petiole
from petiole.batch import Segment, Task, Traits, plan_batch, plan_folders, run_batch
from petiole.batch.folder import ResultsFolder
from petiole.batch.summary import write_summary
from petiole.core.classes import make_classes
from petiole.core.errors import FileError, UsageError, explain
from petiole.models.package import save_package
from petiole.models.registry import find_model

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def renumbered(folder="own"):
    """The organs model with the values of soil and stem swapped, as `petiole fit` may have them."""
    model = find_model("organs")
    classes = make_classes({2: "soil", 1: "stem", 3: "leaf", 4: "fruit"})
    return save_package(replace(model, spec=model.spec.model_copy(update={"classes": classes})), folder).path


def pending(*paths, model="organs", **settings):
    plan = plan_batch(list(map(Path, paths)), Path("out"), Segment(find_model(model), **settings))
    return [job.file for job in plan.jobs if job.file not in plan.finished]


def leftovers(folder):
    return [path for path in Path(folder).rglob("*") if {"staging", ".partial"} & {path.name, path.name[:8]}]


def test_a_rerun_skips_what_is_finished_and_tries_failures_again(labelled, capsys):
    scan("scans/a.ply"), scan("scans/b.ply", 1), Path("scans/c.ply").touch()
    assert run("segment", "scans", "-o", "out") == 1
    first = results("out")
    assert run("segment", "scans", "-o", "out") == 1
    assert len(labelled) == 2 and results("out") == first
    assert "Skipping 2 inputs" in capsys.readouterr().out
    assert len(json.loads(Path("out/run.json").read_text())["inputs"]) == 3

    scan("scans/c.ply")
    assert run("segment", "scans", "-o", "out") == 0
    assert len(labelled) == 3 and column("out/plants.csv", "status") == ["ok"] * 3


def test_an_input_is_redone_if_its_content_model_settings_or_output_changed(labelled, monkeypatch):
    a, _ = scan("scans/a.ply"), scan("scans/b.ply")
    run("segment", "scans", "-o", "out")
    a.touch()
    copy = save_package(find_model("organs"), "copy")
    assert pending("scans") == pending("scans", device="cpu") == pending("scans", model=copy) == []

    retrained = replace(copy, tensors={name: tensor * 2 for name, tensor in copy.tensors.items()})
    changes = [{"units": "mm"}, {"up": "y"}, {"voxel": 0.1}, {"model": retrained}, {"model": renumbered()}]
    assert all(pending("scans", **change) == ["a.ply", "b.ply"] for change in changes)
    with monkeypatch.context() as patch:
        patch.setattr("petiole.batch.planning.__version__", "99")
        assert pending("scans") == ["a.ply", "b.ply"]

    before, content = a.stat(), a.read_bytes()
    a.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    os.utime(a, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert pending("scans") == ["a.ply"]
    Path("out/b.ply").unlink()
    assert pending("scans") == ["a.ply", "b.ply"]


def test_moved_scans_and_new_metadata_need_no_work(labelled):
    run("segment", scan("scans/a.ply").parent, "-o", "out")
    Path("scans").rename("moved")
    Path("design.csv").write_text("file,genotype\na,wild\n")
    assert run("segment", "moved", "-o", "out", "--metadata", "design.csv") == 0
    assert len(labelled) == 1 and column("out/plants.csv", "genotype") == ["wild"]


@pytest.mark.parametrize("format", ["laz", "plantcloudfit"])
def test_another_format_deletes_no_output(labelled, capsys, format):
    run("segment", scan("a.ply"), "-o", "out")
    first = Path("out/a.ply").read_bytes()
    assert run("segment", "a.ply", "-o", "out", "--format", format) == 0
    assert Path("out/a.ply").read_bytes() == first and "a.ply is kept" in capsys.readouterr().err
    assert column("out/plants.csv", "output") == ["a.laz" if format == "laz" else "a.txt"]


def test_an_output_in_an_earlier_format_is_measured_only_if_it_is_edited_or_named(labelled):
    scan("scans/a.ply"), scan("scans/b.ply")
    run("segment", "scans", "-o", "out")
    run("segment", "scans", "-o", "out", "--format", "laz")
    scan("out/b.ply", 1)
    assert measure("out", "-o", "found") == measure("out/a.ply", "out/a.laz", "-o", "named") == 0
    assert column("found/plants.csv", "file") == ["a.laz", "b.laz", "b.ply"]
    assert column("named/plants.csv", "file") == ["a.laz", "a.ply"]


def test_a_failure_keeps_the_old_output(labelled):
    run("segment", scan("a.ply"), "-o", "out")
    first = Path("out/a.ply").read_bytes()
    Path("a.ply").write_text("damaged")
    assert run("segment", "a.ply", "-o", "out") == 1
    assert Path("out/a.ply").read_bytes() == first


def test_rows_measured_with_other_settings_are_not_taken_for_a_correction(labelled):
    assert run("segment", scan("a.ply"), "-o", "out", "--units", "m") == 0
    first = results("out")
    assert run("traits", "out/a.ply", "-o", "out", "--up", "y") == 0
    assert results("out") != first
    assert run("segment", "a.ply", "-o", "out", "--units", "m") == 0
    assert results("out") == first


def test_labels_are_kept_when_measuring_fails(labelled, monkeypatch):
    monkeypatch.setattr("petiole.batch.tasks.measure_result", lambda *_, **__: [][0])
    assert run("segment", scan("a.ply"), "-o", "out") == 1
    assert "plant_organ" in petiole.read("out/a.ply").fields
    assert "a bug in Petiole" in rows("out/plants.csv")[0]["error"]
    assert pending("a.ply") == ["a.ply"]


def test_a_scan_that_changes_meanwhile_is_not_taken_as_done(labelled, monkeypatch):
    save = Segment.save
    monkeypatch.setattr(Segment, "save", lambda *given: (save(*given), petiole.write(plant(1, 900), "a.ply")))
    assert run("segment", scan("a.ply"), "-o", "out") == 1
    assert "changed while" in rows("out/plants.csv")[0]["error"]


def test_a_run_that_dies_at_any_step_is_completed_by_the_next(labelled, monkeypatch):
    scan("a.ply")
    run("segment", "a.ply", "-o", "whole", "--units", "m", "--format", "las")
    rename, steps = os.replace, 0

    def dying(source, target):
        nonlocal steps
        if (steps := steps - 1) < 0:
            raise KeyboardInterrupt
        rename(source, target)

    for allowed in range(7):
        out = f"out{allowed}"
        run("segment", scan("a.ply", 1), "-o", out, "--format", "las")
        scan("a.ply")
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            steps = allowed
            assert run("segment", "a.ply", "-o", out, "--units", "m", "--format", "las") == 130
        assert run("segment", "a.ply", "-o", out, "--units", "m", "--format", "las") == 0
        assert results(out) == results("whole")


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_in_the_middle_of_a_write_leaves_only_whole_files(name, status):
    code = f"""
import os, pathlib, signal, sys
from petiole.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
write = pathlib.Path.write_text
def stopped(path, text, **options):
    if '"file": "b.ply"' in text:
        write(path, text[:100], **options)
        os.kill(os.getpid(), signal.{name})
    return write(path, text, **options)
pathlib.Path.write_text = stopped
sys.exit(main(["traits", "scans", "-o", "out", *{TRUE_LABELS}]))
"""
    scan("scans/a.ply"), scan("scans/b.ply", 1)
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (status, "")
    if status == -signal.SIGKILL:
        assert leftovers("out") and not results("out")
    else:
        assert column("out/plants.csv", "file") == ["a.ply"]
    assert measure("scans", "-o", "out") == measure("scans", "-o", "whole") == 0
    assert results("out") == results("whole") and not leftovers("out")


@posix
@pytest.mark.parametrize("format", ["ply", "laz", "txt", "plantcloudfit"])
def test_a_disk_that_takes_no_more_leaves_no_half_file(labelled, format):
    import resource

    petiole.write(plant(0, 6000), "a.ply")
    command = ("segment", "a.ply", "--format", format, "-o")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        status = run(*command, "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1 and not list(Path("out").glob("a.*")) and not leftovers("out")
    reason = rows("out/plants.csv")[0]["error"]
    assert reason.startswith(str(Path("out/a."))) and "cannot write it" in reason
    assert run(*command, "out") == run(*command, "whole") == 0
    assert results("out") == results("whole")


def test_only_one_run_at_a_time_writes_to_a_folder(capsys):
    def plan(name):
        return plan_batch([scan(name)], Path("out"), Traits("true_class", "true_instance", up="z"))

    statuses, late = [], plan("c.ply")
    run_batch(plan("a.ply"), on_done=lambda *_: statuses.append(measure(scan("b.ply"), "-o", "out")))
    assert statuses == [2] and "another run is writing" in capsys.readouterr().err
    with pytest.raises(UsageError, match="another run"):
        run_batch(late)
    assert column("out/plants.csv", "file") == ["a.ply"]


@pytest.mark.parametrize(("format", "in_file"), [("ply", True), ("laz", True), ("txt", False)])
def test_outputs_are_measured_by_their_own_models_classes(format, in_file):
    assert run("segment", scan("a.ply"), "-o", "out", "--model", renumbered(), "--format", format) == 0
    (expected,) = rows("out/plants.csv")
    assert expected["points_soil"] != expected["points_stem"]
    output = Path(f"out/a.{format}")
    if in_file:
        found = petiole.measure(output, up="z").plants["points_soil"].item()
        assert str(found) == expected["points_soil"]
    petiole.write(replace(petiole.read(output), classes={}), output)  # As an editor saves it.
    for folder in ("out", "out", "elsewhere"):
        assert run("traits", output, "-o", folder, "--up", "z") == 0
        assert column(f"{folder}/plants.csv", "points_soil") == [expected["points_soil"]]


def test_the_usual_classes_replace_those_of_an_earlier_model():
    cloud = replace(plant(), classes={"plant_organ": {1: "stem"}, "other": {1: "boll"}})
    assert Traits("true_class", up="z").label(cloud).to_cloud().classes == {"other": {1: "boll"}}


def test_a_folder_of_the_first_release_opens_whole(released):
    folder, before = ResultsFolder(Path("out")), results("out")
    records = folder.records()
    assert [(record.status, len(record.samples)) for record in records] == [
        ("ok", 1),
        ("failed", 0),
        ("ok", 1),
    ]
    assert write_summary(folder, records, records[0].run) == []
    for table in ("plants.csv", "leaves.csv"):
        old = list(csv.DictReader(before[table].decode().splitlines()))
        assert [{name: row[name] for name in old[0]} for row in rows(f"out/{table}")] == old

    old = rows("out/plants.csv")[0]
    assert run("traits", "out/a.ply", "-o", "out", "--units", "m", "--up", "z") == 0
    new = rows("out/plants.csv")[0]
    assert all(new[name] == old[name] for name in ("file", "genotype", "points_stem", "points_soil"))


def test_a_rerun_takes_over_a_folder_of_the_first_release(released, labelled):
    assert run("segment", "scans", "-o", "out") == 1
    assert results("out").keys() == {"a.ply", "day2/b.ply", "plants.csv", "leaves.csv", "report.html"}
    ok = [(row["file"], row["genotype"]) for row in rows("out/plants.csv") if row["status"] == "ok"]
    assert ok == [("a.ply", "007"), ("day2/b.ply", "wild")]


def test_tracking_again_segments_only_the_new_scan(labelled):
    scan("scans/day1.ply"), scan("scans/day2.ply")
    assert run("track", "scans", "-o", "out") == 0
    scan("scans/day3.ply")
    assert run("track", "scans", "-o", "out") == 0 and len(labelled) == 3
    assert run("track", "scans", "-o", "whole") == 0
    assert results("out") == results("whole")


class OneCloudOfAFolder(Task):
    units = None

    def describe(self):
        return {"command": "photos", "model": None, "settings": {}}

    def digest(self, path):
        return super().digest(path / "cloud.ply")

    def load(self, job, cache, warn):
        return Traits("true_class", "true_instance", up="z").label(petiole.read(job.path / "cloud.ply"))


def test_folders_get_a_cloud_each_and_joint_tables():
    scan("one/cloud.ply"), scan("two/cloud.ply"), Path("empty").mkdir()
    for names, finished in ((["one"], []), (["empty", "one"], ["one"]), (["two"], [])):
        plan = plan_folders(list(map(Path, names)), Path("out"), OneCloudOfAFolder())
        assert list(plan.finished) == finished
        run_batch(plan)
    outputs = {row["file"]: row["output"] for row in rows("out/plants.csv")}
    assert outputs == {"empty": "", "one": "plant.ply", "two": "two/plant.ply"}


def test_planning_walks_each_folder_once(monkeypatch):
    scan("scans/a.ply"), scan("scans/out/b.ply")
    walked, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: walked.append(Path(path)) or scandir(path))
    plan = plan_batch([Path("scans")], Path("scans/out"), Traits())
    assert walked == [Path("scans"), Path("scans/out")] and "b.ply" in plan.warnings[0]


def test_a_reason_is_one_line():
    assert explain(FileError("a.ply: cut\nshort"), Path("a.ply")) == "cut short"
