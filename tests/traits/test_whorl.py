import numpy as np
import pytest
from traits.shoots import heading, tube

from petiole.traits.whorl import skin_shares


def whorled(border):
    """A stem, a tube that is labelled in two sectors, and a broad and a narrow blade that come out of it."""
    rng, top = np.random.default_rng(0), np.array([0, 0, 260.0])
    stem, whorl = tube(rng, (0, 0, 0), (0, 0, 100), 8), tube(rng, (0, 0, 100), top, 8)
    broad, narrow = tube(rng, top, top + 300 * heading(0, 30), 9), tube(rng, top, (-60, 0, 360), 3)
    sectors = 1 + (np.degrees(np.arctan2(whorl[:, 1], whorl[:, 0])) % 360 > border)
    organ = np.concatenate([np.zeros(len(stem), int), sectors, [1] * len(broad), [2] * len(narrow)])
    return np.vstack([stem, whorl, broad, narrow]), organ, (len(whorl), len(broad), len(narrow))


@pytest.mark.parametrize("border", [110, 180, 250])
def test_a_whorl_is_shared_by_the_breadth_of_its_blades_wherever_the_labels_part_it(border):
    xyz, organ, (whorl, broad, narrow) = whorled(border)
    shares = skin_shares(xyz, organ)
    assert shares == pytest.approx([broad + 0.75 * whorl, narrow + 0.25 * whorl], rel=0.1)
    assert shares.sum() == pytest.approx(np.count_nonzero(organ))
