from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_support import plain_view, ring

from petiole.photos.lifting import sight
from petiole.photos.masks import filtered
from petiole.photos.merging import Grouping, merge
from petiole.photos.sam import Proposals


def grouping(groups, confidence):
    groups = np.array(groups)
    return Grouping(groups, confidence * (groups > 0))


def boxes(*corners):
    logits = np.full((len(corners), 100, 100), -5, np.float32)
    for mask, (left, top, right, bottom) in zip(logits, corners, strict=True):
        mask[top:bottom, left:right] = 5
    return Proposals(logits, np.ones(len(corners)))


def test_the_filters_keep_only_saturated_full_masks_of_the_finest_grain():
    image = np.full((100, 100, 3), (40, 150, 40), np.uint8)
    image[80:] = 200
    small, other, both, whole = (5, 5, 25, 25), (30, 5, 50, 25), (5, 5, 50, 25), (0, 0, 100, 78)
    stalk, grey = (70, 0, 72, 75), (10, 82, 28, 100)
    leaves = filtered(boxes(whole, both, small, stalk, grey, other), image)
    assert np.bincount(leaves.ravel())[1:].tolist() == [400, 400]
    assert {leaves[10, 10], leaves[10, 40]} == {1, 2}
    assert not filtered(boxes(), image).any()


def flat_view(depth, normal=(0, 0, -1)):
    view = plain_view(ring()[0])
    return replace(
        view, depth=np.tile(np.float32(depth), (64, 1)), normals=np.tile(np.float32(normal), (64, 48, 1))
    )


def test_a_point_is_seen_only_within_half_a_percent_of_the_depth_on_either_side():
    view = flat_view(np.full(48, 2))
    xyz = view.camera.unproject(np.tile([240, 320], (5, 1)), 2 * np.array([0.99, 0.996, 1, 1.004, 1.01]))
    assert sight(view, xyz).rows.tolist() == [1, 2, 3]
    assert not len(sight(flat_view(np.zeros(48)), xyz).rows)


@pytest.mark.parametrize(("normal", "facing"), [((0, 0, -1), 1), ((0, 0.8, -0.6), 0.6), ((0, 0, 1), 0)])
def test_confidence_rises_for_a_surface_that_faces_the_camera_and_is_near(normal, facing):
    view = flat_view(np.repeat([1, 2], 24), normal)
    xyz = view.camera.unproject(np.array([[239, 320], [241, 320]]), np.array([1, 2]))
    np.testing.assert_allclose(sight(view, xyz).confidence, [0.9 * facing + 0.1, 0.9 * facing], atol=1e-4)


def test_a_group_of_mostly_new_points_is_added_whole():
    merged = merge(grouping([1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0], 0.9), grouping([0] + 10 * [1], 0.4))
    assert merged.groups.tolist() == [1] + 10 * [2]
    np.testing.assert_allclose(merged.confidence, [0.9] + 10 * [0.4])


def test_matching_groups_become_one_and_add_their_confidence():
    merged = merge(grouping([1, 1, 1, 1, 0], 0.5), grouping([0, 3, 3, 3, 3], 0.25))
    assert merged.groups.tolist() == 5 * [1]
    np.testing.assert_allclose(merged.confidence, [0.5, 0.75, 0.75, 0.75, 0.25])


@pytest.mark.parametrize(("confidence", "groups"), [(0.25, [1, 1, 1, 1, 1, 1]), (0.75, [1, 1, 1, 1, 1, 3])])
def test_a_conflict_goes_to_the_surer_group_and_costs_confidence(confidence, groups):
    merged = merge(grouping(6 * [1], 0.5), grouping([1, 1, 1, 1, 0, 2], confidence))
    assert merged.groups.tolist() == groups
    np.testing.assert_allclose(merged.confidence[3:], [0.5 + confidence, 0.5, 0.25])


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=40))
def test_merging_groups_every_point_that_either_did_and_a_repeated_view_changes_nothing(pairs):
    x, y = (grouping(groups, 0.5) for groups in np.transpose(pairs))
    assert ((merge(x, y).groups > 0) == ((x.groups > 0) | (y.groups > 0))).all()
    assert (merge(x, x).groups == x.groups).all()
