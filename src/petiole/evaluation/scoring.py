"""Scores of a segmentation against true labels, and their summary over many clouds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import Role, role_of
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.evaluation import metrics
from petiole.io.labels import Labels

BAND_SPACINGS = 2.0
PLANT_MEANS = ("precision", "recall", "f1", "coverage")
LEAF_MEANS = ("precision", "recall", "f1", "coverage", "ap50", "ap75")
_UNCLASSIFIED = -1


@dataclass(frozen=True)
class Classes:
    """IoU by the name of each class in the truth, their mean, and the share of points that are right."""

    iou: dict[str, float]
    miou: float
    accuracy: float


@dataclass(frozen=True)
class CloudScores:
    """The scores of one cloud. A score is None where the labels cannot give it.

    Attributes:
        points: The points whose label is one class. Only they are scored for class.
        off_boundary: The class scores without a band of `BAND_SPACINGS` point spacings around boundaries.
        unlabelled_share: The share of points without a known label, which no score covers.
        absent_class_share: The share of labelled points called a class that no label of the cloud allows.
        unknown_classes: The true classes that the labels have no name for, and that so score 0.
        calibration_bins: The table of `metrics.calibration_bins`.
    """

    points: int = 0
    classes: Classes | None = None
    off_boundary: Classes | None = None
    leaves: metrics.LeafScores | None = None
    plants: metrics.LeafScores | None = None
    unlabelled_share: float = 0.0
    absent_class_share: float | None = None
    unknown_classes: tuple[str, ...] = ()
    calibration_error: float | None = None
    calibration_bins: list[list[float]] | None = None


@dataclass(frozen=True)
class Summary:
    """Means over the clouds that have each score; but counts and calibration are scored over all together."""

    clouds: int
    classes: Classes | None
    off_boundary: Classes | None
    leaves: dict[str, float] | None
    counts: metrics.CountScores | None
    plants: dict[str, float] | None
    absent_class_share: float | None
    calibration_error: float | None


def score(segmentation: Segmentation, labels: Labels | None, plants: np.ndarray | None = None) -> CloudScores:
    """Score a segmentation. Classes are matched by name; unlabelled points are not scored.

    Args:
        labels: The true classes and leaves; None if only the plants are known.
        plants: (N,) true plant ids; 0 is no plant, and -1 unknown.
    """
    plant_scores = None if plants is None else _score_plants(segmentation, labels, plants)
    if labels is None:
        return CloudScores(plants=plant_scores)
    labelled = (labels.codes >= 0) & segmentation.cloud.measured
    if not labelled.any():
        raise CloudError("no point has a known label; say what the values mean with --classes or --layout")
    names, truth, predicted = _by_name(segmentation, labels)
    exact = labelled & (truth != _UNCLASSIFIED)
    absent = [index for index, name in enumerate(names) if not labels.may_be(name)[labelled].any()]
    known = {label.name for label in segmentation.classes}
    absent_share = float(np.isin(predicted[labelled], absent).mean())

    truth, predicted = truth[exact], predicted[exact]
    inner = ~_near_boundaries(segmentation.cloud.true_xyz[exact], truth)
    bins = _calibration(truth == predicted, segmentation.confidence[exact])
    return CloudScores(
        points=len(truth),
        classes=_score_classes(truth, predicted, names),
        off_boundary=_score_classes(truth[inner], predicted[inner], names),
        leaves=_score_leaves(segmentation, labels, labelled, exact),
        plants=plant_scores,
        unlabelled_share=float(1 - labelled.sum() / (labels.keep & segmentation.cloud.measured).sum()),
        absent_class_share=absent_share,
        unknown_classes=tuple(names[index] for index in np.unique(truth) if names[index] not in known),
        calibration_error=None if bins is None else metrics.calibration_error(bins),
        calibration_bins=None if bins is None else bins.tolist(),
    )


def summarise(scores: Sequence[CloudScores]) -> Summary:
    """The summary of several clouds, in which a small cloud weighs as much as a large one."""
    leaves = [cloud.leaves for cloud in scores if cloud.leaves]
    counts = np.array([(cloud.true_count, cloud.predicted_count) for cloud in leaves])
    plants = [cloud.plants for cloud in scores if cloud.plants]
    absent = [cloud.absent_class_share for cloud in scores if cloud.absent_class_share is not None]
    bins = [cloud.calibration_bins for cloud in scores if cloud.calibration_bins]
    return Summary(
        clouds=len(scores),
        classes=_mean_classes(cloud.classes for cloud in scores),
        off_boundary=_mean_classes(cloud.off_boundary for cloud in scores),
        leaves=_means(leaves, LEAF_MEANS),
        counts=metrics.count_scores(*counts.T) if leaves else None,
        plants=_means(plants, PLANT_MEANS),
        absent_class_share=fmean(absent) if absent else None,
        calibration_error=metrics.calibration_error(np.sum(bins, axis=0)) if bins else None,
    )


def _by_name(segmentation: Segmentation, labels: Labels) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The class names, and the (N,) true and predicted indices into them. A partial label has none."""
    single = {code: names[0] for code, names in enumerate(labels.sets) if len(names) == 1}
    names = list(dict.fromkeys([*single.values(), *(label.name for label in segmentation.classes)]))
    truth, predicted = np.full((2, len(labels.codes)), _UNCLASSIFIED)
    for code, name in single.items():
        truth[labels.codes == code] = names.index(name)
    for index, name in enumerate(names):
        predicted[segmentation.mask(name)] = index
    return names, truth, predicted


