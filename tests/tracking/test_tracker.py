from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tracking.seedlings import bush, each_its_own, keeps_ids, labelled, seedling, tracks_by_leaf

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.geometry.numbering import renumbered
from petiole.io import read
from petiole.tracking.shoot import describe
from petiole.tracking.tracker import MAX_LEAVES, MEMORY, Tracker
from petiole.traits.labelled import from_labels

DAYS = (0, 2, 4, 6)
seeds = st.integers(0, 1000)


def link(scans):
    tracker = Tracker()
    return [tracker.add(describe(scan)) for scan in scans]


def follow(clouds, scans=None):
    scans = scans or [labelled(cloud) for cloud in clouds]
    tracks = [
        renumbered(scan.instances, links.by_leaflet) for links, scan in zip(link(scans), scans, strict=True)
    ]
    return tracks_by_leaf(clouds, tracks)


def test_leaves_keep_their_ids_and_new_ones_get_the_next():
    clouds = [seedling(day) for day in DAYS]
    assert follow(clouds) == each_its_own(7)
    assert [links.new.sum() for links in link(map(labelled, clouds))] == [4, 1, 1, 1]


@settings(max_examples=15)
@given(seeds, st.lists(st.floats(0, 360), min_size=4, max_size=4), st.floats(-1e6, 1e6))
def test_turned_and_moved_pots_change_nothing(seed, turns, far):
    poses = zip(DAYS, turns, strict=True)
    assert keeps_ids(follow([seedling(day, seed=seed, turn=turn, shift=far * day) for day, turn in poses]))


@settings(max_examples=15)
@given(seeds, st.sets(st.integers(1, 6), min_size=1, max_size=2), st.floats(0, 360))
def test_lost_leaves_upset_no_other_and_their_ids_are_not_used_again(seed, lost, turn):
    clouds = [seedling(4, seed=seed), *(seedling(day, seed=seed, turn=turn, without=lost) for day in (6, 8))]
    assert keeps_ids(follow(clouds))
    seen = [set(links.track_ids.tolist()) for links in link(map(labelled, clouds))]
    assert [len(seen[0] - seen[1]), len(seen[1] - seen[2])] == [len(lost), 0]


@pytest.mark.parametrize(("hidden", "ids"), [(1, 1), (MEMORY, 1), (MEMORY + 1, 2)])
def test_a_hidden_leaf_gets_its_id_back_while_it_is_remembered(hidden, ids):
    clouds = [seedling(6 + n, turn=70 * n, without=[2] * (0 < n <= hidden)) for n in range(hidden + 2)]
    found = follow(clouds)
    assert len(found.pop(2)) == ids
    assert keeps_ids(found)


def test_a_leaf_split_in_one_scan_keeps_its_id_on_the_larger_part_and_afterwards():
    clouds = [seedling(day) for day in (4, 5, 6)]
    rim = np.flatnonzero(clouds[1].fields["true_instance"] == 2)[-60:]
    clouds[1].fields["leaflet_id"][rim] = 99
    found = follow(clouds)
    assert found.pop(2) == {2, 7}
    assert keeps_ids(found)


def test_a_scan_without_leaves_does_not_break_the_series():
    assert follow([seedling(0), seedling(1, without=range(9)), seedling(2)]) == each_its_own(5)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_units_do_not_matter(scale):
    clouds = [seedling(day, turn=50 * day) for day in DAYS]
    assert follow([replace(cloud, xyz=cloud.xyz * scale) for cloud in clouds]) == each_its_own(7)


def test_scans_may_state_different_units_but_not_some_and_none():
    first, second = replace(seedling(2), unit="mm"), seedling(4)
    assert follow([first, replace(second, xyz=second.xyz / 1000, unit="m")]) == each_its_own(6)
    with pytest.raises(CloudError, match="give --units"):
        follow([first, second])


def test_scans_may_have_different_axes_up():
    clouds = [seedling(2), seedling(4)]
    lying = replace(clouds[1], xyz=clouds[1].xyz[:, [1, 2, 0]])
    assert follow(clouds, [labelled(clouds[0]), labelled(lying, up="y")]) == each_its_own(6)


def test_one_misjudged_up_is_survived():
    clouds = [seedling(day) for day in (4, 5, 6)]
    assert keeps_ids(follow(clouds, [labelled(*pair) for pair in zip(clouds, ("z", "x", "z"), strict=True)]))


def test_a_rosette_without_a_stem_is_tracked():
    clouds = [seedling(day, turn=40 * day) for day in DAYS]
    bare = [cloud.with_fields({"plant_organ": 3 * (cloud.fields["leaflet_id"] > 0)}) for cloud in clouds]
    assert follow(bare) == each_its_own(7)


def test_leaves_of_one_point_and_points_without_a_place_do_no_harm():
    clouds = [seedling(2), seedling(3)]
    for cloud in clouds:
        cloud.xyz[1] = np.nan
        cloud.fields["plant_organ"][399], cloud.fields["leaflet_id"][399] = 3, 50
    found = follow(clouds)
    del found[0]
    assert keeps_ids(found)


def twins(turn):
    """A seedling with two like leaves, one opposite the other."""
    one = seedling(4, turn=turn, without=range(2, 9))
    ids = one.fields["leaflet_id"]
    fields = {"plant_organ": np.tile(one.fields["plant_organ"], 2), "leaflet_id": np.append(ids, 2 * ids)}
    return labelled(Cloud(np.concatenate([one.xyz, one.xyz * [-1, -1, 1]]), fields))


def test_links_that_a_half_turn_would_swap_are_doubtful():
    assert link([twins(0), twins(90)])[1].doubtful.all()
    assert not link([labelled(seedling(4)), labelled(seedling(5, turn=90))])[1].doubtful.any()


def test_a_pot_is_trusted_to_stand_still_only_if_it_has_so_far():
    assert not link([twins(turn) for turn in (0, 0, 0, 0, 0)])[-1].doubtful.any()
    assert link([twins(turn) for turn in (0, 90, 0, 90, 90)])[-1].doubtful.all()


def test_a_turned_bush_of_hundreds_of_leaves_keeps_their_ids():
    found = follow([bush(day, 300, turn=55 * day) for day in (0, 2)])
    assert np.mean([len(ids) == 1 for ids in found.values()]) > 0.97


def test_a_scan_of_a_much_smaller_plant_is_unlike():
    _, grown, shrunk = link([labelled(seedling(day)) for day in (6, 8, 0)])
    assert (grown.unlike, shrunk.unlike, shrunk.doubtful.all()) == (False, True, True)


def test_too_many_leaves_are_refused():
    shoot = describe(labelled(seedling(0)))
    with pytest.raises(CloudError, match=f"at most {MAX_LEAVES}"):
        Tracker().add(replace(shoot, leaves=np.resize(shoot.leaves, MAX_LEAVES + 1)))


@pytest.mark.parametrize("plant", ["sorghum_shade_C", "tomato_shade_C"])
def test_real_leaves_keep_their_ids(shared, plant):
    clouds = [read(path) for path in sorted((shared / "data/plants/val").glob(f"trackplant_{plant}_*"))]
    scans = [from_labels(c, label_field="true_class", instance_field="true_instance", up="y") for c in clouds]
    assert len(clouds) >= 8
    assert keeps_ids(follow(clouds, scans))
