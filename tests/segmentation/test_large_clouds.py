"""The short cuts that large clouds take change no answer."""

import numpy as np
import pytest

import petiole
from petiole.engine.predictor import Predictor
from petiole.evaluation.metrics import class_scores, leaf_scores
from petiole.geometry.points import Points
from petiole.models.registry import find_model
from petiole.runtime import threads
from petiole.segmentation.glance import SCALE, glance_at_soil
from petiole.segmentation.granularity import choose_voxel
from petiole.simulation import simple_plant
from petiole.simulation.scans import Choices, simulate

SOIL, LEAF, FRUIT = 1, 3, 4


@pytest.fixture(scope="module")
def plant():
    return simple_plant(7, 12_000)


@pytest.fixture(scope="module")
def bed(plant):
    """The plant's shoot and a seedling a quarter of its size, on wide soil."""
    classes, leaves = plant.fields["true_class"], plant.fields["true_instance"].astype(int)
    shoot = plant.xyz[classes != SOIL]
    classes, leaves = classes[classes != SOIL], leaves[classes != SOIL]
    shoot -= shoot[shoot[:, 2].argmin()]
    size, rng = np.ptp(shoot, axis=0).max(), np.random.default_rng(0)
    soil = np.column_stack([rng.uniform(-2, 2, (320_000, 2)), rng.normal(0, 0.001, 320_000)]) * size
    xyz = np.concatenate([shoot, shoot[::4] / 4 + [1.3 * size, 0, 0], soil])
    fields = {
        "true_class": np.concatenate([classes, classes[::4], np.full(len(soil), SOIL)]),
        "true_instance": np.concatenate(
            [leaves, ((leaves + 100) * (leaves > 0))[::4], np.zeros(len(soil), int)]
        ),
    }
    return petiole.Cloud(xyz, fields)


@pytest.fixture(scope="module")
def result(bed):
    return petiole.segment(bed)


def test_a_plant_and_a_seedling_are_found_on_wide_soil(bed, result):
    classes, leaves = bed.fields["true_class"], bed.fields["true_instance"]
    assert class_scores(classes, result.labels).miou > 0.9
    assert np.mean(result.labels[leaves > 100] == LEAF) > 0.9
    assert leaf_scores(leaves, result.instances).f1 > 0.8
    assert (result.up.name, result.plant_ids.max()) == ("z", 2)


def test_a_glance_spares_the_soil_a_closer_look_but_no_plant(bed, result):
    points = Points(bed.xyz / result.voxel)
    glance = glance_at_soil(Predictor(find_model("organs")), points, points.thinned(SCALE))
    soil = bed.fields["true_class"] == SOIL
    assert glance.doubted[glance.inverse[~soil]].all()
    assert glance.seen[glance.inverse[soil]].mean() < 0.2


def test_fruit_that_fills_the_close_views_is_no_pot():
    scan = simulate(3, 0, Choices(["tomato"], surroundings=["pot"], points=900_000, plants=1)).cloud
    classes = scan.fields["true_class"]
    labels = petiole.segment(scan, voxel=np.ptp(scan.xyz[classes > 0, 2]) / 1000).labels
    assert np.mean(labels[classes == FRUIT] == FRUIT) > 0.95


def test_a_wide_tray_of_sparse_plants_keeps_the_voxel_of_one():
    one, predictor = simple_plant(7, 1500, soil=False).xyz, Predictor(find_model("organs"))
    tray = np.concatenate([one + np.array([x, y, 0]) for x in range(18) for y in range(18)])
    assert choose_voxel(predictor, tray) == pytest.approx(choose_voxel(predictor, one), rel=0.2)


def test_the_number_of_threads_changes_nothing(bed, result, monkeypatch):
    other = threads.thread_count() % 3 + 1
    monkeypatch.setattr(threads, "threads", lambda: other)
    again = petiole.segment(bed)
    for name in ("labels", "instances", "confidence", "plant_ids"):
        assert np.array_equal(getattr(again, name), getattr(result, name))
