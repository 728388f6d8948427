"""A scan's labels as they stand: a model's, with the user's corrections laid over them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from petiole.core.classes import LabelClass, Role
from petiole.core.errors import UsageError
from petiole.geometry.numbering import commonest, new_numbers


def _none() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Step:
    """One correction. It names rows of the whole cloud, so it holds for any model's labels.

    Attributes:
        title: What was done, in words.
        label: The class, known by its name, that the `painted` rows get. None makes them unclassified.
        pinned: The rows that are put into leaves of the user's own, whatever a model says.
        pins: The leaf of each of those rows, by an id from 1 that lasts from step to step.
    """

    title: str
    label: LabelClass | None = None
    painted: np.ndarray = field(default_factory=_none)
    pinned: np.ndarray = field(default_factory=_none)
    pins: np.ndarray = field(default_factory=_none)


@dataclass(frozen=True, eq=False)
class Corrected:
    """All arrays but `leaf_pins` are (N,), and those that a `Segmentation` has too mean the same here.

    Attributes:
        classes: The model's, then any others that corrections use.
        painted: Where the user chose the class.
        pins: Where the user chose the leaf, its id in the steps; else 0.
        leaf_pins: That id for each number in `instances`, or 0 for a leaf that is all the model's.
    """

    classes: tuple[LabelClass, ...]
    labels: np.ndarray
    instances: np.ndarray
    confidence: np.ndarray
    painted: np.ndarray
    pins: np.ndarray
    leaf_pins: np.ndarray


def with_class(classes: tuple[LabelClass, ...], label: LabelClass) -> tuple[LabelClass, ...]:
    """The classes, with this one unless they have its name. If its value is taken, it gets another."""
    if any(known.name == label.name for known in classes):
        return classes
    taken = {known.value for known in classes}
    value = next((value for value in (label.value, *range(1, 256)) if value not in taken), None)
    if value is None:
        raise UsageError("a scan can have at most 255 classes")
    return (*classes, replace(label, value=value))


def value_of(classes: Iterable[LabelClass], label: LabelClass | None) -> int:
    """The value of the class with this one's name; 0 for no class."""
    return next(known.value for known in classes if known.name == label.name) if label else 0


def corrected(
    classes: tuple[LabelClass, ...],
    steps: Iterable[Step],
    heights: np.ndarray | None,
    labels: np.ndarray,
    leaves: np.ndarray,
    confidence: np.ndarray,
) -> Corrected:
    """Play the steps over a model's arrays, which are changed. Without `heights` there are no steps."""
    painted, pins, count = np.zeros(len(labels), bool), np.zeros_like(leaves), int(leaves.max())
    if heights is None:
        return Corrected(classes, labels, leaves, confidence, painted, pins, np.zeros(count + 1, pins.dtype))
    for step in steps:
        classes = with_class(classes, step.label) if step.label else classes
        labels[step.painted] = value_of(classes, step.label)
        confidence[step.painted] = 1 if step.label else 0
        painted[step.painted] = True
        pins[step.pinned] = step.pins

    foliage = np.flatnonzero(np.isin(labels, [label.value for label in classes if label.role is Role.LEAF]))
    keys = _leaf_keys(leaves[foliage], pins[foliage], count)
    numbers, instances = new_numbers(keys, heights[foliage]), np.zeros_like(leaves)
    instances[foliage] = numbers[keys]
    leaf_pins = np.zeros(numbers.max() + 1, pins.dtype)
    own_keys = np.flatnonzero(numbers[count + 1 :]) + count + 1
    leaf_pins[numbers[own_keys]] = own_keys - count
    return Corrected(classes, labels, instances, confidence, painted, pins, leaf_pins)


def _leaf_keys(leaves: np.ndarray, pins: np.ndarray, count: int) -> np.ndarray:
    """A key for each point's leaf: the model's number up to `count`, and the user's ids above that.

    Another model outlines a corrected leaf a little differently. So that its fringe is not a leaf of its
    own, what is left of a leaf that is mostly pinned goes where most of that went.
    """
    pinned = pins > 0
    heirs = commonest(leaves[pinned], pins[pinned])
    taken = np.flatnonzero(2 * np.bincount(leaves[pinned])[1:] > np.bincount(leaves)[1 : len(heirs)]) + 1
    keys = np.arange(count + 1, dtype=leaves.dtype)
    keys[taken] = count + heirs[taken]
    return np.where(pinned, count + pins, keys[leaves])
