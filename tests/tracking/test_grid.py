from dataclasses import replace

import numpy as np
import pytest
from tracking.seedlings import labelled
from tracking.trays import tray

from petiole import measure
from petiole.core.errors import CloudError, UsageError
from petiole.tracking.grid import Grid
from petiole.tracking.places import Stand


def assert_numbered(cloud, grid, up="z"):
    numbered = Grid.parse(grid).number(labelled(cloud, up))
    np.testing.assert_array_equal(numbered.plant_ids, cloud.fields["true_plant"])


@pytest.mark.parametrize("empty", [(), (2,), (1, 6), (2, 5)])
@pytest.mark.parametrize("turn", [0, 20])
def test_ids_are_positions_counted_along_x(empty, turn):
    assert_numbered(tray(0, empty=empty, jitter=0.1, turn=turn, shift=5e5), "2x3")


def test_with_y_up_rows_are_counted_along_z():
    cloud = tray(0, empty=[2])
    assert_numbered(replace(cloud, xyz=cloud.xyz[:, [0, 2, 1]]), "2x3", up="y")


@pytest.mark.parametrize(("rows", "columns"), [(1, 4), (4, 1), (1, 1)])
def test_a_single_row_is_a_grid(rows, columns):
    assert_numbered(tray(0, rows, columns, jitter=0.1), f"{rows}x{columns}")


@pytest.mark.parametrize("empty", [(1, 4), (3, 6), (1, 2, 3), (1, 2, 3, 4, 6)])
def test_pots_show_which_outer_line_is_empty_and_without_them_it_is_not_guessed(empty):
    assert_numbered(tray(0, empty=empty, pots=True, jitter=0.05), "2x3")
    with pytest.raises(CloudError, match="on which side"):
        Grid(2, 3).number(labelled(tray(0, empty=empty, jitter=0.05)))


def test_two_parts_of_one_plant_become_one():
    cloud = tray(0)
    cloud.fields["plant_id"][cloud.fields["true_instance"] == 21] = 99
    assert_numbered(cloud, "2x3")


@pytest.mark.parametrize(
    ("grid", "message"), [("4x3", "like 3x4"), ("3x3", "like 3x4"), ("2x2", "--grid 2x2")]
)
def test_a_grid_that_does_not_fit_is_refused(grid, message):
    with pytest.raises(CloudError, match=message):
        Grid.parse(grid).number(labelled(tray(0, 3, 4)))


@pytest.mark.parametrize(("rows", "columns", "aspect"), [(4, 6, 1), (3, 8, 4), (8, 25, 1)])
def test_shifted_pots_gaps_and_a_weed_leave_the_positions_right(rows, columns, aspect):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        kept = np.flatnonzero(rng.random(rows * columns) > 0.15)
        feet = np.stack([kept % columns, aspect * (kept // columns)], axis=1) + rng.normal(
            0, 0.07, (len(kept), 2)
        )
        feet = np.vstack([feet, [-2.4, 1.3]])
        angle = rng.uniform(-0.2, 0.2)
        feet = feet @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        stand = Stand(np.arange(len(feet)), feet, np.ones(len(feet)), np.zeros((0, 2)))
        assert Grid(rows, columns).fit(stand).positions(feet).tolist() == [*(kept + 1), 0]


def test_an_empty_position_has_a_row():
    grid = Grid(2, 3)
    plants = grid.with_empty_positions(measure(grid.number(labelled(tray(0, empty=[2]))), "mm").plants)
    assert plants["plant_id"].to_list() == [1, 2, 3, 4, 5, 6]
    assert plants["blade_count"].to_list() == [4, 0, 4, 4, 4, 4]
    assert plants.select("flags", "unit", "height").row(1) == ("no_plant", "m", None)


@pytest.mark.parametrize("text", ["6", "0x3", "2x3x4", "200x200", "-2x3"])
def test_a_malformed_grid_is_refused(text):
    with pytest.raises(UsageError, match="ROWSxCOLUMNS"):
        Grid.parse(text)
