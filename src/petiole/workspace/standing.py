"""A scan's labels as they stand: a model's, with the corrections, the crop and the tray's grid."""

from dataclasses import dataclass, replace
from functools import reduce
from threading import Timer

import numpy as np

from petiole.core.classes import PLANT_ID, LabelClass
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.geometry.numbering import commonest
from petiole.segmentation.corrections import (
    Corrected,
    corrected,
    distinct_leaves,
    kept_numbers,
    uncorrected,
    with_class,
)
from petiole.workspace.history import History
from petiole.workspace.labelling import Labelling, load_labelling
from petiole.workspace.scan import Scan
from petiole.workspace.view import load_view

_KEPT_SECONDS = 30  # Longer than most pauses between strokes. It takes about 40 bytes a point.
_recent: dict[object, "Standing"] = {}


@dataclass(frozen=True, eq=False)
class Standing:
    """What the page shows and the tools work on.

    Attributes:
        leaf_numbers: The number in the tables of each of the state's leaves.
        positions: (N, 3) view coordinates; NaN for points that no tool may change.
        drawn: (D,) the row of each drawn point.
    """

    labelling: Labelling
    history: History
    state: Corrected
    leaf_numbers: np.ndarray
    positions: np.ndarray
    drawn: np.ndarray

    def palette(self, added: tuple[LabelClass, ...]) -> tuple[LabelClass, ...]:
        """Its classes and the user's, with the values that they have or would get."""
        return reduce(with_class, added, self.state.classes)


def load_corrected(scan: Scan) -> Standing:
    """A scan's labels with its corrections alone."""
    labelling, arrays = load_labelling(scan, "labels", "instances", "plant_ids", "confidence")
    labels, leaves, plants, confidence = arrays
    history, (_, (positions, drawn)) = History(scan), load_view(scan, "positions", "rows")
    own, steps = labelling.leaf_numbers, history.steps()
    if not (own or labelling.repeatable):  # Format 1 kept a file's numbers, even if plants share them.
        distinct, numbers = distinct_leaves(leaves, plants)
        if len(set(numbers)) < len(numbers):
            leaves, own, steps = distinct, numbers.tolist(), history.steps(plants)
    given = uncorrected(labelling.classes, labels, leaves, plants, confidence)
    state = corrected(given, steps, positions, labelling.up) if history.done else given
    numbers = np.array(own or range(len(state.leaf_pins)))
    if own and history.done:
        numbers = kept_numbers(given, state, numbers)
    return Standing(labelling, history, state, numbers.astype(np.int32), positions, drawn)


def load_standing(scan: Scan) -> Standing:
    standing, choices = load_corrected(scan), scan.choices
    if choices.crop:
        view, state = load_view(scan)[0], standing.state
        low, high = (np.sort(np.reshape(choices.crop, (2, 3)), axis=0) - view.origin) / view.scale
        outside = ~((standing.positions >= low) & (standing.positions <= high)).all(axis=1)
        state.labels[outside] = state.instances[outside] = state.plants[outside] = 0
        standing.positions[outside] = np.nan
    return _on_grid(standing, choices.grid) if choices.grid else standing


def recent_standing(scan: Scan) -> Standing:
    """As `load_standing`. The last is kept for a while, since the next correction starts from it."""
    key = (scan.home, History(scan).revision(), scan.choices)
    if not (standing := _recent.get(key)):
        _recent.clear()
        _recent[key] = standing = load_standing(scan)
        timer = Timer(_KEPT_SECONDS, _recent.pop, [key, None])
        timer.daemon = True
        timer.start()
    return replace(standing, history=History(scan))


def _on_grid(standing: Standing, grid: str) -> Standing:
    """With each plant's position as its number. The drawn points are enough to tell that by."""
    from petiole.tracking.grid import Grid  # Loads Polars.

    state, rows = standing.state, np.unique(standing.drawn)
    cloud, ids = Cloud(standing.positions[rows]), {PLANT_ID: state.plants[rows]}
    up = standing.labelling.up
    sample = Segmentation(cloud, state.labels[rows], state.confidence[rows], ids, up, state.classes)
    try:
        positions = Grid.parse(grid).number(sample).plant_ids
    except CloudError:  # Measuring says why.
        return standing
    known, plants = np.unique(state.plants, return_inverse=True)
    numbers = commonest(plants[rows], positions)
    numbers.resize(len(known), refcheck=False)
    return replace(standing, state=replace(state, plants=numbers[plants]))