def _near_boundaries(xyz: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(N,) bool. The band's width comes from the cloud alone, so that models can be compared."""
    distinct = np.unique(xyz, axis=0)
    if len(distinct) < 2:
        return np.zeros(len(xyz), bool)
    probes = distinct[:: len(distinct) // 5000 + 1]
    spacing = np.median(KDTree(distinct).query(probes, k=2)[0][:, 1])
    return metrics.boundary_band(xyz, truth, BAND_SPACINGS * spacing)


def _score_classes(truth: np.ndarray, predicted: np.ndarray, names: Sequence[str]) -> Classes | None:
    if not len(truth):
        return None
    scores = metrics.class_scores(truth, predicted)
    return Classes({names[index]: iou for index, iou in scores.iou.items()}, scores.miou, scores.accuracy)


def _score_leaves(
    segmentation: Segmentation, labels: Labels, labelled: np.ndarray, exact: np.ndarray
) -> metrics.LeafScores | None:
    """Points that may or may not be leaf count only if they have a leaf's id."""
    may_be_leaf = labels.may_be("leaf")
    truth = labels.instances * may_be_leaf
    known = labelled & (exact | ~may_be_leaf | (truth > 0))
    if not truth[known].any():
        return None
    confidence = segmentation.confidence[known]
    return metrics.leaf_scores(
        truth[known], segmentation.instances[known], confidence if np.isfinite(confidence).all() else None
    )


def _score_plants(
    segmentation: Segmentation, labels: Labels | None, plants: np.ndarray
) -> metrics.LeafScores | None:
    """True ground is in no plant, even where it has the id of the plant that stands in it."""
    known = (plants >= 0) & segmentation.cloud.measured
    if labels is not None:
        ground = [code for code, names in enumerate(labels.sets) if set(map(role_of, names)) == {Role.GROUND}]
        plants = np.where(np.isin(labels.codes, ground), 0, plants)
    if not plants[known].any():
        return None
    return metrics.leaf_scores(plants[known], segmentation.plant_ids[known])


def _means(clouds: Sequence[metrics.LeafScores], names: Sequence[str]) -> dict[str, float] | None:
    return {name: fmean(getattr(one, name) for one in clouds) for name in names} if clouds else None


def _calibration(right: np.ndarray, confidence: np.ndarray) -> np.ndarray | None:
    stated = np.isfinite(confidence)
    return metrics.calibration_bins(right[stated], confidence[stated]) if stated.any() else None


def _mean_classes(clouds: Iterable[Classes | None]) -> Classes | None:
    scored = [cloud for cloud in clouds if cloud]
    if not scored:
        return None
    names = dict.fromkeys(name for cloud in scored for name in cloud.iou)
    return Classes(
        iou={name: fmean(cloud.iou[name] for cloud in scored if name in cloud.iou) for name in names},
        miou=fmean(cloud.miou for cloud in scored),
        accuracy=fmean(cloud.accuracy for cloud in scored),
    )
