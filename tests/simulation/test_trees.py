"""Simulated trees, their scanner, and ``petiole simulate --trees``."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree

from petiole.io import read
from petiole.io.inputs import find_inputs
from petiole.simulation.parts import Organ, area_vectors
from petiole.simulation.trees.bodies import build
from petiole.simulation.trees.forms import FORMS, Grown
from petiole.simulation.trees.scans import TreeChoices, TreeClass, simulate_trees
from petiole.simulation.trees.skeleton import Skeleton
from petiole.simulation.trees.stands import stand
from petiole.simulation.trees.surveys import PLATFORMS, Survey
from petiole.simulation.trees.undergrowth import Floor, undergrowth

pytest.importorskip("pyhelios")
pytest.importorskip("embreex")

SAPLING = TreeChoices(["sapling"], surroundings=["none"], points=4000, plants=1, foliage="on")


@given(st.integers(0, 1000), st.integers(2, 200))
def test_sums_along_a_skeleton_are_those_of_walking_it(seed, count):
    rng = np.random.default_rng(seed)
    parent = np.maximum(np.arange(count) - rng.integers(1, 4, count), 0)
    steps = rng.normal(size=(count, 3)) * (np.arange(count) > 0)[:, None]
    tree = Skeleton(parent, steps, np.zeros(count, int), np.zeros(count), np.ones(count, bool))
    xyz, carried = steps.copy(), np.linalg.norm(steps, axis=1)
    for node in range(1, count):
        xyz[node] += xyz[parent[node]]
        carried[parent[-node]] += carried[-node]
    assert np.allclose(tree.xyz, xyz) and np.allclose(tree.carried, carried)


@pytest.mark.parametrize("name", FORMS)
def test_a_tree_has_the_sizes_that_its_record_states(name):
    form = FORMS[name]
    if isinstance(form.scaffold, Grown):
        form = replace(form, scaffold=replace(form.scaffold, days=(form.scaffold.days[0],) * 2))
    tree = build(np.random.default_rng(0), form, form.height[1], leafy=True, detail=0.05)
    assert all(np.isfinite(part.triangles).all() for part in tree.parts)
    assert tree.height == pytest.approx(form.height[1], rel=0.2)
    leaves = tree.parts[-1].triangles
    assert np.linalg.norm(area_vectors(leaves), axis=1).sum() == pytest.approx(tree.leaf_area, rel=0.01)
    assert leaves[..., 2].mean() > 0.35 * tree.height


def test_the_stated_diameter_is_that_of_the_bark_at_breast_height():
    tree = build(np.random.default_rng(0), FORMS["pine"], 20, leafy=False, detail=0.05)
    corners = tree.parts[0].triangles.reshape(-1, 3)
    ring = corners[np.abs(corners[:, 2] - 1.3) < 0.12, :2]
    assert 2 * np.linalg.norm(ring - ring.mean(axis=0), axis=1).mean() == pytest.approx(
        tree.diameter, rel=0.1
    )


def test_a_scanner_sees_the_near_side_of_a_trunk_and_less_of_what_is_far():
    scene = stand(np.random.default_rng(1), ["pine"], leaf_off=0.0, ground=False)
    heights = []
    for falloff in (0, 2):
        survey = Survey(np.random.default_rng(0), scene, 1, falloff)
        returns = survey.returns(5000)
        heights.append(returns.xyz[:, 2].mean())
    assert heights[1] < 0.8 * heights[0]
    trunk = returns[survey.surface.owner[returns.faces] == 0]
    assert set(survey.organs[trunk.faces]) == {Organ.STEM}
    facing = ((survey.positions[0] - trunk.xyz) * survey.surface.normals[trunk.faces]).sum(axis=1) > 0
    assert facing.mean() > 0.98
    errors = np.linalg.norm(survey.measured(returns) - returns.xyz, axis=1)
    assert 0.001 < np.median(errors) < 0.05


def test_a_drone_sees_more_of_the_top_and_a_walked_scanner_is_noisier_than_a_tripod():
    scene = stand(np.random.default_rng(1), ["palm"], leaf_off=1.0, ground=False)
    heights, errors = {}, {}
    for sensor in PLATFORMS:
        survey = Survey(np.random.default_rng(0), scene, 4, 2, sensor)
        returns = survey.returns(2000)
        heights[sensor] = returns.xyz[:, 2].mean()
        trunk = survey.organs[returns.faces] == Organ.STEM
        errors[sensor] = np.median(np.linalg.norm(survey.measured(returns) - returns.xyz, axis=1)[trunk])
    assert heights["drone"] > 1.1 * heights["tripod"]
    assert errors["mobile"] > 1.5 * errors["tripod"]


def test_a_swept_scan_lies_in_the_rows_of_the_beams():
    scene = stand(np.random.default_rng(1), ["palm"], leaf_off=1.0, ground=False)
    survey = Survey(np.random.default_rng(0), scene, 1, 2)
    returns = survey.swept(3000)
    x, y, z = (returns.xyz - survey.positions[0]).T
    rows = np.count_nonzero(np.diff(np.sort(np.arctan2(z, np.hypot(x, y)))) > 1e-5)
    assert len(returns) == 3000 and 30 < rows < 600
    assert set(survey.organs[returns.faces]) == {Organ.STEM, Organ.LEAF}


def test_undergrowth_is_no_tree_and_stays_low_and_its_logs_are_wood():
    level = RegularGridInterpolator(([-99, 99], [-99, 99]), np.zeros((2, 2)))
    parts = undergrowth(Floor(np.random.default_rng(0), level, 12), canopy=10, leafy=True)
    corners = [part.triangles.reshape(-1, 3) for part in parts if len(part.triangles)]
    assert {part.plant for part in parts} == {0} and max(xyz[:, 2].max() for xyz in corners) < 6
    wood = [
        np.ptp(part.triangles, axis=(0, 1))
        for part in parts
        if part.organ == Organ.STEM and part.triangles.size
    ]
    assert any(np.hypot(x, y) > max(3, 5 * z) for x, y, z in wood)


def test_the_same_seed_gives_the_same_scan_and_another_does_not():
    first, again, other = (simulate_trees(seed, 0, SAPLING).cloud for seed in (0, 0, 1))
    assert len(first) == 4000 and np.array_equal(first.xyz, again.xyz)
    assert not np.array_equal(first.xyz, other.xyz)


def test_a_leaf_off_tree_is_all_wood_and_a_leafy_one_mostly_leaf():
    bare, leafy = (simulate_trees(0, 0, replace(SAPLING, foliage=foliage)) for foliage in ("off", "on"))
    assert set(bare.cloud.fields["true_class"]) == {TreeClass.WOOD} and bare.truth.trees[0].leaf_area == 0
    assert 0.5 < np.mean(leafy.cloud.fields["true_class"] == TreeClass.LEAF) < 0.97


@pytest.mark.parametrize("spacing", [0.02, 0.1])
def test_a_given_spacing_is_about_the_distance_between_points(spacing):
    xyz = simulate_trees(0, 0, replace(SAPLING, points=None, spacing=spacing)).cloud.xyz
    assert 0.5 * spacing < np.median(KDTree(xyz).query(xyz, 2)[0][:, 1]) < 1.2 * spacing


def test_a_plot_s_trees_stand_on_its_ground_where_the_table_says(tmp_path, capfd):
    options = ["--species", "sapling", "--plants", 3, "--surroundings", "terrain", "--points", 20000]
    assert run("simulate", "-o", tmp_path, "-n", 1, *options) == 0
    assert "Weber" not in capfd.readouterr().out
    cloud, trees = read(tmp_path / "sapling_00000.laz"), pl.read_csv(tmp_path / "truth/trees.csv")
    assert [item.path.name for item in find_inputs([tmp_path])] == ["sapling_00000.laz"]
    classes, plants = cloud.fields["true_class"], cloud.fields["true_plant"]
    assert trees["plant_id"].to_list() == [1, 2, 3] and set(plants[classes == TreeClass.GROUND]) == {0}
    feet = trees.select("foot_x", "foot_y", "foot_z").to_numpy()
    assert KDTree(cloud.xyz[classes == TreeClass.GROUND]).query(feet)[0].max() < 0.3
    for tree in trees.iter_rows(named=True):
        assert 0.6 < (cloud.xyz[plants == tree["plant_id"], 2].max() - tree["foot_z"]) / tree["height"] < 1.05

    assert run("simulate", "-o", tmp_path, "-n", 1, *options) == 0
    assert "0 new, 1 already there" in capfd.readouterr().out
    assert run("simulate", "-o", tmp_path, "-n", 1) == 2
    assert "other options" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--trees --species maize", "unknown tree species 'maize'"),
        ("--species oak,maize", "cannot mix"),
        ("--trees --sensor phone", "choose from drone, mobile, tripod"),
        ("--trees --surroundings pot", "choose from none, terrain"),
        ("--trees --spacing 5", "from 0.005 to 0.1"),
        ("--trees --spacing 0.02 --points 5000", "not both"),
        ("--species oak --plants 9 --spacing 0.005 --foliage on --positions 2", "raise it"),
        ("--foliage off", "add --trees"),
        ("--trees --photos", "--photos"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_written(tmp_path, capsys, options, message):
    assert run("simulate", "-o", tmp_path / "out", *options.split()) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
