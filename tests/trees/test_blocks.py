import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from woods import tree, wood

from petiole.trees import blocks as module
from petiole.trees.blocks import BLOCK, MARGIN, blocks
from petiole.trees.stand import stand_height


def scattered(seed):
    """Points in voxels over several columns, with one dense clump."""
    rng = np.random.default_rng(seed)
    clump = rng.normal(rng.uniform(0, 2 * BLOCK, 3), 20, (1500, 3))
    return np.vstack([rng.uniform(-100, 2 * BLOCK, (1500, 3)), clump])


@given(st.integers(0, 1000))
def test_each_point_is_inner_to_one_block_of_bounded_size(seed):
    xyz = scattered(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_MOST_VOXELS", 300)
        inner = [block.rows[block.inner] for block in blocks(xyz)]
    assert np.array_equal(np.sort(np.concatenate(inner)), np.arange(len(xyz)))
    assert max(len(np.unique(np.floor(xyz[rows]), axis=0)) for rows in inner) <= 300


@given(st.integers(0, 1000))
def test_a_tile_with_its_margin_has_the_blocks_of_the_whole(seed):
    xyz = scattered(seed)
    core = ((xyz[:, :2] >= 0) & (xyz[:, :2] < BLOCK)).all(axis=1)
    tile = np.flatnonzero(((xyz[:, :2] >= -MARGIN) & (xyz[:, :2] < BLOCK + MARGIN)).all(axis=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_MOST_VOXELS", 100)
        whole = [block.rows.tolist() for block in blocks(xyz) if core[block.rows[block.inner]].any()]
        assert [tile[block.rows].tolist() for block in blocks(xyz[tile], core[tile])] == whole


def test_the_height_of_a_stand_is_that_of_its_trees_not_of_the_hill():
    plot = wood(trees=40, points=500, slope=0.4)
    assert np.ptp(plot.xyz[:, 2]) > 60
    assert stand_height(plot.xyz[plot.fields["true_class"] != 3]) == pytest.approx(10, rel=0.2)
    assert stand_height(tree(np.random.default_rng(0), 5000)[0]) == pytest.approx(10, rel=0.1)
