import numpy as np
import pytest

from petiole import Cloud, Segmentation
from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.evaluation.scoring import score, summarise
from petiole.io.labels import Layout, read_labels


def scored(truth, predicted, true_leaves=None, leaves=None):
    """Scores of points on a line, one apart."""
    count = len(truth)
    none = np.zeros(count, int)
    fields = {"true_class": np.array(truth), "true_instance": np.array(true_leaves or none)}
    cloud = Cloud(np.arange(count)[:, None] * [1, 0, 0], fields)
    labels, instances = np.array(predicted), np.array(leaves or none)
    result = Segmentation(
        cloud, labels, np.ones(count), {"leaflet_id": instances, "plant_id": none}, Up.given("z")
    )
    return score(result, read_labels(cloud, Layout()))


def test_miou_is_over_the_classes_in_the_truth_and_unclassified_is_wrong():
    scores = scored([2, 2, 3, 3], [2, 1, 3, 0])
    assert scores.classes.iou == {"stem": 0.5, "leaf": 0.5}
    assert (scores.classes.miou, scores.classes.accuracy, scores.absent_class_share) == (0.5, 0.5, 0.25)


def test_unlabelled_and_partly_labelled_points_have_no_class_score():
    scores = scored([0, 5, 2, 3], [1, 3, 2, 3])
    assert (scores.points, scores.classes.miou) == (2, 1)


def test_the_band_forgives_only_errors_at_a_boundary():
    truth = [2] * 10 + [3] * 10
    near, far = scored(truth, [2] * 9 + [3] * 11), scored(truth, [3] + [2] * 9 + [3] * 10)
    assert near.classes.accuracy == far.classes.accuracy == 0.95
    assert near.off_boundary.accuracy == 1 > far.off_boundary.accuracy


def test_a_leaf_of_one_point_counts():
    leaves = scored([3] * 10, [3] * 10, [1] * 9 + [2], [1] * 10).leaves
    assert (leaves.precision, leaves.recall, leaves.true_count) == (1, 0.5, 2)


def test_a_small_cloud_weighs_as_much_as_a_large_one():
    large, small = scored([3] * 100, [3] * 100, [1] * 100, [1] * 100), scored([2, 2], [3, 3])
    summary = summarise([large, small])
    assert (summary.classes.miou, summary.classes.iou) == (0.5, {"leaf": 1, "stem": 0})
    assert (summary.leaves["f1"], summary.counts.rmse) == (1, 0)


def test_a_cloud_with_no_known_label_has_no_score():
    with pytest.raises(CloudError, match="--classes"):
        scored([0, 9], [2, 3])
