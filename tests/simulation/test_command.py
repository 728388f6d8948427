"""``petiole simulate``."""

import sys

import numpy as np
import polars as pl
import pytest

from petiole.cli import main
from petiole.io import read

pytest.importorskip("pyhelios")
pytest.importorskip("embreex")


def simulate(folder, *options):
    return main(["simulate", "-o", str(folder), "--species", "Seedling, rose", "--points", "2000", *options])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("suffix", ["laz", "ply"])
def test_the_tables_describe_the_files(tmp_path, suffix):
    assert simulate(tmp_path, "-n", "3", "--format", suffix) == 0
    plants, leaves = (pl.read_csv(tmp_path / "truth" / name) for name in ("plants.csv", "leaves.csv"))
    paths = list(tmp_path.glob(f"*.{suffix}"))
    assert len(paths) == 3 and set(plants["scan"]) == {path.stem for path in paths}
    assert set(plants["up"]) == {"z"} and set(plants["species"]) <= {"seedling", "rose"}
    for path in paths:
        counts = np.bincount(read(path).fields["true_instance"])[1:]
        assert leaves.filter(scan=path.stem).sort("leaflet_id")["points"].to_list() == counts.tolist()


def test_an_interrupted_run_is_finished(tmp_path, capsys):
    simulate(tmp_path / "whole", "-n", "3", "--format", "ply")
    simulate(tmp_path / "halves", "-n", "2", "--format", "ply")
    simulate(tmp_path / "halves", "-n", "3", "--format", "ply")
    assert "1 new, 2 already there" in capsys.readouterr().out
    assert contents(tmp_path / "halves") == contents(tmp_path / "whole")


@pytest.mark.parametrize("change", [("--seed", "1"), ("--sensor", "top")])
def test_other_scans_are_not_mixed_in(tmp_path, capsys, change):
    simulate(tmp_path, "-n", "1")
    before = contents(tmp_path)
    assert simulate(tmp_path, "-n", "2", *change) == 2
    assert "choose a new folder" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["rose_00000.laz", "truth/leaves.csv"])
def test_a_users_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert simulate(tmp_path, "-n", "1", "--exclude", "seedling") == 2
    assert (tmp_path / name).read_text() == "mine"


def test_a_damaged_record_is_named(tmp_path, capsys):
    simulate(tmp_path, "-n", "1")
    (record,) = tmp_path.glob("truth/*.json")
    record.write_text("{")
    assert simulate(tmp_path, "-n", "1") == 1
    assert record.name in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--species", "triffid"), "unknown species 'triffid': choose from arabidopsis"),
        (("--sensor", "radar"), "unknown sensor"),
        (("--surroundings", "moon"), "unknown surroundings"),
        (("--exclude", "rose,seedling"), "leaves no species"),
        (("--points", "5"), "--points must be from"),
        (("--plants", "0"), "--plants must be from"),
    ],
)
def test_wrong_options_are_explained(tmp_path, capsys, options, message):
    assert simulate(tmp_path / "out", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_is_named(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyhelios", None)
    assert simulate(tmp_path) == 2
    assert 'pip install ".[simulate]"' in capsys.readouterr().err
