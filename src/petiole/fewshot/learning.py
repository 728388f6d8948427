"""AGS-PlantSeg's training: choose each labelled scan's granularities, and train a head on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from petiole.engine.fitted import scores
from petiole.engine.fitted.boundaries import boundary_reach, on_boundary
from petiole.engine.fitted.classifier import Classifier, winners
from petiole.engine.fitted.encoders import Encoder
from petiole.engine.fitted.looks import look
from petiole.engine.fitted.scans import START_SCALE, Scan
from petiole.fewshot.head_training import TRAINING_ROWS, stratified_split, train_head, training_rows
from petiole.fewshot.priors import prior_of
from petiole.models.few_shot_spec import Method
from petiole.runtime.threads import in_threads

_USUAL_SCALES = 2  # That a scan chooses. They share its rows.
_COLOURLESS = 3  # One look in so many is without its colour, so that the head can do without.


@dataclass(frozen=True, eq=False)
class Example:
    """A scan and the (N,) class of each point, from 0; `UNLABELLED` where it has none."""

    scan: Scan
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Choice:
    """A chosen granularity's (Q, C) features, and its (K, C) prototypes: NaN for a class that is absent."""

    features: np.ndarray
    prototypes: np.ndarray


def learn(
    encoder: Encoder,
    examples: Sequence[Example],
    names: Sequence[str],
    method: Method,
    advance: Callable[[], None] = lambda: None,
) -> Classifier:
    """The classifier for these classes. `advance` follows each example."""
    entries: list[np.ndarray] = []
    samples: list[tuple[np.ndarray, ...]] = []
    for number, given in enumerate(examples):
        example = Example(given.scan.under(method), given.labels)
        turns = 2 * example.scan.turns - 1  # A head gains more from variety than a prediction does.
        # With the same turns for all plants, the head would learn which way their stems point.
        first_turn, *more_turns = range(number * turns, (number + 1) * turns)
        count = TRAINING_ROWS // (len(examples) * _USUAL_SCALES * turns)
        rows = training_rows(example.scan.xyz, example.labels, len(names), count)
        labels = example.labels[rows]
        held_out = stratified_split(labels)
        chosen = select_by_labels(encoder, example, rows, len(names), method, first_turn)
        entries += [choice.prototypes for choice in chosen.values()]
        samples += [(choice.features, labels, held_out) for choice in chosen.values()]
        if not more_turns and example.scan.colour is not None and not encoder.needs_colour:
            more_turns = [first_turn]
        variants = _variants(encoder, example.scan, list(product(chosen, more_turns)), rows, len(samples))
        samples += [(features, labels, held_out) for features in variants]
        advance()
    features, labels, held_out = map(np.concatenate, zip(*samples, strict=True))
    head = train_head(features, labels, held_out, prior_of(encoder.known, names, features, labels))
    return Classifier(encoder, head, prototype_dictionary(entries), method)


def select_by_labels(
    encoder: Encoder, example: Example, rows: np.ndarray, classes: int, method: Method, turn: int = 0
) -> dict[float, Choice]:
    """Equations 1-7: the chosen scales, judged on these labelled `rows`."""
    scan, labels = example.scan, example.labels
    # It is found once the first look is done, while the finer ones are not.
    boundary = cache(lambda: on_boundary(scan.xyz, labels, rows, boundary_reach(scan.xyz, rows, scan.plants)))
    scales = scan.scales(method)
    table = np.full((len(scales), 1 + classes), np.nan)
    leading: dict[float, Choice] = {}
    looks = in_threads(lambda scale: look(encoder, scan, scale, turn, rows).features, scales)
    for index, features in enumerate(looks):
        summary = scores.summarise(features, labels[rows], boundary(), classes, method.filter_boundaries)
        table[index] = scores.training_scores(summary)
        leading[scales[index]] = Choice(features, summary.prototypes)
        # The features of a whole sweep would fill gigabytes, so those that have lost are let go.
        needed = {START_SCALE, *(scales[best] for best in winners(table, scales, method))}
        leading = {scale: choice for scale, choice in leading.items() if scale in needed}
    return {scales[best]: leading[scales[best]] for best in winners(table, scales, method)}


def prototype_dictionary(entries: Sequence[np.ndarray]) -> np.ndarray:
    """(D, K, C) from (K, C) prototypes. An entry that lacks a class borrows the mean of the others'."""
    stacked = np.stack(entries)
    known = ~np.isnan(stacked)
    means = np.nansum(stacked, axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, stacked, means).astype(np.float32)


def _variants(
    encoder: Encoder, scan: Scan, looks: list[tuple[float, int]], rows: np.ndarray, seed: int
) -> Iterator[np.ndarray]:
    """The (Q, C) features of a distorted copy of the scan, for each scale and turn."""

    def features(number: int) -> np.ndarray:
        variant = scan.distorted(seed + number)
        if number % _COLOURLESS == 0 and not encoder.needs_colour:
            variant = replace(variant, colour=None)
        return look(encoder, variant, *looks[number], rows).features

    return in_threads(features, range(len(looks)))
