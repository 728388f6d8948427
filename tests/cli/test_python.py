"""What the commands do, from Python."""

import inspect
import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import plant, results, run, scan
from typer.main import get_command

import petiole
from petiole.batch.options import CloudOptions
from petiole.cli import build_app
from petiole.core.arguments import naming_arguments
from petiole.core.errors import as_arguments

pytestmark = pytest.mark.usefixtures("labelled")

FUNCTIONS = {
    "segment": "process",
    "traits": "process_labelled",
    "track": "track",
    "evaluate": "evaluate",
    "fit": "fit",
    "serve": "serve",
    "train": "train",
    "simulate": "simulate",
}
OTHER_NAMES = {"output": "out", "inputs": "scans", "stop_after": "minutes", "no_browser": "browser"}


def test_process_does_what_the_command_does_and_returns_the_tables():
    scans = [scan("a.ply"), scan("b.ply", 1)]
    Path("design.csv").write_text("file,line\na,007\nb,wild\n")
    options = {"units": "cm", "scale": 50, "up": (0, 0, 2), "mean_of": "true_class", "metadata": "design.csv"}
    tables = petiole.process(scans, "python", **options)
    flags = "--units cm --scale 50 --up=0,0,1 --mean-of true_class --metadata design.csv"
    assert run("segment", *scans, "-o", "command", *flags.split()) == 0
    assert results("python") == results("command")
    assert tables.plants.select("file", "line").rows() == [("a.ply", "007"), ("b.ply", "wild")]
    assert set(tables.leaves["mean_true_class"]) == {3.0}
    assert tables.plants.equals(petiole.process_labelled("python", "python").plants)


def test_the_tables_convert_to_pandas():
    pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    tables = petiole.process(scan("a.ply"), "out")
    assert tables.leaves.to_pandas()["area"].sum() == pytest.approx(tables.plants["leaf_area"].item())


@pytest.mark.parametrize(("command", "function"), FUNCTIONS.items())
def test_python_has_every_option_of_a_command(command, function):
    options = {option.name for option in get_command(build_app()).commands[command].params}
    arguments = {*inspect.signature(getattr(petiole, function)).parameters}
    if "options" in arguments:
        arguments |= CloudOptions.__annotations__.keys()
    assert {name for name in options - arguments if OTHER_NAMES.get(name) not in arguments} == set()


def test_evaluate_gives_a_table_and_warns_of_a_failure():
    Path("empty.ply").touch()
    with pytest.warns(UserWarning, match="empty.ply failed: the file is empty"):
        result = petiole.evaluate([scan("a.ply"), "empty.ply"], json="scores.json", jobs=1)
    assert result.clouds.select("file", "miou", "leaf_f1").rows() == [
        ("a.ply", 1, 1),
        ("empty.ply", None, None),
    ]
    assert (
        result.summary.classes.miou
        == json.loads(Path("scores.json").read_text())["summary"]["classes"]["miou"]
    )
    assert "<h4>clouds</h4>" in result._repr_html_()


def test_simulate_makes_what_the_command_makes():
    pytest.importorskip("embreex"), pytest.importorskip("pyhelios")
    assert petiole.simulate("scans", 1, species=["Seedling"], sensor="top", points=1000) == 1
    assert (
        run("simulate", "-o", "scans", "-n", 1, "--species", "seedling", "--sensor", "top", "--points", 1000)
        == 0
    )
    assert petiole.simulate("scans", 1, species="seedling", sensor=["top"], points=1000) == 0


