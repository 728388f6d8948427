import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from traits.analytic import SAMPLINGS, SHAPES, Leaf, random_leaf

from petiole.traits.blade import measure_blade

BASE = np.zeros(3)
ARCHED = Leaf(bend=80, curl=60)


def sizes(blade):
    return np.array([blade.area, blade.length, blade.width])


def true_sizes(leaf):
    return np.array([leaf.truth()[name] for name in ("area", "length", "width")])


@pytest.mark.parametrize("shape", SHAPES)
def test_curved_leaves_are_measured_along_their_surface(shape):
    errors = []
    for seed in range(7):
        leaf = random_leaf(shape, seed)
        blade = measure_blade(leaf.sample(2000, noise=0.05, seed=seed), BASE)
        errors.append(
            [*100 * (sizes(blade) / true_sizes(leaf) - 1), blade.inclination - leaf.truth()["inclination"]]
        )
    assert (np.median(np.abs(errors), axis=0) < [6 if shape == "lobed" else 3, 3, 5, 3]).all()


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("points", [400, 1500])
def test_density_and_sampling_do_not_change_the_area(sampling, points):
    assert measure_blade(ARCHED.sample(points, sampling), BASE).area == pytest.approx(
        ARCHED.truth()["area"], 0.07
    )


@pytest.mark.parametrize("thickness", [0.5, 2.0, 4.0])
def test_both_faces_of_a_thick_blade_count_once(thickness):
    blade = measure_blade(ARCHED.sample(4000, thickness=thickness, noise=0.1), BASE)
    assert sizes(blade) == pytest.approx(true_sizes(ARCHED), 0.04)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(-4, 4))
def test_pose_and_units_do_not_change_a_size(seed, exponent):
    xyz, scale, turn = ARCHED.sample(600), 10**exponent, Rotation.random(random_state=seed)
    moved = measure_blade((turn.apply(xyz) + 1e4) * scale, (BASE + 1e4) * scale)
    assert sizes(moved) / [scale**2, scale, scale] == pytest.approx(sizes(measure_blade(xyz, BASE)), 0.02)


def test_the_stalk_tells_length_from_width_in_a_broad_blade():
    leaf = Leaf(length=60, width=70, bend=20)
    assert sizes(measure_blade(leaf.sample(1200), BASE)) == pytest.approx(true_sizes(leaf), 0.05)


def test_repeated_points_and_far_specks_change_nothing():
    xyz = ARCHED.sample(500)
    specks = np.random.default_rng(0).normal(150, 1, (6, 3))
    messy = measure_blade(np.vstack([xyz, xyz, specks]), BASE)
    assert sizes(messy) == pytest.approx(sizes(measure_blade(xyz, BASE)), 0.01)


def test_a_hole_is_filled_and_reported():
    xyz = ARCHED.sample(1500)
    holed = measure_blade(
        xyz[np.linalg.norm(xyz - ARCHED.at(np.array([45.0]), np.zeros(1)), axis=1) > 14], BASE
    )
    assert holed.area == pytest.approx(ARCHED.truth()["area"], 0.06)  # The hole is a fifth of it.
    assert holed.completeness < 0.85 < 0.97 < measure_blade(xyz, BASE).completeness


@pytest.mark.parametrize("xyz", [np.eye(3), np.ones((50, 3)), np.outer(np.arange(50.0), [1, 2, 3])])
def test_points_that_show_no_surface_are_not_measured(xyz):
    assert measure_blade(xyz) is None


@pytest.mark.parametrize("sampling", ["random", "grid"])
@pytest.mark.parametrize("points", [2000, 10_000])
def test_a_narrow_blade_bent_through_140_degrees(sampling, points):
    leaf = Leaf(length=400, width=40, pitch=70, bend=140)
    blade = measure_blade(leaf.sample(points, sampling, noise=0.3), BASE)
    assert blade.area == pytest.approx(leaf.truth()["area"], 0.04)
    assert blade.curvature == pytest.approx(140, abs=6)


class Wavy(Leaf):
    def at(self, s, v):
        return super().at(s, v) + np.outer(12 * (2 * v / self.width) ** 2 * np.sin(s / 12), [0, 0, 1])


def test_a_wavy_margin_is_not_ironed_out():
    shape = {"length": 500, "width": 70, "pitch": 0}
    leaf = Wavy(**shape)
    assert leaf.truth()["area"] > 1.03 * Leaf(**shape).truth()["area"]
    blade = measure_blade(leaf.sample(4000), BASE)
    assert blade.area == pytest.approx(leaf.truth()["area"], 0.025)
    assert blade.curvature < 10


def test_the_tilt_of_an_arched_blade_is_spread_over_its_classes():
    blade = measure_blade(Leaf(pitch=60, bend=40, taper=0.01).sample(2000), BASE)
    assert blade.tilt_shares == pytest.approx([0, 0, 0.25, 0.25, 0.25, 0.25, 0, 0, 0], abs=0.04)


def test_a_blade_whose_margin_was_smoothed_inwards_gets_much_of_its_area_back():
    areas, strips = [], []
    for seed in range(7):
        xyz = ARCHED.sample(400, noise=0.1, seed=seed)
        smoothed = xyz + 0.7 * (xyz[KDTree(xyz).query(xyz, 10)[1]].mean(axis=1) - xyz)
        areas.append(measure_blade(smoothed, BASE).area)
        strips.append(measure_blade(xyz, BASE).margin_areas[-1])
    assert np.median(areas) == pytest.approx(ARCHED.truth()["area"], 0.12)
    assert np.median(strips) == 0
