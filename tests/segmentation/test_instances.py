import numpy as np

from petiole.segmentation.instances import is_whole, join_pieces, vote_modes


def test_votes_gather_at_their_own_scale():
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0, 0], [3, 0, 0], [60, 0, 0]], 200, axis=0)
    radii = np.repeat([2.0, 2.0, 30.0], 200)
    modes = vote_modes(centres + 0.05 * radii[:, None] * rng.normal(size=(600, 3)), 0.25 * radii)
    assert np.array_equal(modes, np.repeat(modes[::200], 200))
    assert len(set(modes)) == 3


def test_a_doubtful_link_joins_a_scrap_but_not_two_whole_leaves():
    pieces = np.repeat([0, 1, 2], [500, 500, 10])
    pairs = np.repeat([[0, 500], [0, 1000]], 20, axis=0)
    first, second, scrap = join_pieces(pieces, pairs, np.full(40, 0.5))[[0, 500, 1000]]
    assert first == scrap != second


def test_a_corner_of_a_large_leaf_is_no_leaf_but_a_small_leaf_is():
    patch = np.random.default_rng(0).random((50, 3)) * [7, 7, 0]
    xyz, organs = np.concatenate([patch, patch + 50, patch[:3]]), np.repeat([0, 1, 2], [50, 50, 3])
    assert is_whole(organs, xyz, np.array([3.0, 12.0, 1.0])[organs]).tolist() == [True, False, False]
