"""The bundled `wood` model, with its real weights."""

import numpy as np
import pytest
from woods import wood

import petiole
from petiole.cli import main
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.evaluation.metrics import class_scores


@pytest.fixture(scope="module")
def plot():
    cloud = wood(trees=2, points=4000)
    return cloud, petiole.segment(cloud, "wood")


def test_trunks_crowns_and_ground_are_told_apart(plot):
    cloud, result = plot
    assert class_scores(cloud.fields["true_class"], result.labels).miou > 0.8


@pytest.mark.parametrize(("scale", "shift"), [(1 / 0.3048, 0), (100, 0), (1000, 0), (1, [5e5, 5.4e6, 300])])
def test_units_and_a_far_origin_change_no_label(plot, scale, shift):
    cloud, result = plot
    moved = petiole.segment(cloud.xyz * scale + shift, "wood")
    assert np.mean(moved.labels == result.labels) > 0.99
    assert moved.voxel == pytest.approx(result.voxel * scale, rel=1e-3)


def test_a_cloud_with_another_up_axis_gets_the_same_labels(plot):
    cloud, result = plot
    lying = cloud.xyz[:, [0, 2, 1]] * [1, 1, -1]
    found = petiole.segment(lying, "wood")
    assert np.mean(found.labels == result.labels) > 0.99
    assert (found.up.name, found.up.source, result.up.source) == ("y", "found", "found")


def test_a_voxel_in_other_units_is_refused(plot):
    with pytest.raises(CloudError, match="40 does not suit"):
        petiole.segment(plot[0], "wood", voxel=40)


def test_the_command_writes_wood_class_and_keeps_a_plots_own_tree_numbers(plot, tmp_path):
    cloud, result = plot
    numbers = np.arange(len(cloud), dtype=np.int32) % 7
    petiole.write(Cloud(cloud.xyz, {"plant_id": numbers}), tmp_path / "plot.ply")
    assert main(["segment", str(tmp_path / "plot.ply"), "--model", "wood", "-o", str(tmp_path / "out")]) == 0
    fields = petiole.read(tmp_path / "out" / "plot.ply").fields
    assert set(fields) == {"plant_id", "input_plant_id", "wood_class", "label_confidence"}
    assert np.array_equal(fields["input_plant_id"], numbers)
    assert np.array_equal(fields["plant_id"], result.plant_ids) and result.plant_ids.max() > 1
    assert np.array_equal(fields["wood_class"], result.labels)


def test_real_trees_that_it_was_not_trained_on(shared):
    results = [petiole.segment(path, "wood") for path in (shared / "data" / "trees" / "val").iterdir()]
    assert np.mean([class_scores(r.cloud.fields["true_class"], r.labels).miou for r in results]) > 0.8
