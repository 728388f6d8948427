"""The ground filter."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from woods import GROUND, tree, wood

import petiole
from petiole.geometry.terrain import find_terrain


def find_ground(xyz, marked=None):
    terrain = find_terrain(xyz, lambda: [xyz], marked)
    return terrain.is_ground(xyz) if terrain else np.zeros(len(xyz), bool)


def iou(found, true):
    return (found & true).sum() / (found | true).sum()


def plot(**settings):
    cloud = wood(**settings)
    return cloud.xyz, cloud.fields["true_class"] == GROUND


@settings(max_examples=6)
@given(st.floats(-0.9, 0.9), st.integers(0, 1000))
def test_ground_is_found_on_any_slope(slope, seed):
    xyz, true = plot(slope=slope, seed=seed)
    assert iou(find_ground(xyz), true) > 0.97


@pytest.mark.parametrize("scale", [1 / 0.3048, 100, 1000])
def test_units_and_a_far_origin_change_nothing(scale):
    xyz, _ = plot()
    assert (
        find_ground((xyz + np.array([476_000, 5_429_000, 300])) * scale) == find_ground(xyz)
    ).mean() > 0.9995


def test_low_outliers_do_not_pull_the_ground_down():
    xyz, true = plot(ground=60_000)
    rng = np.random.default_rng(1)
    echoes = rng.choice(xyz[true], 600)
    echoes[:, 2] -= rng.uniform(0.1, 4, len(echoes))
    assert iou(find_ground(np.vstack([xyz, echoes]))[: len(xyz)], true) > 0.97


def test_ground_is_found_beyond_a_shadow_and_above_a_cliff():
    xyz, true = plot(trees=6)
    xyz[xyz[:, 0] > 10.5, 2] += 3
    seen = ~true | (np.abs(xyz[:, 0] - 3.5) > 2)
    assert iou(find_ground(xyz[seen]), true[seen]) > 0.95


def test_ground_is_found_under_thick_undergrowth():
    xyz, true = plot()
    rng = np.random.default_rng(1)
    herbs = rng.choice(xyz[true], 30_000) + rng.uniform([-0.1, -0.1, 0.15], [0.1, 0.1, 0.8], (30_000, 3))
    assert iou(find_ground(np.vstack([xyz, herbs])), np.append(true, np.zeros(len(herbs), bool))) > 0.95


def test_ground_as_rough_as_a_hundredth_of_the_trees_height_is_found():
    xyz, true = plot(ground=60_000)
    xyz[true, 2] += np.random.default_rng(1).normal(0, 0.1, true.sum())
    assert iou(find_ground(xyz), true) > 0.95


def test_a_patch_smaller_than_the_crown_is_found():
    xyz, true = plot(trees=1, points=10_000, ground=1500, margin=0.7)
    assert iou(find_ground(xyz), true) > 0.9


def test_a_floor_that_was_thinned_is_found_among_dense_stems_and_bushes():
    xyz, true = plot(trees=6, points=20_000, ground=3000)
    rng = np.random.default_rng(1)
    bushes = np.repeat(rng.choice(xyz[true], 40), 500, axis=0)
    bushes += rng.uniform([-0.4, -0.4, 0.3], [0.4, 0.4, 1.2], bushes.shape)
    found = find_ground(np.vstack([xyz, bushes]))
    assert found[: len(xyz)][true].mean() > 0.9
    assert found[len(xyz) :].mean() < 0.02


def airborne(share_of_ground):
    """A closed canopy, 4 to 22 m over rolling land, at a point a square metre; and its ground."""
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 120, (14_400, 2))
    true = (rng.random(len(xy)) < share_of_ground) | (xy[:, 0] < 15)
    above = np.where(true, rng.normal(0, 0.02, len(xy)), rng.uniform(4, 22, len(xy)))
    return np.column_stack([xy, 3 * np.sin(xy[:, 1] / 20) + above]), true


def test_the_ground_does_not_climb_into_a_closed_canopy():
    xyz, true = airborne(0.06)
    assert iou(find_ground(xyz), true) > 0.95


def test_a_files_own_ground_class_finds_ground_too_sparse_for_the_filter():
    xyz, true = airborne(0.01)
    xyz, true = xyz[xyz[:, 0] > 15], true[xyz[:, 0] > 15]
    assert iou(find_ground(xyz), true) < 0.5
    assert iou(find_ground(xyz, marked=true), true) > 0.9


def test_a_class_2_that_means_leaf_is_not_taken_for_ground():
    cloud = wood()
    assert (find_ground(cloud.xyz, cloud.fields["true_class"] == 2) == find_ground(cloud.xyz)).all()


def test_real_plots_have_ground_if_they_were_scanned_with_it(shared):
    for name in ("one_plot_mobile", "sparse_floor", "palm"):
        found = find_ground(petiole.read(shared / f"data/forests/{name}.laz").xyz)
        assert found.any() == (name != "palm"), name


def test_bare_land_is_all_ground():
    xyz, true = plot()
    assert find_ground(xyz[true]).mean() > 0.99


@pytest.mark.parametrize("crown_base", [0.4, 0.05, 0.0])
def test_a_tree_without_ground_has_none_even_if_its_crown_is_cut_flat(crown_base):
    assert not find_ground(tree(np.random.default_rng(0), 60_000, crown_base=crown_base)[0]).any()


def test_a_plot_whose_ground_was_removed_has_none():
    xyz, true = plot(trees=6, points=10_000)
    assert not find_ground(xyz[~true]).any()


def test_real_trees_have_none_however_low_their_crowns_hang(shared):
    paths = [path for split in ("train", "val") for path in (shared / "data/trees" / split).glob("*.laz")]
    assert paths
    for path in paths:
        xyz = petiole.read(path).xyz
        for lowest in np.quantile(xyz[:, 2], [0, 0.3]):
            assert not find_ground(xyz[xyz[:, 2] >= lowest]).any(), path.name


@pytest.mark.parametrize("xyz", [np.zeros((0, 3)), np.ones((500, 3)), np.arange(500)[:, None] * [0, 0, 1.0]])
def test_a_cloud_without_breadth_has_none(xyz):
    assert not find_ground(xyz).any()


def test_chunks_give_the_terrain_of_the_whole():
    xyz, _ = plot()
    whole, streamed = find_terrain(xyz, lambda: [xyz]), find_terrain(xyz, lambda: np.array_split(xyz, 7))
    np.testing.assert_allclose(streamed.heights(xyz), whole.heights(xyz), atol=1e-6)
