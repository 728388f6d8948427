"""True leaf sizes, against shapes whose sizes are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from petiole.simulation import blades
from petiole.simulation.parts import Organ, Part, Surface
from petiole.simulation.shapes import Pose, arc

ELLIPSE = 0.5 - np.hypot(blades.ALONG - 0.5, blades.ACROSS)
WHOLE = np.ones_like(ELLIPSE)


def sheet(length, width, elevation=0.0, droop=0.0, cup=0.0, azimuth=0.0):
    midrib = arc(Pose(np.zeros(3), azimuth, elevation), length, droop, steps=blades.ROWS)
    return blades.sweep(midrib, blades.ACROSS * width, 2 * cup / width, 0.0)


@given(st.floats(0.01, 1), st.floats(0.1, 1), st.floats(-1.5, 1.5), st.floats(0, 6))
def test_a_flat_ellipse_has_its_textbook_size(length, aspect, elevation, azimuth):
    size = blades.blade(sheet(length, length * aspect, elevation, azimuth=azimuth), ELLIPSE).size
    assert size.area == pytest.approx(np.pi / 4 * length**2 * aspect, rel=0.01)
    assert (size.length, size.width) == pytest.approx((length, length * aspect), rel=0.01)
    assert size.inclination == pytest.approx(abs(np.degrees(elevation)), abs=0.01)


@pytest.mark.parametrize("bend", [{"droop": 2.0}, {"cup": 1.2}])
def test_sizes_follow_the_surface_of_a_bent_blade(bend):
    size = blades.blade(sheet(0.2, 0.05, **bend), WHOLE).size
    assert (size.area, size.length, size.width) == pytest.approx((0.01, 0.2, 0.05), rel=0.005)


def test_scaling_a_part_scales_its_size():
    small, large = (blades.blade(sheet(k, 0.4 * k, 0.5, 1.0), ELLIPSE) for k in (1, 3))
    assert vars(small.scaled(3).size) == pytest.approx(vars(large.size))


def test_points_fall_on_parts_in_proportion_to_area():
    triangle = np.array([[[0, 0, 0], [1, 0, 0], [0, 1, 0.0]]])
    surface = Surface([Part(triangle, Organ.LEAF), Part(2 * triangle, Organ.STEM)])
    points, faces = surface.sample(np.random.default_rng(0), 5000)
    assert np.bincount(faces) == pytest.approx([1000, 4000], abs=1)
    assert points[faces == 1].mean(axis=0) == pytest.approx([2 / 3, 2 / 3, 0], abs=0.03)
