"""Scores of one cloud's classes, leaves and confidence, and of leaf counts over many clouds."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

CALIBRATION_BINS = 15


@dataclass(frozen=True)
class ClassScores:
    """IoU of each class in the truth, by value; their mean; and the share of points that are right."""

    iou: dict[int, float]
    miou: float
    accuracy: float


@dataclass(frozen=True)
class LeafScores:
    """Precision, recall and F1 at IoU 0.5; the mean best IoU of the true leaves; average precisions."""

    precision: float
    recall: float
    f1: float
    coverage: float
    ap50: float
    ap75: float
    true_count: int
    predicted_count: int


@dataclass(frozen=True)
class CountScores:
    """Errors of leaf counts. R² is None where the true counts do not vary, MAPE where all are zero."""

    r2: float | None
    mape: float | None
    rmse: float
    exact: float
    within_one: float


def class_scores(truth: np.ndarray, predicted: np.ndarray) -> ClassScores:
    """Score (N,) class values. Pass only labelled points, at least one; an unclassified one is an error."""
    iou = {}
    for value in np.unique(truth):
        is_true, is_predicted = truth == value, predicted == value
        iou[int(value)] = float((is_true & is_predicted).sum() / (is_true | is_predicted).sum())
    return ClassScores(iou, float(np.mean(list(iou.values()))), float(np.mean(truth == predicted)))


def boundary_band(xyz: np.ndarray, truth: np.ndarray, width: float) -> np.ndarray:
    """(N,) bool: the points within `width` of a point of another class."""
    band = np.zeros(len(xyz), bool)
    for value in np.unique(truth):
        inside = truth == value
        if not inside.all():
            band[inside] = KDTree(xyz[~inside]).query(xyz[inside], distance_upper_bound=width)[0] <= width
    return band


def instance_ious(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(T, P) IoU of each true instance with each predicted one, in the order of their ids. 0 is none."""
    true_ids, rows = np.unique(truth, return_inverse=True)
    predicted_ids, columns = np.unique(predicted, return_inverse=True)
    shape = len(true_ids), len(predicted_ids)
    shared = np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)
    union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.asarray((shared / union)[true_ids > 0][:, predicted_ids > 0])


def leaf_scores(truth: np.ndarray, predicted: np.ndarray, confidence: np.ndarray | None = None) -> LeafScores:
    """Score (N,) ids of leaves, or likewise of plants. Every true leaf counts, however small.

    Average precision ranks the predicted leaves by their points' mean `confidence`, or else by size.
    """
    ious = instance_ious(truth, predicted)
    true_count, predicted_count = ious.shape
    if not ious.size:
        score = float(true_count == predicted_count)
        return LeafScores(score, score, score, score, score, score, true_count, predicted_count)
    members = np.unique(predicted[predicted > 0], return_inverse=True)[1]
    rank = np.bincount(members).astype(float)
    if confidence is not None:
        rank = np.bincount(members, confidence[predicted > 0]) / rank
    ranked = ious[:, np.argsort(-rank, kind="stable")]
    found = int((ious >= 0.5)[linear_sum_assignment(ious >= 0.5, maximize=True)].sum())
    return LeafScores(
        precision=found / predicted_count,
        recall=found / true_count,
        f1=2 * found / (true_count + predicted_count),
        coverage=float(ious.max(axis=1).mean()),
        ap50=_average_precision(ranked, 0.5),
        ap75=_average_precision(ranked, 0.75),
        true_count=true_count,
        predicted_count=predicted_count,
    )


def count_scores(truth: np.ndarray, predicted: np.ndarray) -> CountScores:
    """Score the (C,) leaf counts of C clouds."""
    error = np.abs(predicted - truth).astype(float)
    some = truth > 0
    return CountScores(
        r2=float(1 - np.mean(error**2) / truth.var()) if truth.var() else None,
        mape=float(np.mean(error[some] / truth[some])) if some.any() else None,
        rmse=float(np.sqrt(np.mean(error**2))),
        exact=float(np.mean(error == 0)),
        within_one=float(np.mean(error <= 1)),
    )


def calibration_bins(right: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """(3, CALIBRATION_BINS) points, right points and summed confidence. Tables of several clouds add up."""
    bins = np.clip((confidence * CALIBRATION_BINS).astype(int), 0, CALIBRATION_BINS - 1)
    return np.stack([np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, right, confidence)])


def calibration_error(bins: np.ndarray) -> float:
    """The expected calibration error of a table from `calibration_bins`."""
    points, right, confidence = bins
    return float(np.abs(right - confidence).sum() / points.sum())


def _average_precision(ranked: np.ndarray, threshold: float) -> float:
    """Area under the interpolated precision-recall curve, for (T, P) IoUs, surest prediction first."""
    free = np.ones(len(ranked), bool)
    hits = np.zeros(ranked.shape[1], bool)
    for column, ious in enumerate(ranked.T):
        best = np.argmax(ious * free)
        if free[best] and ious[best] >= threshold:
            hits[column], free[best] = True, False
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / len(ranked))
