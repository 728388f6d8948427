"""Parting a stand into trees."""

import numpy as np
import pytest
from woods import LEAF, WOOD, tree, wood

from petiole.core.up import Up
from petiole.geometry.paths import Links, Paths, spread
from petiole.segmentation.tree_borders import with_settled_borders
from petiole.segmentation.tree_graph import NODE, StandGraph
from petiole.segmentation.tree_shapes import find_tree_up
from petiole.segmentation.trees import split_trees


def stand(feet, points=3000, leans=None):
    """Trees 10 m tall with crowns 5 m wide, on level ground at 0: their points, wood, and numbers."""
    rng = np.random.default_rng(0)
    xyz, wood = [], []
    for foot, lean in zip(feet, leans or [0] * len(feet), strict=True):
        own, classes = tree(rng, points)
        own[:, 0] += lean * own[:, 2]
        xyz.append(own + np.append(foot, 0))
        wood.append(classes == WOOD)
    return np.vstack(xyz), np.concatenate(wood), np.repeat(1 + np.arange(len(feet)), points)


ROWS = [(4.5 * number + 0.8 * row, 4.5 * row) for number in range(3) for row in range(2)]


@pytest.mark.parametrize("points", [600, 3000, 20_000])
@pytest.mark.parametrize("grounded", [True, False])
def test_touching_trees_are_parted_at_any_density(points, grounded):
    xyz, wood, true = stand(ROWS, points)
    trees = split_trees(xyz, wood, xyz[:, 2] if grounded else None, 10.0)
    assert (trees.ids == true).mean() > 0.95
    np.testing.assert_allclose(trees.feet[:, :2], ROWS, atol=0.25)


def test_units_change_nothing():
    xyz, wood, _ = stand(ROWS)
    metres, millimetres = (split_trees(xyz * k, wood, xyz[:, 2] * k, 10.0 * k).ids for k in (1, 1000))
    assert (metres == millimetres).mean() > 0.999


def test_stems_that_lean_apart_from_one_stool_are_two_trees():
    xyz, wood, true = stand([(0, 0), (0.35, 0)], leans=[-0.45, 0.45])
    assert (split_trees(xyz, wood, xyz[:, 2], 10.0).ids == true).mean() > 0.95


def test_a_fork_above_breast_height_is_one_tree():
    xyz, wood, true = stand([(0, 0), (0, 0)])
    xyz[:, 0] += np.where(true == 1, 0.4, -0.4) * (xyz[:, 2] - 2).clip(min=0)
    assert (split_trees(xyz, wood, xyz[:, 2], 10.0).ids == 1).mean() > 0.99


def test_a_limb_stays_with_its_tree_where_it_touches_the_tip_of_a_lower_one():
    xyz, wood, _ = stand([(0, 0), (4, 0)], 8000)
    xyz[8000:, 2] *= 0.61
    xyz[8000:, :2] = (xyz[8000:, :2] - [4, 0]) * 0.4 + [4, 0]
    rng = np.random.default_rng(1)
    angle = rng.uniform(0, 2 * np.pi, 3000)
    limb = np.column_stack([rng.uniform(0, 4.8, 3000), 0.07 * np.cos(angle), 6.15 + 0.07 * np.sin(angle)])
    xyz, wood = np.vstack([xyz, limb]), np.append(wood, np.ones(3000, bool))
    assert (split_trees(xyz, wood, xyz[:, 2], 10.0).ids[-3000:] == 1).mean() > 0.95


def test_a_border_within_a_bough_moves_to_the_gap_between_the_crowns():
    nodes = np.argwhere(np.ones((80, 12, 12))) * NODE
    nodes = nodes[np.abs(nodes[:, 0] - 0.2) > 0.007]
    x, foliage = nodes[:, 0], np.zeros(len(nodes))
    by_paths, seeded = np.where(x < 0.175, 1, 2), np.abs(x - 0.2) > 0.18
    ids = with_settled_borders(StandGraph.of(nodes, foliage, nodes[:, 2]), by_paths, seeded)
    assert np.array_equal(ids, np.where(x < 0.2, 1, 2))


def test_trees_far_apart_without_ground_need_no_map_of_the_land_between():
    xyz, wood, true = stand([(0, 0), (30_000, 30_000)])
    assert (split_trees(xyz, wood, None, 10.0).ids == true).all()


def test_a_log_against_a_stem_and_a_bush_are_no_trees():
    xyz, wood, _ = stand(ROWS)
    rng = np.random.default_rng(1)
    log = rng.uniform([0.6, -0.1, 0.02], [3.5, 0.1, 0.2], (1500, 3))
    bush = rng.uniform([2, 2, 0.05], [3, 3, 1], (1500, 3))
    xyz, wood = np.vstack([xyz, log, bush]), np.append(wood, np.repeat([True, False], 1500))
    ids = split_trees(xyz, wood, xyz[:, 2], 10.0).ids
    assert ids.max() == len(ROWS)
    assert not ids[-3000:].any()
    assert (ids[:-3000] > 0).mean() > 0.99


def test_trees_seen_from_the_air_come_from_their_crowns():
    xyz, wood, true = stand(ROWS)
    trees = split_trees(xyz[~wood], wood[~wood], xyz[~wood, 2], 10.0)
    assert (trees.ids == true[~wood]).mean() > 0.9
    np.testing.assert_allclose(trees.feet, np.column_stack([ROWS, np.zeros(6)]), atol=0.2)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_few_points_are_no_tree(count):
    xyz = np.arange(count)[:, None] * np.ones(3)
    assert not split_trees(xyz, np.full(count, LEAF == WOOD), None, 10.0).ids.any()


def test_paths_know_what_lies_beyond_each_node():
    nodes = np.arange(40)[:, None] * np.array([0, 0, 1.0])
    links = Links.among(nodes, 1.0)
    graph = links.graph(links.lengths**3)
    paths = Paths.from_feet(graph, np.array([0]))
    assert paths.sum_beyond(np.ones(40)).tolist() == list(range(40, 0, -1))
    assert (paths.greatest_beyond(nodes[:, 2]) == 39).all()
    assert spread(graph, np.array([7] + [0] * 38 + [9])).tolist() == [7] * 20 + [9] * 20


@pytest.mark.parametrize("axis", ["z", "y", "-y", "-z", "x"])
def test_a_tree_is_stood_on_its_stem(axis):
    xyz = tree(np.random.default_rng(0), 20_000)[0] @ Up.given(axis).frame
    assert find_tree_up(xyz) == Up(Up.given(axis).vector, "found")


@pytest.mark.parametrize("axis", ["z", "y"])
def test_a_plot_is_stood_on_its_ground(axis):
    assert find_tree_up(wood().xyz @ Up.given(axis).frame).name == axis


def test_a_piece_of_crown_keeps_z():
    xyz, classes = tree(np.random.default_rng(0), 20_000)
    assert find_tree_up(xyz[classes == LEAF]).name == "z"
