import numpy as np
import pytest

import petiole
from petiole.segmentation.false_soil import with_large_fruit, without_false_soil, without_soil_on_islands

CLASSES = ("soil", "stem", "leaf")
LEAF, DOUBTFUL, PLAIN = [0.0, 0.1, 0.9], [0.6, 0.1, 0.3], [0.98, 0.01, 0.01]


def test_a_little_doubtful_soil_takes_its_second_class():
    found = without_false_soil(np.array([LEAF] * 95 + [DOUBTFUL] * 5), CLASSES)
    assert found[-1] == pytest.approx([0, 0.25, 0.75])


@pytest.mark.parametrize("soil", [[DOUBTFUL] * 5 + [PLAIN], [DOUBTFUL] * 50])
def test_doubtful_soil_stays_beside_plain_soil_or_in_bulk(soil):
    probabilities = np.array([LEAF] * 95 + soil)
    assert np.array_equal(without_false_soil(probabilities, CLASSES), probabilities)


def test_soil_becomes_fruit_only_where_that_is_plain_from_afar():
    close, afar = np.array([[0.7, 0.2, 0.1]] * 2), np.array([[0.01, 0.01, 0.98], [0.3, 0.1, 0.6]])
    found = with_large_fruit(close, afar, ("soil", "stem", "fruit"))
    assert found == pytest.approx(np.array([[0, 0.2, 0.8], close[1]]))
    assert np.array_equal(with_large_fruit(close, afar, CLASSES), close)


def test_a_crumpled_cotton_leaf_is_no_soil(shared):
    assert not petiole.segment(shared / "data/fewshot/cotton/support/cotton_004.laz").mask("soil").any()


@pytest.mark.parametrize(
    ("island", "leaf", "plain", "is_mended"),
    [(1, 85, 5, True), (0, 85, 5, False), (1, 60, 30, False), (1, 0, 5, False)],
    ids=["a crown", "joined to the rig", "in a pot", "a shred"],
)
def test_a_floating_crown_keeps_only_its_plain_soil(island, leaf, plain, is_mended):
    soil = np.repeat([0.02, 0.7, 0.99], [leaf, 10, plain])
    probabilities = np.column_stack([soil, 0 * soil, 1 - soil, 0 * soil])
    found = without_soil_on_islands(
        probabilities, probabilities, np.full(len(soil), island), np.arange(4) == 0
    )
    assert np.array_equal(found.argmax(axis=1) == 0, soil > (0.9 if is_mended else 0.5))
    assert found.sum(axis=1) == pytest.approx(1)
