import numpy as np
import pytest
from woods import tree, wood

from petiole.segmentation.stand import stand_height


def test_the_height_of_a_stand_is_that_of_its_trees_not_of_the_hill():
    plot = wood(trees=40, points=500, slope=0.4)
    assert np.ptp(plot.xyz[:, 2]) > 60
    assert stand_height(plot.xyz[plot.fields["true_class"] != 3]) == pytest.approx(10, rel=0.2)
    assert stand_height(tree(np.random.default_rng(0), 5000)[0]) == pytest.approx(10, rel=0.1)
