import numpy as np
import pytest

from petiole.evaluation import metrics
from petiole.segmentation.confidence import calibrated, fit_temperature


def test_miou_is_over_the_classes_in_the_truth():
    scores = metrics.class_scores(np.array([2, 2, 3, 3, 3, 3]), np.array([2, 3, 3, 3, 3, 1]))
    assert scores.iou == {2: 1 / 2, 3: 3 / 5}
    assert (scores.miou, scores.accuracy) == pytest.approx((0.55, 4 / 6))


def test_a_missed_leaf_of_one_point_counts():
    scores = metrics.leaf_scores(np.array([1] * 99 + [2]), np.array([7] * 99 + [0]))
    assert (scores.precision, scores.recall, scores.f1, scores.coverage) == pytest.approx(
        (1, 0.5, 2 / 3, 0.5)
    )


def test_a_leaf_cut_in_halves_is_found_once():
    scores = metrics.leaf_scores(np.array([1, 1, 1, 1]), np.array([1, 1, 2, 2]))
    assert (scores.precision, scores.recall, scores.ap75) == (0.5, 1, 0)


def test_average_precision_falls_when_a_false_leaf_is_the_surest():
    truth, predicted = np.array([1, 1, 0, 0]), np.array([1, 1, 2, 2])
    assert metrics.leaf_scores(truth, predicted, np.array([0.9, 0.9, 0.6, 0.6])).ap50 == 1
    assert metrics.leaf_scores(truth, predicted, np.array([0.6, 0.6, 0.9, 0.9])).ap50 == 0.5


def test_count_errors():
    scores = metrics.count_scores(np.array([2, 4, 6]), np.array([2, 5, 4]))
    assert (scores.r2, scores.mape, scores.rmse) == pytest.approx((3 / 8, 7 / 36, (5 / 3) ** 0.5))
    assert (scores.exact, scores.within_one) == pytest.approx((1 / 3, 2 / 3))


def test_a_fitted_temperature_calibrates_an_overconfident_model():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.5, 0.99, 50_000)
    right, stated = rng.random(len(chance)) < chance, calibrated(chance, 0.5)
    temperature = fit_temperature(stated, right, np.ones(len(right)))

    def error(confidence):
        return metrics.calibration_error(metrics.calibration_bins(right, confidence))

    assert temperature == pytest.approx(2, rel=0.05)
    assert error(calibrated(stated, temperature)) < 0.01 < 0.05 < error(stated)