def test_examples_that_were_edited_stay():
    Path("examples").mkdir()
    Path("examples/design.csv").write_text("mine")
    assert len(list(petiole.write_examples().glob("*/*.ply"))) == 16
    assert Path("examples/design.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: petiole.segment(plant(), voxel="fine"), "voxel takes float or None, not str"),
        (lambda: petiole.segment(plant(), 3), "model takes str or Path or ModelPackage or None, not int"),
        (lambda: petiole.process(scan("a.ply"), "out", min_dbh="7 cm"), "min_dbh takes"),
        (lambda: petiole.read(None), "path takes"),
        (lambda: petiole.fit(scan("a.ply"), {"stem": 2, "leaf": 3}), "classes= takes VALUE=NAME"),
        (lambda: petiole.simulate("out", views=1), "views= must be from 3"),
        (
            lambda: petiole.segment(plant(), units="mm"),
            "segment has no option 'units'; it takes cloud, model",
        ),
        (lambda: petiole.process("a.ply"), "process: missing a required argument: 'out'"),
        (lambda: petiole.segment(Path().glob("*.ply")), "a table of x, y and z, not generator"),
        (lambda: petiole.track(plant()), "scans takes Iterable or str or Path, not Cloud"),
        (lambda: petiole.Cloud(plant().xyz, unit="inch"), "the unit must be one of"),
        (lambda: plant()["red"], "cloud.fields[name]"),
        (lambda: plant()[np.ones(3, bool)], "this cloud has 1,500 points"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(call, cause):
    with pytest.raises(petiole.PetioleError, match=re.escape(cause)):
        call()


def test_a_bug_is_not_blamed_on_good_arguments():
    def faulty(size: float, names: list[str] | None = None):
        return size + names

    with pytest.raises(TypeError):
        naming_arguments(faulty)(np.float32(1), names=None)


def test_an_item_of_the_wrong_kind_is_named():
    def total(sizes: list[float]):
        return sum(sizes)

    with pytest.raises(petiole.PetioleError, match="sizes takes a list of float, not str"):
        naming_arguments(total)([1, "2"])


def test_a_mask_chooses_points_of_a_result_with_their_fields_and_ids():
    result = petiole.from_labels(plant(), label_field="true_class", instance_field="true_instance", up="z")
    leaf = result[result.instances == 2].to_cloud()
    assert len(leaf) == np.count_nonzero(result.instances == 2) > 0
    assert set(leaf.fields["leaflet_id"]) == {2} and set(leaf.fields["true_class"]) == {3}


def test_named_columns_are_a_cloud():
    petiole.write(dict(zip("XYZ", plant().xyz.T, strict=True)), "a.ply")
    assert np.array_equal(petiole.read("a.ply").xyz, plant().xyz)


def test_a_failed_input_is_a_warning_that_names_arguments():
    with pytest.warns(UserWarning, match="a.ply failed: .* label_field="):
        tables = petiole.process_labelled(scan("a.ply"), "out")
    assert tables.plants["status"].to_list() == ["failed"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"units": "furlong"}, "units= must be one of"),
        ({"format": "doc"}, "format= must be one of"),
        ({"up": "w"}, "up= takes"),
        ({"crop": (1, 2)}, "crop= takes"),
        ({"jobs": 0}, "jobs= must"),
        ({"unit": "mm"}, "no option 'unit'"),
        ({"inputs": []}, "inputs names no file"),
        ({"inputs": [[0, 0, 0]]}, "inputs takes the path"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(arguments, cause):
    with pytest.raises(petiole.PetioleError, match=re.escape(cause)):
        petiole.process(**{"inputs": scan("a.ply"), "out": "out"} | arguments)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("give --model wood", "give model='wood'"),
        ("--voxel 0.6 does not suit", "voxel=0.6 does not suit"),
        ("name it with --label-field, or another -o", "name it with label_field=, or another out="),
        ("as in --classes 1=stem", "as in classes='1=stem'"),
        ("as in --columns 2,3,4; or --grid 2x3", "as in columns='2,3,4'; or grid='2x3'"),
        ("a --b.ply: c--d, x -y", "a --b.ply: c--d, x -y"),
    ],
)
def test_flags_are_reworded_as_arguments(flags, arguments):
    assert as_arguments(flags) == arguments


def test_a_missing_extra_is_named_when_its_function_is_called(monkeypatch):
    monkeypatch.delitem(vars(petiole), "serve", raising=False)
    monkeypatch.setitem(sys.modules, "petiole.server.listening", None)
    serve = petiole.serve
    with pytest.raises(petiole.PetioleError, match=re.escape('pip install ".[app]"')):
        serve()


def test_public_functions_can_go_to_other_processes():
    assert pickle.loads(pickle.dumps(petiole.segment)) is petiole.segment
