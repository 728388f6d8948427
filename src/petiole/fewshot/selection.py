"""Adaptive granularity selection: from true labels when fitting, and from predicted ones afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from petiole.fewshot import scores
from petiole.fewshot.boundaries import SAMPLE, boundary_reach, class_sample, even_sample, on_boundary
from petiole.fewshot.encoders import Encoder
from petiole.fewshot.looks import Head, Look, look
from petiole.fewshot.scans import START_SCALE, Scan
from petiole.models.few_shot_spec import Method

_PROBES_PER_CLASS = 1_500


@dataclass(frozen=True, eq=False)
class Example:
    """A scan and the (N,) class of each point, from 0; `UNLABELLED` where it has none."""

    scan: Scan
    labels: np.ndarray


def select_by_labels(
    encoder: Encoder, example: Example, classes: int, method: Method
) -> dict[float, np.ndarray]:
    """Equations 1-7: the (K, C) prototypes at each chosen scale; NaN for a class that the plant lacks."""
    scan, labels = example.scan, example.labels
    rows = np.concatenate(
        [class_sample(scan.xyz, labels, label, _PROBES_PER_CLASS) for label in range(classes)]
    )
    boundary = on_boundary(scan.xyz, labels, rows, boundary_reach(scan.xyz, rows, scan.plants))
    scales = scan.scales(method)
    features = (look(encoder, scan, scale, 0, rows).features for scale in scales)
    summaries = [
        scores.summarise(f, labels[rows], boundary, classes, method.filter_boundaries) for f in features
    ]
    table = np.stack([scores.training_scores(summary) for summary in summaries])
    return {scales[index]: summaries[index].prototypes for index in _winners(table, scales, method)}


def select_by_predictions(
    encoder: Encoder, scan: Scan, head: Head, dictionary: np.ndarray, method: Method
) -> dict[float, Look]:
    """Equations 8-13: the first look at each chosen scale, starting with the interior score's choice."""
    rows = even_sample(scan.xyz, SAMPLE)
    probes, every = scan.xyz[rows], np.arange(len(rows))
    reach = boundary_reach(probes, every)
    scales, looks, summaries = scan.scales(method), [], []
    for scale in scales:
        seen = look(encoder, scan, scale, 0, rows, head)
        labels = seen.at(probes).argmax(axis=1)
        boundary = on_boundary(probes, labels, every, reach)
        summaries.append(
            scores.summarise(seen.features, labels, boundary, dictionary.shape[1], method.filter_boundaries)
        )
        looks.append(replace(seen, features=seen.features[:0].copy()))
    table = scores.inference_scores(summaries, dictionary)
    return {scales[index]: looks[index] for index in _winners(table, scales, method)}


def prototype_dictionary(entries: Sequence[np.ndarray]) -> np.ndarray:
    """(D, K, C) from (K, C) prototypes. An entry that lacks a class borrows the mean of the others'."""
    stacked = np.stack(entries)
    known = ~np.isnan(stacked)
    means = np.nansum(stacked, axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, stacked, means).astype(np.float32)


def _winners(table: np.ndarray, scales: list[float], method: Method) -> list[int]:
    """The rows that (G, 1 + K) scores choose. A plant of one class has no scores, and keeps the start."""
    winners = scores.top_granularities(table if method.boundary_scores else table[:, :1])
    start = scales.index(START_SCALE)
    return winners if winners and (start in winners or not method.keep_start) else [*winners, start]
