"""Adaptive granularity selection from predicted labels."""

from dataclasses import replace

import numpy as np

from petiole.engine.fitted import scores
from petiole.engine.fitted.boundaries import SAMPLE, boundary_reach, even_sample, on_boundary
from petiole.engine.fitted.encoders import Encoder
from petiole.engine.fitted.looks import Head, Look, look
from petiole.engine.fitted.scans import START_SCALE, Scan
from petiole.models.few_shot_spec import Method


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
    return {scales[index]: looks[index] for index in winners(table, scales, method)}


def winners(table: np.ndarray, scales: list[float], method: Method) -> list[int]:
    """The rows that (G, 1 + K) scores choose. A plant of one class has no scores, and keeps the start."""
    best = scores.top_granularities(table if method.boundary_scores else table[:, :1])
    start = scales.index(START_SCALE)
    return best if best and (start in best or not method.keep_start) else [*best, start]
