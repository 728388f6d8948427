"""What the commands do, from Python."""

import inspect
import pickle
import re
from pathlib import Path

import pytest
from commands import results, run, scan

import petiole
from petiole.batch.options import CloudOptions
from petiole.cli import segment, traits
from petiole.core.errors import as_arguments

pytestmark = pytest.mark.usefixtures("labelled")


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


@pytest.mark.parametrize(
    ("command", "function"), [(segment.segment, "process"), (traits.traits, "process_labelled")]
)
def test_python_has_every_option_of_a_command(command, function):
    arguments = {*inspect.signature(getattr(petiole, function)).parameters, *CloudOptions.__annotations__}
    assert set(inspect.signature(command).parameters) - arguments == {"output"}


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
        ("as in --classes 1=stem", "as in classes= 1=stem"),
        ("a --b.ply: c--d, x -y", "a --b.ply: c--d, x -y"),
    ],
)
def test_flags_are_reworded_as_arguments(flags, arguments):
    assert as_arguments(flags) == arguments


def test_public_functions_can_go_to_other_processes():
    assert pickle.loads(pickle.dumps(petiole.segment)) is petiole.segment
