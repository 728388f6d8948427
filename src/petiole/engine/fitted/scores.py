"""Equations 1-14 of AGS-PlantSeg, for any number of classes.

K is the number of classes, C of features, G of granularities and D of dictionary entries. A mean over no
points is NaN, and so is every score that needs it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from petiole.geometry.graphs import unit

EPSILON = 1e-6  # Keeps equation 3 finite where the classes have no spread.


@dataclass(frozen=True, eq=False)
class Summary:
    """All that the scores need from one plant at one granularity: three (K, C) class means.

    The mean cosine similarity of some points to a prototype is the mean of their unit vectors times the
    prototype's, so the points themselves are not kept.

    Attributes:
        prototypes: The mean feature of the interior points.
        interior: The mean unit feature of the interior points.
        boundary: The mean unit feature of the boundary points.
    """

    prototypes: np.ndarray
    interior: np.ndarray
    boundary: np.ndarray


def summarise(
    features: np.ndarray, labels: np.ndarray, boundary: np.ndarray, classes: int, filtered: bool = True
) -> Summary:
    """Summarise (N, C) features. A class is used whole if it has no interior, or if not ``filtered``."""
    members = labels == np.arange(classes)[:, None]
    interior = members & ~boundary if filtered else members
    interior = np.where(interior.any(axis=1, keepdims=True), interior, members)
    directions = unit(features)
    return Summary(
        _means(features, interior), _means(directions, interior), _means(directions, members & boundary)
    )


def inter_class_distance(prototypes: np.ndarray) -> float:
    """Equation 1: the mean cosine distance over pairs of (K, C) prototypes."""
    distances = 1 - unit(prototypes) @ unit(prototypes).T
    return _mean_of_known(distances[np.triu_indices(len(prototypes), 1)])


def intra_class_distance(summary: Summary) -> float:
    """Equation 2: the cosine distance of interior points from their prototype, averaged over classes."""
    return _mean_of_known(1 - similarity(summary.interior, summary.prototypes))


def similarity(mean_directions: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """(..., K) one less the mean cosine distance of each class's points from its prototype."""
    return (mean_directions * unit(prototypes)).sum(axis=-1)


def training_scores(summary: Summary) -> np.ndarray:
    """Equations 3-6: (1 + K,) the discriminability, then each class's boundary score."""
    discriminability = inter_class_distance(summary.prototypes) / (intra_class_distance(summary) + EPSILON)
    return np.array([discriminability, *similarity(summary.boundary, summary.prototypes)])


def inference_scores(summaries: Sequence[Summary], dictionary: np.ndarray) -> np.ndarray:
    """Equations 8-12: (G, 1 + K) the interior score, then each class's boundary score.

    ``summaries`` come from predicted labels; ``dictionary`` is (D, K, C).
    """
    interior = np.stack([similarity(summary.interior, dictionary) for summary in summaries])
    boundary = np.stack([similarity(summary.boundary, dictionary) for summary in summaries])
    return np.column_stack([_charge_lost_classes(interior).mean(axis=2).max(axis=1), boundary.max(axis=1)])


def top_granularities(scores: np.ndarray) -> list[int]:
    """Equations 7 and 13: the best row of (G, S) scores in each column, each once. NaN never wins."""
    winners = (int(np.nanargmax(column)) for column in scores.T if not np.isnan(column).all())
    return list(dict.fromkeys(winners))


def aggregate(answers: Sequence[np.ndarray], by_confidence: bool = True) -> np.ndarray:
    """Equation 14: the mean of (N, K) probabilities, weighed at each point by their largest entry."""
    weights = [answer.max(axis=1, keepdims=True) if by_confidence else 1.0 for answer in answers]
    return np.asarray(sum(w * answer for w, answer in zip(weights, answers, strict=True)) / sum(weights))


def _charge_lost_classes(similarities: np.ndarray) -> np.ndarray:
    """Fill the gaps of (G, D, K) similarities, so that losing a class always costs.

    Where a granularity does not predict a class, it gets the worst similarity of those that do, less the
    share of granularities that do. So it is dear to lose what most of them see, while a class that only
    one imagines hardly helps that one. A class that none predicts is dropped.
    """
    seen = similarities[:, :, ~np.isnan(similarities).all(axis=(0, 1))]
    lost = np.isnan(seen)
    return np.where(lost, np.nanmin(seen, axis=0) - (~lost).mean(axis=0), seen)


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    counts = groups.sum(axis=1, keepdims=True)
    return groups.astype(values.dtype) @ values / np.where(counts, counts, np.nan).astype(values.dtype)


def _mean_of_known(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
