"""Paths from the feet, on stick figures in voxels and with the bundled model."""

import numpy as np
import pytest

import petiole
from petiole.evaluation.metrics import leaf_scores
from petiole.geometry.rotations import turn_about_z
from petiole.segmentation.rows import parted_by_feet
from petiole.simulation import simple_plant

RNG = np.random.default_rng(0)


def rod(start, end):
    return np.linspace(start, end, 200) + RNG.normal(0, 0.2, (200, 3))


def crown(x, z=50, radius=16):
    angle, reach = RNG.uniform(0, 7, 3000), radius * np.sqrt(RNG.random(3000))
    return np.column_stack([x + reach * np.cos(angle), reach * np.sin(angle), np.full(3000, z)])


def parted(*parts, soil=()):
    """From (points, whether they are stem, plant by the votes) to the commonest plant of each part."""
    xyz = np.vstack([*(part[0] for part in parts), np.reshape(soil, (-1, 3))])
    sizes = [*(len(part[0]) for part in parts), len(soil)]
    stem, plants = (np.repeat([*(part[column] for part in parts), 0], sizes) for column in (1, 2))
    leaves = np.repeat(np.arange(1, len(sizes) + 1), sizes) * (stem == 0)
    found, again = parted_by_feet(xyz, plants, leaves, stem > 0, plants == 0)
    return [np.bincount(own).argmax() for own in np.split(found, np.cumsum(sizes))[: len(parts)]], again


def herb(x, plant, z=0):
    return (rod([x, 0, z], [x, 0, 50]), True, plant), (crown(x), False, plant)


def test_two_stems_under_one_crown_are_two_plants():
    (left, left_crown, right, right_crown), again = parted(*herb(0, 1), *herb(20, 1))
    assert left == left_crown != right == right_crown
    assert set(again) == {left, right}


@pytest.mark.parametrize("count", [3, 12, 60])
def test_a_row_that_the_votes_joined_has_a_plant_for_each_stem_however_long_it_is(count):
    found, _ = parted(*(part for place in range(count) for part in herb(20 * place, 1)))
    assert len(set(found)) == count and found[::2] == found[1::2]


def test_a_leaf_goes_with_its_petiole_though_it_lies_on_a_neighbour():
    stem, stalk = (rod([0, 0, 0], [0, 0, 40]), True, 1), (rod([0, 0, 40], [18, 0, 52]), True, 1)
    (left, _, leaf, right, _), _ = parted(stem, stalk, (crown(26, 52, 8), False, 1), *herb(34, 1))
    assert leaf == left != right


@pytest.mark.parametrize(
    "other",
    [
        [(rod([2, 2, 0], [4, 4, 50]), True, 1)],
        [(rod([9, 0, 0], [40, 0, 50]), True, 1), (crown(40), False, 1)],
        [(rod([0, 0, 30], [24, 0, 0]), True, 1), (crown(24, 0, 5), False, 1)],
        [(rod([20, 0, 20], [20, 0, 50]), True, 1), (crown(20), False, 1)],
    ],
    ids=["stake", "tiller", "drooping petiole", "branch beyond a gap"],
)
def test_another_stem_of_the_same_plant_is_no_foot(other):
    found, again = parted(*herb(0, 1), *other)
    assert (set(found), len(again)) == ({1}, 0)


def test_bits_of_petiole_under_a_dense_crown_are_no_feet():
    bits = [(rod([x, 0, 0], [x, 0, 8]), True, 1) for x in (0, 20)]
    found, _ = parted(*bits, *((crown(x, z), False, 1) for x in (0, 20) for z in (14, 30, 50)))
    assert set(found) == {1}


def test_plants_in_doubt_are_parted_again():
    xyz = np.vstack([part[0] for part in (*herb(0, 1), *herb(40, 2))])
    stem, truth = xyz[:, 2] != 50, 1 + (xyz[:, 0] > 20)
    votes = np.where(~stem & (xyz[:, 0] > 8), 2, truth)
    assert np.array_equal(parted_by_feet(xyz, votes, truth * ~stem, stem, votes == 0)[0], votes)
    found = parted_by_feet(xyz, votes, truth * ~stem, stem, votes == 0, unsure={1})[0]
    assert len(set(zip(truth, found, strict=True))) == 2 < len(set(zip(truth, votes, strict=True)))


def test_a_piece_of_a_crown_goes_to_the_foot_under_it():
    (first, _, second, _, piece), _ = parted(*herb(0, 1), *herb(30, 2), (crown(26, 53, 7), False, 3))
    assert first != second == piece


def test_a_plant_on_a_taller_pot_or_with_a_hidden_foot_is_kept():
    pair = *herb(0, 1), *herb(30, 2)
    assert parted(*pair, (crown(26, 53, 7), False, 3), soil=crown(26, 51, 7))[0][-1] == 3
    assert parted(*pair, (crown(55), False, 3))[0][-1] == 3


def test_plants_that_the_votes_parted_well_are_left_alone():
    found, again = parted(*herb(0, 2), *herb(20, 1))
    assert (found, len(again)) == ([2, 2, 1, 1], 0)


@pytest.mark.parametrize("seed", range(40))
def test_any_heap_of_rods_keeps_every_site_on_some_plant(seed):
    rng = np.random.default_rng(seed)
    ends = rng.uniform(0, 60, (rng.integers(1, 12), 2, 3))
    ends[rng.random(len(ends)) < 0.6, 0, 2] = 0
    sizes = rng.choice([1, 2, 200], len(ends))
    xyz = np.vstack([np.linspace(*pair, size) for pair, size in zip(ends, sizes, strict=True)])
    plants, stem = (np.repeat(rng.integers(top, size=len(ends)), sizes) for top in (4, 4))
    found, again = parted_by_feet(xyz, plants, plants * (stem == 0), stem > 0, plants == 0)
    assert np.array_equal(found > 0, plants > 0)
    assert set(found) <= set(plants) | set(again)


def test_a_drilled_row_has_a_plant_for_each_stem():
    plants = [simple_plant(seed, 3000, soil=False).xyz for seed in range(8)]
    pitch = 0.3 * np.median([np.ptp(xyz[:, :2], axis=0).max() for xyz in plants])
    row = [xyz @ turn_about_z(i) + [pitch * i, 0, 0] for i, xyz in enumerate(plants)]
    result = petiole.segment(np.vstack(row), up="z")
    assert result.plant_ids.max() == 8
    assert leaf_scores(np.repeat(np.arange(1, 9), list(map(len, row))), result.plant_ids).f1 > 0.85
