"""The say that the coarse pass has where the close views see a plant."""

import numpy as np
import pytest

from petiole.segmentation.glance import _with_context

IS_SOIL = np.array([True, False])


def called_soil(*soil_from_afar):
    """Of groups of sites that all look like leaves from close by."""
    afar = np.repeat(soil_from_afar, 10)
    close = np.tile([0.04, 0.96], (len(afar), 1))
    return (_with_context(close, np.column_stack([afar, 1 - afar]), IS_SOIL)[::10, 0] > 0.5).tolist()


@pytest.mark.parametrize("plant", [0.05, 0.5, 0.85])
def test_cloth_is_soil_however_much_the_plant_is_doubted_and_however_wide_the_cloth(plant):
    assert called_soil(plant, 0.99, 0.99) == [False, True, True]


def test_with_no_plant_in_sight_all_the_cloth_is_soil():
    assert called_soil(0.99, 0.999) == [True, True]
