"""The bundled model on a generated plant, and the promises that hold for any cloud."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import petiole
from petiole.core.errors import CloudError, UsageError
from petiole.evaluation.metrics import class_scores, leaf_scores
from petiole.simulation import simple_plant


@pytest.fixture(scope="module")
def plant():
    coloured = simple_plant(7, 12_000)  # The tests hand it on as a bare array, which has no colour.
    truth = {name: coloured.fields[name] for name in ("true_class", "true_instance")}
    return petiole.Cloud(coloured.xyz, truth)


@pytest.fixture(scope="module")
def result(plant):
    return petiole.segment(plant)


def test_a_generated_plant_is_segmented_well(plant, result):
    assert class_scores(plant.fields["true_class"], result.labels).miou > 0.9
    assert leaf_scores(plant.fields["true_instance"], result.instances).f1 > 0.9
    assert (result.up.vector, result.up.source) == ((0, 0, 1), "found")
    assert result.plant_ids.max() == 1


def test_the_same_input_gives_the_same_output(plant, result):
    again = petiole.segment(plant.xyz)
    for name in ("labels", "instances", "confidence"):
        assert np.array_equal(getattr(again, name), getattr(result, name))


def test_labels_do_not_depend_on_units_position_or_orientation(plant, result):
    moved = petiole.segment(Rotation.random(random_state=0).apply(plant.xyz) * 1000 + [5e5, 5e6, 100])
    assert np.mean(moved.labels == result.labels) > 0.999
    assert leaf_scores(result.instances, moved.instances).coverage > 0.99
    assert moved.voxel == pytest.approx(1000 * result.voxel, rel=1e-3)


def test_leaves_are_numbered_from_the_lowest_up(plant, result):
    upside_down = petiole.segment(plant, up="-z")
    for found, sign in ((result, 1), (upside_down, -1)):
        heights = [
            plant.xyz[found.instances == leaf, 2].mean() for leaf in range(1, found.instances.max() + 1)
        ]
        assert (sign * np.diff(heights) > 0).all()
    assert np.array_equal(upside_down.labels, result.labels)
    assert not result.instances[~result.mask("leaf")].any()


def test_misses_strays_and_duplicates_change_no_label(plant, result):
    junk = [[np.nan, 0, 0], [np.inf, 1, 1], [40, 3, -9], [1e12, 0, 0]]
    messy = petiole.segment(np.concatenate([junk, plant.xyz, plant.xyz[:3000]]))
    assert np.array_equal(messy.labels, np.concatenate([[0] * 4, result.labels, result.labels[:3000]]))
    assert np.array_equal(messy.instances[4 : 4 + len(plant)], result.instances)
    assert not messy.confidence[:4].any()


def test_a_seedling_beside_a_large_plant_is_labelled_as_if_alone(plant, result):
    both = petiole.segment(np.concatenate([plant.xyz, plant.xyz / 12 + [0.5, 0, 0]]))
    assert np.mean(both.labels == np.tile(result.labels, 2)) > 0.999
    assert both.instances.max() == 2 * result.instances.max()


def test_a_cut_leaf_is_one_leaf(plant):
    blades = plant.fields["true_instance"]
    alone = petiole.segment(plant.xyz[blades == np.bincount(blades)[1:].argmax() + 1])
    assert np.mean(alone.labels == 3) > 0.95 and alone.instances.max() == 1


def test_a_tag_in_the_pot_is_no_leaf(plant, result):
    classes, rng = plant.fields["true_class"], np.random.default_rng(0)
    stem, radius = plant.xyz[classes == 2], np.ptp(plant.xyz[classes == 1, 0]) / 2
    strip = rng.uniform((-0.15, 0.7, 0), (0.15, 0.7, 1.1), (300, 3))
    tagged = petiole.segment(np.concatenate([plant.xyz, stem[stem[:, 2].argmin()] + radius * strip]))
    assert np.mean(tagged.labels[len(plant) :] == 1) > 0.9
    assert tagged.instances.max() == result.instances.max()


def test_a_given_voxel_is_used(plant, result):
    assert petiole.segment(plant, voxel=2 * result.voxel).voxel == pytest.approx(2 * result.voxel)


def test_a_voxel_in_the_wrong_units_is_refused(plant):
    with pytest.raises(CloudError, match="does not suit this cloud"):
        petiole.segment(plant, voxel=3)
    with pytest.raises(UsageError, match="positive"):
        petiole.segment(plant, voxel=-1)


@pytest.mark.parametrize("xyz", [np.zeros((0, 3)), np.ones((500, 3)), np.full((500, 3), np.nan), np.eye(3)])
def test_too_few_points_are_refused(xyz):
    with pytest.raises(CloudError, match="too few points"):
        petiole.segment(xyz)


@pytest.mark.parametrize("extent", [(1, 0, 0), (1, 1, 0), (1, 1, 1)])
def test_a_line_a_plane_and_a_haze_get_finite_answers(extent):
    found = petiole.segment(np.random.default_rng(0).random((400, 3)) * extent)
    assert np.isfinite(found.confidence).all()
    assert found.labels.all()


def test_longitude_and_latitude_are_refused(plant):
    with pytest.raises(CloudError, match="longitude and latitude"):
        petiole.segment(plant.xyz / [71_000, 111_000, 1] + [7.1, 50.7, 60])
