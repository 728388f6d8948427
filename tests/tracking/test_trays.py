import numpy as np
import pytest
from tracking.seedlings import keeps_ids, labelled, seedling, tracks_by_leaf
from tracking.trays import tray

import petiole
from petiole.core.errors import CloudError
from petiole.tracking.grid import Grid
from petiole.tracking.places import find_stand, with_plant_ids
from petiole.tracking.trays import lasting_plant_ids


def ids_by_position(clouds, grid=None):
    """For each true position, the plant ids that it gets anywhere in the series."""
    results = [grid.number(labelled(cloud)) if grid else labelled(cloud) for cloud in clouds]
    numberings = lasting_plant_ids(list(map(find_stand, results)), grid)
    found = {}
    for cloud, result in zip(clouds, map(with_plant_ids, results, numberings), strict=True):
        for position, plant in set(
            zip(cloud.fields["true_plant"].tolist(), result.plant_ids.tolist(), strict=True)
        ):
            found.setdefault(position, set()).add(plant)
    return found


@pytest.fixture(scope="module")
def days():
    """Pots are shifted, come and go, and the whole tray is set down elsewhere and askew."""
    empty = [(2, 7), (7,), (1, 5, 9), (), (9, 10, 11, 12)]
    moves = [(0, 0), (4, 30), (-6, 0), (15, 5000), (0, -70)]
    return [
        tray(day, 3, 4, empty=empty[day], jitter=0.12, turn=turn, shift=shift, every=20)
        for day, (turn, shift) in enumerate(moves)
    ]


def test_plants_keep_their_ids_without_a_grid(days):
    assert keeps_ids(ids_by_position(days[:4]))


def test_with_a_grid_other_days_show_which_outer_line_is_empty(days):
    clouds = [*days[:3], days[4]]
    assert ids_by_position(clouds, Grid(3, 4, provisional=True)) == {n: {n} for n in range(1, 13)}


def test_opposite_columns_that_are_empty_in_turn_are_not_taken_for_a_shift():
    clouds = [tray(0, empty=(1, 4), jitter=0.05, every=20), tray(1, empty=(3, 6), jitter=0.05, every=20)]
    assert keeps_ids(ids_by_position(clouds))
    assert ids_by_position(clouds, Grid(2, 3, provisional=True)) == {n: {n} for n in range(1, 7)}


def test_a_column_that_no_day_shows_is_not_guessed():
    with pytest.raises(CloudError, match="on which side"):
        ids_by_position([tray(day, empty=(1, 4), every=20) for day in (0, 1)], Grid(2, 3, provisional=True))


def test_a_lone_plant_that_one_scan_parts_stays_one_plant():
    clouds = [seedling(day, shift=1000 * day) for day in (0, 1, 2)]
    clouds[1].fields["plant_id"][clouds[1].fields["true_instance"] == 3] = 2
    growth = petiole.track(clouds, up="z")
    assert growth.plants.select("plant_id", "blade_count").rows() == [(1, 4), (1, 4), (1, 5)]


def test_leaves_are_tracked_within_each_plant_and_no_two_share_an_id():
    growth = petiole.track(
        [tray(0, empty=[2]), tray(2), tray(4, empty=[5])], days=[0, 2, 4], up="z", grid="2x3"
    )
    assert keeps_ids(tracks_by_leaf(growth.clouds))
    for cloud in growth.clouds:
        np.testing.assert_array_equal(cloud.fields["plant_id"], cloud.fields["true_plant"])
    assert growth.summary.filter(trait="blade_count").select("n", "mean").rows() == [(5, 4), (6, 5), (5, 6)]
