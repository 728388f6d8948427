"""A run that only measures otherwise ends as a first run would, without the network."""

from dataclasses import replace

import numpy as np
import pytest
from commands import plant, results, run
from woods import wood

import petiole
from petiole.engine.predictor import Predictor


@pytest.fixture
def passes(tmp_path, monkeypatch):
    """Call it for the number of crops that a command gives the network."""
    monkeypatch.chdir(tmp_path)
    crops, network = [], Predictor._run
    monkeypatch.setattr(Predictor, "_run", lambda *given: crops.append(1) or network(*given))

    def passes(*arguments):
        crops.clear()
        assert run(*arguments) == 0
        return len(crops)

    return passes


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("a.ply", "", "--units mm --mean-of true_class --format laz"),
        ("a.txt", "--scale 4", "--scale 2 --grid 1x1"),
        ("a.laz", "--grid 1x1", "--grid 1x1 --units cm"),
    ],
)
def test_new_measuring_options_give_the_results_of_a_first_run(passes, name, first, second):
    petiole.write(plant(), name)
    assert passes("segment", name, "-o", "out", *first.split())
    assert not passes("segment", name, "-o", "out", *second.split())
    passes("segment", name, "-o", "fresh", *second.split())
    assert results("out").items() >= results("fresh").items()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("", "--up x"),
        ("", "--crop=-1,-1,0.05,1,1,1"),
        ("--grid 1x1", ""),
        ("--voxel 0.01", "--voxel 0.01 --scale 2"),
        ("--format plantcloudfit", ""),
    ],
)
def test_options_that_bear_on_the_labels_run_the_network_again(passes, first, second):
    petiole.write(plant(points=400), "a.ply")
    passes("segment", "a.ply", "-o", "out", *first.split())
    assert passes("segment", "a.ply", "-o", "out", *second.split())


def test_a_series_is_measured_and_linked_again_without_its_scans_stale_ids(passes):
    for day in (1, 2):
        stale = {"track_id": np.full(len(plant()), 77)}
        petiole.write(replace(plant(), xyz=day**0.2 * plant().xyz, fields=stale), f"scans/A_day{day}.ply")
    passes("track", "scans", "-o", "out")
    ids = petiole.read("out/A_day2.ply").fields["track_id"]
    assert not passes("track", "scans", "-o", "out", "--units", "m")
    assert ids.any() and 77 not in ids
    assert np.array_equal(petiole.read("out/A_day2.ply").fields["track_id"], ids)


def test_a_streamed_plot_keeps_its_labels_too(passes, monkeypatch):
    monkeypatch.setattr("petiole.batch.plots.MOST_IN_MEMORY", 1000)
    monkeypatch.setattr("petiole.tiling.arrays.PART", 2500)
    petiole.write(wood(trees=1, points=1500), "plot.laz")
    command = ("segment", "plot.laz", "--model", "wood", "--jobs", 1)
    assert passes(*command, "-o", "out")
    assert not passes(*command, "-o", "out", "--units", "m", "--min-dbh", 0.05)
    passes(*command, "-o", "fresh", "--units", "m", "--min-dbh", 0.05)
    assert results("out") == results("fresh")
