import numpy as np
import pytest
from traits.analytic import Leaf
from traits.shoots import BLADE, LEAF, STEM, heading, labelled, taken, tube

from petiole.traits import measure


def listed(text):
    return [float(value) for value in text.split(";")]


def leafy(rng, start, way, places, first_id, azimuth):
    """Stalked leaves at these distances along an axis, to alternate sides."""
    parts = []
    for index, place in enumerate(places):
        node, side = start + place * way, azimuth + 180 * index
        end = node + 35 * heading(side, 20)
        blade = Leaf(**BLADE, azimuth=side).sample(300, seed=index)
        parts += [(tube(rng, node, end, 1.5), STEM, 0), (end + blade, LEAF, first_id + index)]
    return parts


@pytest.fixture(scope="module")
def branched():
    rng, up = np.random.default_rng(0), np.array([0, 0, 1.0])
    parts = [(tube(rng, 0 * up, 600 * up, 4), STEM, 0), *leafy(rng, 0 * up, up, range(300, 601, 60), 1, 90)]
    for first_id, height, azimuth, angle in ((10, 80, 0, 60), (20, 180, 180, 40)):
        way = heading(azimuth, 90 - angle)
        parts.append((tube(rng, height * up, height * up + 260 * way, 3), STEM, 0))
        parts += leafy(rng, height * up, way, (120, 190, 260), first_id, 90)
    return labelled(parts).with_fields({"plant_id": np.ones(sum(len(part[0]) for part in parts))})


@pytest.mark.parametrize("with_leaves", [True, False])
def test_branches_are_counted_with_their_angles_and_petioles_are_not(branched, with_leaves):
    cloud = taken(branched, with_leaves | (branched.fields["plant_organ"] == STEM))
    plant = measure(cloud, up="z").plants.row(0, named=True)
    assert plant["branch_count"] == 2
    assert listed(plant["branch_angles"]) == pytest.approx([60, 40], abs=4)
    assert plant["branch_angle_mean"] == pytest.approx(50, abs=3)


def test_internodes_follow_changes_far_smaller_than_a_hundredth_of_the_stem():
    def internode(length):
        parts = [(tube(np.random.default_rng(0), np.zeros(3), (0, 0, 1000), 4), STEM, 0)]
        for index, height in enumerate((400, 400 + length)):
            blade = Leaf(length=200, width=30, azimuth=180 * index).sample(600)
            parts.append((blade + 4 * heading(180 * index, 0) + (0, 0, height), LEAF, index + 1))
        return measure(labelled(parts), up="z").plants["internode_mean"][0]

    assert np.diff([internode(length) for length in (100, 101, 102, 103)]) == pytest.approx([1] * 3, abs=0.4)


def test_the_leaf_angle_distribution_is_by_area():
    small, large = Leaf(length=50, width=22.5, pitch=15), Leaf(pitch=65, azimuth=180)
    cloud = labelled([(small.sample(900), LEAF, 1), (large.sample(400), LEAF, 2)])
    plant = measure(cloud, up="z").plants.row(0, named=True)
    assert listed(plant["leaf_angle_shares"]) == pytest.approx([0, 0.2, 0, 0, 0, 0, 0.8, 0, 0], abs=0.02)
    assert plant["leaf_angle_mean"] == pytest.approx(0.2 * 15 + 0.8 * 65, abs=1)


def skinned(leaves, faces):
    """A stem and thick, narrow blades, all sampled equally densely. A tube has 0.4 points to the mm²."""
    parts = [(tube(np.random.default_rng(0), np.zeros(3), (0, 0, 150), 8), STEM, 0)]
    for number, leaf in enumerate(leaves, 1):
        count = round(faces * leaf.truth()["area"] * 2.5 / (2 * np.pi))
        parts.append(
            (leaf.sample(count, thickness=5, seed=number) + np.array([0, 0, 50 * number]), LEAF, number)
        )
    return measure(labelled(parts), up="z").leaves["area"].to_list()


def test_in_a_thick_skin_a_tightly_folded_blade_has_its_area():
    leaves = [Leaf(length=200, width=30, fold=fold, azimuth=120 * n) for n, fold in enumerate((0, 20, 75))]
    assert skinned(leaves, faces=2) == pytest.approx([leaf.truth()["area"] for leaf in leaves], 0.06)


def test_a_thick_scan_of_one_face_is_not_halved():
    leaves = [Leaf(length=200, width=30, azimuth=120 * n) for n in range(3)]
    assert skinned(leaves, faces=1) == pytest.approx([leaf.truth()["area"] for leaf in leaves], 0.06)
