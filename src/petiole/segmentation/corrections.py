"""A scan's labels as they stand: a model's, with the user's corrections laid over them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import LabelClass, Role
from petiole.core.errors import UsageError
from petiole.core.up import Up
from petiole.geometry.numbering import commonest, new_numbers

ANCHORS = 50_000  # Points that are plenty to tell the nearest leaf or plant by.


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
        of_plants: Whether the pins are the numbers of plants instead.
    """

    title: str
    label: LabelClass | None = None
    painted: np.ndarray = field(default_factory=_none)
    pinned: np.ndarray = field(default_factory=_none)
    pins: np.ndarray = field(default_factory=_none)
    of_plants: bool = False


@dataclass(frozen=True, eq=False)
class Corrected:
    """All arrays but `leaf_pins` are (N,), and those that a `Segmentation` has too mean the same here.

    Attributes:
        classes: The model's, then any others that corrections use.
        painted: Where the user chose the class.
        pins: Where the user chose the leaf, its id in the steps; else 0.
        leaf_pins: That id for each number in `instances`, or 0 for a leaf that is all the model's.
        plant_pins: Where the user chose the plant, its number then; else 0.
    """

    classes: tuple[LabelClass, ...]
    labels: np.ndarray
    instances: np.ndarray
    plants: np.ndarray
    confidence: np.ndarray
    painted: np.ndarray
    pins: np.ndarray
    leaf_pins: np.ndarray
    plant_pins: np.ndarray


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


def uncorrected(
    classes: tuple[LabelClass, ...],
    labels: np.ndarray,
    leaves: np.ndarray,
    plants: np.ndarray,
    confidence: np.ndarray,
) -> Corrected:
    """A model's arrays before any step."""
    painted, leaf_pins = np.zeros(len(labels), bool), np.zeros(leaves.max() + 1, leaves.dtype)
    pins, plant_pins = np.zeros_like(leaves), np.zeros_like(plants)
    return Corrected(classes, labels, leaves, plants, confidence, painted, pins, leaf_pins, plant_pins)


def corrected(state: Corrected, steps: Iterable[Step], positions: np.ndarray, up: Up) -> Corrected:
    """Play the steps over an `uncorrected` state, whose arrays are changed. `positions` are (N, 3)."""
    classes = state.classes
    for step in steps:
        classes = with_class(classes, step.label) if step.label else classes
        state.labels[step.painted] = value_of(classes, step.label)
        state.confidence[step.painted] = 1 if step.label else 0
        state.painted[step.painted] = True
        (state.plant_pins if step.of_plants else state.pins)[step.pinned] = step.pins
    state = _with_leaves(replace(state, classes=classes), positions @ np.array(up.vector, positions.dtype))
    return replace(state, plants=_plants(state, positions))


