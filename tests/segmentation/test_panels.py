from dataclasses import replace

import numpy as np
import pytest
from segmentation.test_shreds import FLOOR, LEAF, PLANT, SOIL, STEM, part

from petiole.core.classes import PLANT_ID
from petiole.geometry.points import Points
from petiole.geometry.rotations import random_rotation
from petiole.segmentation.panels import is_panel, without_panels


def sheet(seed, length=1.4, bend=0.0, is_round=False):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(-1, 1, (2, 1000))
    xyz = np.column_stack([length * x, y, bend * y**2 + rng.normal(0, 0.01, len(x))])
    return xyz[(x**2 + y**2 < 1) | (not is_round)][:500] @ random_rotation(rng)


@pytest.mark.parametrize("seed", range(5))
def test_only_a_flat_squat_rectangle_is_a_panel(seed):
    assert is_panel(sheet(seed)) and is_panel(sheet(seed, length=1))
    assert not is_panel(sheet(seed, is_round=True))
    assert not is_panel(sheet(seed, bend=0.5))
    assert not is_panel(sheet(seed, length=5))


@pytest.mark.parametrize(("beside", "becomes"), [(FLOOR, SOIL), ((STEM, 2, 0.01), LEAF)])
def test_a_card_is_soil_unless_it_grows_on_a_stem(beside, becomes):
    sites = part(*50 * [(LEAF, 2, 0.01)], *50 * [PLANT], beside, FLOOR)
    xyz = np.vstack([sheet(0), sheet(1, is_round=True), sites.points.xyz[1000:]])
    found = without_panels(replace(sites, points=Points(xyz)))
    assert found.labels[[0, 500]].tolist() == [becomes, LEAF]
    assert found.ids[PLANT_ID][[0, 500]].tolist() == [2 * (becomes == LEAF), 1]
