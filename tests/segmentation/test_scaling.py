import numpy as np
import pytest

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io import Reading
from petiole.segmentation.scaling import scaled_by_circle

RNG = np.random.default_rng(0)


def lathed(radii, heights, count, square=False):
    """Points on the surface that a line sweeps around the z axis."""
    along, angle = RNG.random(count), RNG.uniform(0, 2 * np.pi, count)
    radius = np.sqrt(np.interp(along, [0, 1], np.square(radii)))
    if square:
        radius /= np.maximum(np.abs(np.cos(angle)), np.abs(np.sin(angle)))
    return np.column_stack(
        [radius * np.cos(angle), radius * np.sin(angle), np.interp(along, [0, 1], heights)]
    )


def pot(square=False):
    """110 mm across its rim."""
    return [lathed([40, 55], [-80, 8], 8000, square), lathed([0, 52], [0, 0], 3000, square)]


TURNTABLE = [lathed([40, 125], [-80, -80], 12_000), lathed([125, 125], [-100, -80], 2000)]
ROOM = [
    lathed([125, 400], [-100, -100], 20_000, square=True),
    lathed([400, 400], [-100, 300], 9000, square=True),
]
STAKE = [lathed([2, 2], [0, 300], 300) + np.array([30, 0, 0])]


def scale(ground, circle, diameter):
    """The scale that is found for a scene with y up, whose coordinates are 7 times its millimetres."""
    ground, stem = np.vstack(ground), lathed([2, 2], [0, 150], 500) + np.array([-12, 5, 0])
    xyz = np.vstack([ground, stem]) + RNG.normal(0, 0.2, (len(ground) + 500, 3))
    labels = np.repeat([1, 2], [len(ground), 500])
    cloud = Cloud(7 * xyz[:, [1, 2, 0]] + 900)
    result = Segmentation(cloud, labels, np.ones(len(cloud)), {"plant_id": labels - 1}, Up.given("y"))
    return scaled_by_circle(result, Reading(circle=circle, circle_diameter=diameter)).cloud.stretch


@pytest.mark.parametrize(
    ("ground", "circle", "diameter"),
    [
        (pot(), "rim", 110),
        (pot() + TURNTABLE + ROOM + STAKE, "rim", 110),
        ([part[part[:, 1] < 30] for part in pot()], "rim", 110),
        (pot() + TURNTABLE, "turntable", 250),
        (pot(square=True) + TURNTABLE + ROOM, "turntable", 250),
    ],
)
def test_the_circle_that_was_measured_gives_the_scale(ground, circle, diameter):
    assert scale(ground, circle, diameter) == pytest.approx([1 / 7] * 3, rel=0.015)


@pytest.mark.parametrize(("ground", "circle"), [(pot(), "turntable"), (pot(square=True) + TURNTABLE, "rim")])
def test_nothing_else_is_used_in_its_place(ground, circle):
    with pytest.raises(CloudError, match="was found around the plant"):
        scale(ground, circle, 100)
