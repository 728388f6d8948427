import numpy as np
import pytest

from petiole.core.classes import LEAF_ID, PLANT_ID
from petiole.geometry.cleaning import Frame
from petiole.geometry.points import Points
from petiole.models.registry import find_model
from petiole.segmentation.shreds import find_shreds, without_shreds
from petiole.segmentation.sites import LabelledPart

SOIL, STEM, LEAF = 1, 2, 3
FLOOR, PLANT = (SOIL, 0, 0.99), (LEAF, 1, 0.01)


def part(*groups, leaves=2, each=100, places=0):
    """So many sites for each (class, plant, probability of soil), at its place in a line; and leaves."""
    labels, plants, soil = (np.repeat(column, each) for column in zip(*groups, strict=True))
    xyz = np.random.default_rng(0).random((len(labels), 3))
    xyz[:, 0] += np.resize(places, len(groups)).repeat(each)
    sites = Frame.of(xyz), Points(xyz), find_model("organs").spec.classes, labels.astype(np.uint8)
    blades = (plants + 10 * (np.arange(len(xyz)) % leaves)) * (labels == LEAF) * (plants > 0)
    ids, confidence = {PLANT_ID: plants, LEAF_ID: blades}, np.ones(len(xyz), np.float32)
    rows = slice(None), np.arange(len(xyz))
    return LabelledPart(*sites, ids, *rows, confidence, 1.0, soil, unsure_plants=frozenset({1, 2}))


def test_doubtful_foliage_beside_a_sure_plant_is_soil():
    found = without_shreds(part(FLOOR, PLANT, (LEAF, 2, 0.3), (LEAF, 0, 0.3)))
    assert found.labels[::100].tolist() == [SOIL, LEAF, SOIL, SOIL]
    assert found.ids[PLANT_ID][::100].tolist() == found.ids[LEAF_ID][::100].tolist() == [0, 1, 0, 0]
    assert found.unsure_plants == {1}


def test_a_stem_does_not_save_what_is_nowhere_plain():
    assert 2 not in without_shreds(part(FLOOR, PLANT, (LEAF, 2, 0.2), (STEM, 2, 0.2))).ids[PLANT_ID]


@pytest.mark.parametrize(("gap", "label"), [(20, LEAF), (80, SOIL)])
def test_doubtful_foliage_is_judged_by_itself_if_it_lies_far_from_the_rest_of_its_plant(gap, label):
    found = without_shreds(part(FLOOR, PLANT, (LEAF, 1, 0.2), places=[0, 0, gap]))
    assert found.labels[::100].tolist() == [SOIL, LEAF, label]


def test_a_shred_leaves_no_sure_speck_behind_as_a_plant():
    sites = part(
        FLOOR, *4 * [PLANT], (LEAF, 2, 0.3), (LEAF, 2, 0.01), each=50, places=[0, 0, 0, 0, 0, 100, 200]
    )
    assert np.unique(without_shreds(sites).ids[PLANT_ID]).tolist() == [0, 1]


@pytest.mark.parametrize(("place", "stays"), [(300, True), (500, False)])
def test_a_doubtful_seedling_stays_if_it_has_a_place_in_a_tray(place, stays):
    tray = [(LEAF, plant, 0.01) for plant in (1, 2, 3)]
    found = without_shreds(part(FLOOR, *tray, (LEAF, 4, 0.2), places=[0, 0, 100, 200, place]))
    assert (4 in found.ids[PLANT_ID]) == stays


def test_a_plant_that_is_nearly_as_likely_soil_is_soil_even_if_alone():
    found = without_shreds(part(FLOOR, (STEM, 1, 0.4), (LEAF, 1, 0.4)))
    assert (found.labels == SOIL).all() and not found.ids[PLANT_ID].any()


@pytest.mark.parametrize("beside", [[], [PLANT]], ids=["in a room", "beside a plant"])
def test_a_doubtful_rod_is_soil_but_a_sure_leafless_plant_is_not(beside):
    assert 2 not in without_shreds(part(FLOOR, *beside, (STEM, 2, 0.2))).ids[PLANT_ID]
    assert 2 in without_shreds(part(FLOOR, *beside, (STEM, 2, 0.05))).ids[PLANT_ID]


def test_a_doubtful_speck_is_soil_but_a_sure_one_or_a_whole_plant_is_not():
    speck = (LEAF, 1, 0.2)
    assert not without_shreds(part(FLOOR, speck, each=10)).ids[PLANT_ID].any()
    assert without_shreds(part(FLOOR, PLANT, each=10)).ids[PLANT_ID].any()
    assert without_shreds(part(FLOOR, speck)).ids[PLANT_ID].any()


def test_thinned_sites_count_for_all_that_they_stand_for():
    sites = part(FLOOR, PLANT, (LEAF, 1, 0.45), each=10)
    dense = np.repeat([16, 16, 1], 10)
    assert find_shreds(sites, sites.ids[PLANT_ID], sites.soil, np.ones(30)).any()
    assert not find_shreds(sites, sites.ids[PLANT_ID], sites.soil, dense).any()


def test_a_lone_leaf_is_soil_only_if_it_is_doubtful():
    assert not without_shreds(part(FLOOR, (LEAF, 1, 0.2), leaves=1)).ids[PLANT_ID].any()
    assert without_shreds(part(FLOOR, PLANT, leaves=1)).ids[PLANT_ID].any()


@pytest.mark.parametrize(
    "groups",
    [
        [FLOOR, (LEAF, 1, 0.2), (LEAF, 2, 0.3)],
        [FLOOR, PLANT, (LEAF, 2, 0.4), *2 * [(LEAF, 2, 0.04)]],
        [PLANT, (LEAF, 2, 0.3)],
        [FLOOR, (LEAF, 0, 0.3)],
        [FLOOR, PLANT, *10 * [(LEAF, 2, 0.3)]],
    ],
    ids=["all are doubtful", "most is plain", "no soil", "no plant to compare with", "only a scrap is sure"],
)
def test_doubtful_foliage_stays_when(groups):
    assert np.array_equal(without_shreds(part(*groups)).labels, part(*groups).labels)
