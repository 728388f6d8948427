from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from traits.shoots import LEAF, SOIL, STEM, ball, shoot, taken, together

import petiole
from petiole.core.up import Up
from petiole.geometry.graphs import bridges
from petiole.segmentation.plants import split_plants
from petiole.traits.fruits import split_fruits

PLANT = shoot(soil=False, trifoliate=True)


def split(cloud, up="z", labels="plant_organ", ids="leaflet_id"):
    classes = cloud.fields[labels]
    plants, on_plant = np.zeros(len(cloud), int), classes != SOIL
    plants[on_plant] = split_plants(
        cloud.xyz[on_plant], classes[on_plant] == STEM, cloud.fields[ids][on_plant], Up.given(up)
    )
    return plants


@pytest.mark.parametrize("soil", [True, False])
@pytest.mark.parametrize("gap", [170, 600])
def test_a_row_is_numbered_in_order_even_where_leaves_overlap(soil, gap):
    row = together([shoot(seed, soil=soil) for seed in range(3)], [(0, gap * i, 0) for i in range(3)])
    assert np.array_equal(split(row), row.fields["true_plant"])


def test_a_tray_of_two_dozen():
    places = [(300 * i, 300 * j, 0) for i in range(6) for j in range(4)]
    tray = together([taken(shoot(), slice(None, None, 3))] * len(places), places)
    found = split(tray)
    assert found.max() == len(places) == np.unique([found, tray.fields["true_plant"]], axis=1).shape[1] - 1


def test_a_seedling_beside_a_large_plant_and_one_on_a_shelf():
    row = together([PLANT, replace(PLANT, xyz=PLANT.xyz / 7), PLANT], [(0, 0, 0), (400, 0, 0), (900, 0, 300)])
    assert np.array_equal(split(row), row.fields["true_plant"])


def test_leaf_ids_may_start_again_in_each_plant():
    row = together([PLANT, PLANT], [(0, 0, 0), (500, 0, 0)], renumber=False)
    assert np.array_equal(split(row), row.fields["true_plant"])


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_gaps_in_a_scan_never_make_a_second_plant(seed):
    holes = np.random.default_rng(seed).choice(PLANT.xyz, 6)
    assert (split(taken(PLANT, cdist(PLANT.xyz, holes).min(axis=1) > 25)) == 1).all()


def test_a_plant_whose_stalks_were_not_seen_stays_one():
    assert (split(taken(PLANT, PLANT.fields["plant_organ"] == LEAF)) == 1).all()


def test_real_plants_stay_whole(shared):
    paths = sorted((shared / "data/plants/val").glob("*.laz"))
    paths = [path for path in paths if path.name.startswith(("plantnet", "soybean"))]
    paths.append(
        shared / "data/plants/train/plantnet_tomato_highlight_C_d30.laz"
    )  # A leaf droops to the ground.
    assert {split(petiole.read(path), "y", "true_class", "true_instance").max() for path in paths} == {1}


@pytest.mark.parametrize("distance", [20, 50])
def test_fruits_are_parted_whether_or_not_they_touch(distance):
    rng = np.random.default_rng(0)
    fruits = split_fruits(np.vstack([ball(rng, (distance * i, 0, 0), 10) for i in range(4)])).reshape(4, -1)
    own = np.median(fruits, axis=1, keepdims=True)
    assert (fruits.max(), len(np.unique(own))) == (4, 4)
    assert (fruits == own).mean() > 0.97


def test_a_fruit_that_a_stalk_hides_in_part_is_one_and_specks_are_none():
    rng = np.random.default_rng(0)
    xyz = ball(rng, 0, 10, 2000)
    fruits = split_fruits(np.vstack([xyz[np.abs(xyz[:, 0]) > 1.5], rng.normal(60, 1, (3, 3))]))
    assert (set(fruits[:-3]), set(fruits[-3:])) == ({1}, {0})


@given(st.integers(0, 1000), st.integers(1, 40))
def test_bridges_between_single_points_are_the_minimum_spanning_tree(seed, count):
    nodes = np.random.default_rng(seed).random((count, 3))
    assert bridges(nodes, np.arange(count))[1].sum() == pytest.approx(
        minimum_spanning_tree(cdist(nodes, nodes)).sum()
    )
