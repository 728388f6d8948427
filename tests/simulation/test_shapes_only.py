"""What works without the simulate extra: the demo's plant, and pots for real plants."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from petiole.simulation import simple_plant
from petiole.simulation.surroundings import surround


def test_the_simple_plant_is_seeded_and_labelled():
    cloud = simple_plant(3, points=5000)
    classes, leaves = cloud.fields["true_class"], cloud.fields["true_instance"]
    assert np.array_equal(cloud.xyz, simple_plant(3, points=5000).xyz)
    assert not np.array_equal(cloud.xyz, simple_plant(4, points=5000).xyz)
    assert set(classes) == {1, 2, 3}
    assert np.array_equal(leaves > 0, classes == 3)
    assert 7 <= leaves.max() <= 9
    assert set(simple_plant(3, points=5000, soil=False).fields["true_class"]) == {2, 3}


def test_the_simple_plant_needs_no_extra():
    script = (
        "import sys; sys.modules.update(pyhelios=None, embreex=None, torch=None);"
        "from petiole.simulation import simple_plant; print(len(simple_plant(points=500)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "500"


@pytest.mark.parametrize("unit", [1, 1000])
def test_surroundings_meet_the_stem_in_any_unit(unit):
    cloud, base = simple_plant(points=4000, soil=False), np.array([5, -3, 2.0]) * unit
    xyz, stem = cloud.xyz * unit + base, cloud.fields["true_class"] == 2
    grounds = [surround(np.random.default_rng(k), xyz, 0.002 * unit, 8000, stem) for k in range(12)]
    assert all(0 < len(ground) <= 8000 for ground in grounds)
    assert np.median([KDTree(ground).query(base)[0] for ground in grounds]) < 0.01 * unit
    assert max(np.median(ground[:, 2]) for ground in grounds) < base[2] + 0.03 * unit
