import numpy as np
import pytest

from petiole.segmentation.palette import with_own_palette

IS_SOIL = np.array([True, False, False])
SOIL, STEM, LEAF, DOUBTED = (0.98, 0.01, 0.01), (0.01, 0.98, 0.01), (0.01, 0.01, 0.98), (0.5, 0.1, 0.4)
WHITE, DARK, BROWN, BLUE = (1, 1, 1), (0.05, 0.1, 0.05), (0.4, 0.25, 0.1), (0, 0, 1)


def soil_after(probabilities, colour, *plain):
    """The probability of soil at one site, beside groups of (probabilities, colour, count)."""
    *columns, counts = zip(*plain, (probabilities, colour, 1), strict=True)
    return with_own_palette(*(np.repeat(column, counts, axis=0) for column in columns), IS_SOIL)[-1, 0]


def test_a_doubtful_site_follows_its_colour_whichever_is_the_darker():
    for pot, leaf in ((WHITE, DARK), (DARK, WHITE)):
        plain = (SOIL, pot, 500), (LEAF, leaf, 500)
        assert soil_after(DOUBTED, leaf, *plain) < 0.1
        assert soil_after(DOUBTED, pot, *plain) > 0.9
        assert soil_after(DOUBTED, BLUE, *plain) == pytest.approx(0.5)


def test_colour_overturns_nothing_that_is_plain():
    plain = (SOIL, WHITE, 500), (LEAF, DARK, 500)
    assert soil_after((0.951, 0, 0.049), DARK, *plain) > 0.5 > soil_after((0.049, 0, 0.951), WHITE, *plain)


def test_a_brown_stem_is_not_outweighed_by_green_leaves():
    plain = (SOIL, BROWN, 5000), (LEAF, DARK, 50_000), (STEM, BROWN, 300)
    assert soil_after(DOUBTED, BROWN, *plain) == pytest.approx(0.5)


@pytest.mark.parametrize("soil", [(SOIL, DARK, 500), (SOIL, WHITE, 20)], ids=["one colour", "little soil"])
def test_nothing_changes_without_a_contrast_to_go_by(soil):
    assert soil_after(DOUBTED, DARK, soil, (LEAF, DARK, 900)) == pytest.approx(0.5)