def distinct_leaves(leaves: np.ndarray, plants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N,) leaves as corrections need them, from 1 across all plants; and the number that each had."""
    pairs = (leaves > 0) * (leaves.astype(np.int64) << 32 | plants)
    distinct = np.union1d(pairs, [0])
    return np.searchsorted(distinct, pairs).astype(np.int32), distinct >> 32


def kept_numbers(before: Corrected, after: Corrected, numbers: np.ndarray) -> np.ndarray:
    """For each leaf after some steps, the number that most of it had, of the `numbers` of those before.

    Where leaves of one plant would share a number, the one with most points that stayed in that plant keeps
    it. The others, and leaves that are all new, follow the highest.
    """
    rows = np.flatnonzero((after.instances > 0) & (before.instances > 0))
    leaves, plants = after.instances[rows], after.plants[rows]
    wanted, owners = np.zeros((2, len(after.leaf_pins)), np.int64)
    wanted[leaves] = numbers[commonest(leaves, before.instances[rows])][leaves]
    owners[leaves] = plants
    by_claim = np.argsort(-np.bincount(leaves, plants == before.plants[rows], len(wanted)), kind="stable")
    keepers = by_claim[np.unique((owners << 32 | wanted)[by_claim], return_index=True)[1]]
    others = np.setdiff1d(np.arange(1, len(wanted)), keepers[wanted[keepers] > 0])
    wanted[others] = numbers.max() + 1 + np.arange(len(others))
    return np.asarray(wanted)


def nearest_ids(ids: np.ndarray, positions: np.ndarray, rows: np.ndarray, default: int) -> np.ndarray:
    """For each row, the id of about the nearest point that has one; `default` if no point has."""
    anchors = np.flatnonzero(ids)
    anchors = anchors[:: len(anchors) // ANCHORS + 1]
    if not len(anchors) or not len(rows):
        return np.full(len(rows), default, ids.dtype)
    tree = KDTree(positions[anchors], balanced_tree=False, compact_nodes=False)  # Quicker from afar.
    return np.asarray(ids[anchors[tree.query(positions[rows], eps=0.2)[1]]])


def undivided(plants: np.ndarray, organs: np.ndarray) -> np.ndarray:
    """(N,) plants, with each leaf or other organ given whole to the plant that has most of it."""
    owners = np.zeros(organs.max() + 1, plants.dtype)
    owners[organs] = plants
    is_divided = np.zeros(len(owners), bool)
    is_divided[organs[owners[organs] != plants]] = True
    rows = np.flatnonzero(is_divided[organs] & (organs > 0))
    whole = plants.copy()
    whole[rows] = commonest(organs[rows], plants[rows])[organs[rows]]
    return whole


def _has_role(state: Corrected, *roles: Role) -> np.ndarray:
    return np.isin(state.labels, [label.value for label in state.classes if label.role in roles])


def _with_leaves(state: Corrected, heights: np.ndarray) -> Corrected:
    """With the user's leaves among the model's, all numbered from the lowest up."""
    count, foliage = int(state.instances.max()), np.flatnonzero(_has_role(state, Role.LEAF))
    keys = _keys(state.instances[foliage], state.pins[foliage], count)
    numbers, instances = new_numbers(keys, heights[foliage]), np.zeros_like(state.instances)
    instances[foliage] = numbers[keys]
    leaf_pins = np.zeros(numbers.max() + 1, state.pins.dtype)
    own_keys = np.flatnonzero(numbers[count + 1 :]) + count + 1
    leaf_pins[numbers[own_keys]] = own_keys - count
    return replace(state, instances=instances, leaf_pins=leaf_pins)


def _plants(state: Corrected, positions: np.ndarray) -> np.ndarray:
    """(N,) plants. A point that was painted as part of a plant joins the nearest."""
    members = _has_role(state, Role.STEM, Role.LEAF, Role.ORGAN)
    plants = state.plants * members
    if state.plant_pins.any():
        plants[members] = _plant_numbers(plants[members], state.plant_pins[members])
    lacking = np.flatnonzero(members & state.painted & (plants == 0))
    plants[lacking] = nearest_ids(plants, positions, lacking, default=1)
    return undivided(plants, state.instances)


def _plant_numbers(plants: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """Plants keep their numbers. One of the model's whose number the user's has gets the next free one."""
    of_model = np.union1d(plants, [0])
    of_user = np.union1d(pins, [0])
    keys = _keys(np.searchsorted(of_model, plants), np.searchsorted(of_user, pins), len(of_model) - 1)
    numbers = np.concatenate([of_model, of_user[1:]])
    is_used = np.bincount(keys, minlength=len(numbers))[: len(of_model)] > 0
    clashing = np.flatnonzero(is_used & np.isin(of_model, of_user[1:]))
    numbers[clashing] = numbers.max() + 1 + np.arange(len(clashing))
    return np.asarray(numbers[keys])


def _keys(ids: np.ndarray, pins: np.ndarray, count: int) -> np.ndarray:
    """A key for each point's leaf or plant: the model's id up to `count`, and the user's above that.

    Another model outlines a corrected leaf a little differently. So that its fringe is not a leaf of its
    own, what is left of a leaf that is mostly pinned goes where most of that went. So too for plants.
    """
    pinned = pins > 0
    heirs = commonest(ids[pinned], pins[pinned])
    taken = np.flatnonzero(2 * np.bincount(ids[pinned])[1:] > np.bincount(ids)[1 : len(heirs)]) + 1
    keys = np.arange(count + 1, dtype=ids.dtype)
    keys[taken] = count + heirs[taken]
    return np.where(pinned, count + pins, keys[ids])
