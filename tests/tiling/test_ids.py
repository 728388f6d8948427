"""Leaves and plants that tiles and regions cut through keep one number."""

import numpy as np
import pytest
from woods import wood

import petiole
from petiole.engine.tiles import TILE
from petiole.evaluation.metrics import leaf_scores
from petiole.models.registry import find_model
from petiole.simulation import simple_plant
from petiole.tiling.nodes import same_instances
from petiole.tiling.plots import label_plot


@pytest.fixture(autouse=True)
def smallest_regions(monkeypatch):
    monkeypatch.setattr("petiole.tiling.regions.MOST_NODES", 1)
    monkeypatch.setattr("petiole.tiling.arrays.PART", 7000)


def streamed(path, model, **options):
    plot = label_plot(path, find_model(model), path.parent / "work", **options)
    plot.write(path.with_stem("labelled"))
    return plot, petiole.read(path.with_stem("labelled")).fields


def test_herbs_on_the_sides_and_corners_of_tiles_are_numbered_as_in_memory(tmp_path):
    plant = simple_plant(1, 6000, soil=False)  # It has no bud so small that it is found by chance.
    voxel = petiole.segment(plant).voxel
    to_its_middle = (plant.xyz.mean(axis=0) - plant.xyz.min(axis=0)) * [1, 1, 0]
    shifts = [TILE * voxel * np.array([x, y, 0]) - to_its_middle for x, y in ((1, 0.3), (2, 1), (2.6, 1))]
    xyz = np.concatenate([plant.xyz + shift for shift in (0, *shifts)])
    petiole.write(petiole.Cloud(xyz), tmp_path / "field.laz")

    plot, tiled = streamed(tmp_path / "field.laz", "organs", voxel=voxel)
    whole = petiole.segment(tmp_path / "field.laz", voxel=voxel)
    assert sum(map(bool, plot.cut.tiles.values())) == 5 and plot.cut.up.name == "z"
    assert np.mean(tiled["plant_organ"] == whole.labels) > 0.98
    assert np.mean(tiled["plant_id"] == np.repeat([1, 2, 3, 4], len(plant))) > 0.99
    assert leaf_scores(whole.instances, tiled["leaflet_id"]).coverage > 0.95
    leaves = range(1, tiled["leaflet_id"].max() + 1)
    assert len(leaves) == whole.instances.max() == 4 * plant.fields["true_instance"].max()
    assert (np.diff([xyz[tiled["leaflet_id"] == leaf, 2].mean() for leaf in leaves]) > -1e-6).all()


def test_a_field_too_sparse_when_thinned_gets_its_voxel_from_a_dense_window(tmp_path, monkeypatch):
    plant = simple_plant(7, 4000, soil=False)
    step = 1.2 * np.ptp(plant.xyz, axis=0).max()
    xyz = np.concatenate([plant.xyz + np.array([x * step, 0, 0]) for x in range(8)])
    petiole.write(petiole.Cloud(xyz), tmp_path / "row.laz")
    monkeypatch.setattr("petiole.tiling.fields.WINDOW", len(plant))
    plot, _ = streamed(tmp_path / "row.laz", "organs", up="z")
    assert plot.cut.stand.voxel == pytest.approx(petiole.segment(plant).voxel, rel=0.25)


def test_trees_that_regions_cut_through_are_numbered_as_in_memory(tmp_path):
    petiole.write(wood(trees=4, points=2000), tmp_path / "plot.laz")
    plot, tiled = streamed(tmp_path / "plot.laz", "wood", voxel=0.02)
    whole = petiole.segment(tmp_path / "plot.laz", "wood", voxel=0.02)
    assert len(list(plot.workspace.folder.glob("region_*"))) >= 4
    assert tiled["plant_id"].max() == whole.plant_ids.max() == 4
    assert leaf_scores(whole.plant_ids, tiled["plant_id"]).coverage > 0.99


def test_an_instance_that_one_window_merges_does_not_join_the_two_that_the_other_sees():
    xyz = np.arange(10)[:, None] * [3.0, 0, 0]
    merged, parted = np.full(10, 4), np.repeat([1, 2], [6, 4])
    assert same_instances(xyz, merged, xyz, parted).tolist() == [[4, 1]]
    assert same_instances(xyz, merged, xyz + 100, parted).tolist() == []
