from base64 import b64decode

import numpy as np
import pytest
from commands import plant

from petiole import Cloud
from petiole.report.samples import GRID, POINT, sample_plants
from petiole.traits.labelled import from_labels


def labelled(cloud, up="z"):
    return from_labels(cloud, label_field="true_class", instance_field="true_instance", up=up)


def unpack(sample):
    points = np.frombuffer(b64decode(sample.points), POINT)
    return points, points["position"][:, None] >> np.array([0, 10, 20]) & GRID


def test_a_sample_stands_upright_wherever_the_plant_lies():
    lying = Cloud(plant().xyz[:, [0, 2, 1]] * [1, -1, 1] + [5e5, 5e6, 0], plant().fields)
    (sample,) = sample_plants(labelled(lying, "-y"))
    points, xyz = unpack(sample)
    assert xyz[points["label"] == 1, 2].max() < np.median(xyz[points["label"] == 3, 2])
    assert sample.leaf_ids == sorted(set(plant().fields["true_instance"]) - {0})


def test_a_thinned_sample_is_the_first_points_further_apart():
    (sample,) = sample_plants(labelled(plant()), most=1200)
    thinned = sample.thinned(300)
    np.testing.assert_array_equal(unpack(thinned)[0], unpack(sample)[0][:300])
    assert thinned.spacing == pytest.approx(2 * sample.spacing, rel=0.1)


def test_each_plant_of_a_file_has_its_own_sample():
    result = labelled(plant())
    halves = result.with_ids(plant_id=result.plant_ids * np.where(result.instances > 3, 7, 2))
    samples = sample_plants(halves)
    assert [sample.plant_id for sample in samples] == [2, 7]
    assert samples[0].leaf_ids == [1, 2, 3]
