import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from traits.shoots import FRUIT, ball, labelled, shoot, together, tube

from petiole.traits import measure
from petiole.traits.organ import measure_organ


def sizes(organ):
    return [organ[name] for name in ("length", "width", "volume")]


def test_each_fruit_has_a_row_and_a_speck_has_none():
    cloud = shoot(fruits=2)
    ids = np.where(cloud.fields["plant_organ"] == FRUIT, 1 + (cloud.xyz[:, 2] > 62), 0)
    speck = labelled([(ball(np.random.default_rng(0), (0, 6, 120), 1, 12), FRUIT, 0)])
    tables = measure(
        together([cloud, speck], [0, 0]).with_fields({"fruit_id": np.append(ids, [3] * 12)}), up="z"
    )
    assert tables.plants["fruit_count"][0] == 2
    assert tables.organs["class", "organ_id"].rows() == [("fruit", 1), ("fruit", 2)]
    assert tables.organs["centroid_x", "height"].to_numpy() == pytest.approx(
        np.array([[-17, 40], [-17, 85]]), abs=0.5
    )
    assert sizes(tables.organs.row(0, named=True)) == pytest.approx([24, 24, 4 / 3 * np.pi * 12**3], 0.01)


@pytest.mark.parametrize("hidden", [False, True])
def test_an_oval_fruit_has_its_size_even_if_half_is_hidden(hidden):
    rng = np.random.default_rng(0)
    xyz = ball(rng, 0, 1, 2000) * (30, 20, 20) + rng.normal(0, 0.2, (2000, 3))
    organ = measure_organ(Rotation.random(rng=rng).apply(xyz[xyz[:, 1] > 0] if hidden else xyz))
    assert sizes(organ) == pytest.approx([60, 40, 4 / 3 * np.pi * 30 * 20 * 20], 0.06)
    assert organ["flags"] == ({"partly_hidden"} if hidden else set())


def test_a_pod_is_measured_by_its_points():
    organ = measure_organ(tube(np.random.default_rng(0), (0, 0, 0), (60, 0, 80), 6))
    assert sizes(organ) == pytest.approx([100, 12, np.pi * 36 * 100], 0.06)
