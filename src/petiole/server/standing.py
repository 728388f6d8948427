"""A scan's labels as they stand: a model's, with the corrections, the crop and the tray's grid."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.core.classes import PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.result import Segmentation
from petiole.geometry.numbering import commonest
from petiole.segmentation.corrections import Corrected, corrected, uncorrected
from petiole.server.history import History
from petiole.server.labelling import Labelling, load_labelling
from petiole.server.scan import Scan
from petiole.server.view import View, load_view


@dataclass(frozen=True, eq=False)
class Standing:
    """What the page shows and the tools work on.

    Attributes:
        positions: (N, 3) view coordinates.
        drawn: (D,) the row of each drawn point.
    """

    labelling: Labelling
    history: History
    state: Corrected
    positions: np.ndarray
    drawn: np.ndarray


def load_corrected(scan: Scan, history: History, positions: np.ndarray) -> tuple[Labelling, Corrected]:
    """A scan's labelling, and what its corrections make of it. `positions` are its (N, 3) points."""
    labelling, arrays = load_labelling(scan, "labels", "instances", "plant_ids", "confidence")
    state = uncorrected(labelling.classes, *arrays)
    return labelling, corrected(state, history.steps(), positions, labelling.up) if history.done else state


def load_standing(scan: Scan) -> Standing:
    history, choices = History(scan), scan.choices
    view, (positions, drawn) = load_view(scan, "positions", "rows")
    labelling, state = load_corrected(scan, history, positions)
    if choices.crop:
        outside = _outside(choices.crop, view, positions)
        for values in (state.labels, state.instances, state.plants):
            values[outside] = 0
    standing = Standing(labelling, history, state, positions, drawn)
    return _on_grid(standing, choices.grid) if choices.grid else standing


def _outside(crop: tuple[float, ...], view: View, positions: np.ndarray) -> np.ndarray:
    low, high = (np.sort(np.reshape(crop, (2, 3)), axis=0) - view.origin) / view.scale
    return np.asarray(~((positions >= low) & (positions <= high)).all(axis=1))


def _on_grid(standing: Standing, grid: str) -> Standing:
    """With each plant's position as its number. The drawn points are enough to tell that by."""
    from petiole.tracking.grid import Grid  # Loads Polars.

    state, rows = standing.state, np.unique(standing.drawn)
    sample = Segmentation(
        Cloud(standing.positions[rows]),
        state.labels[rows],
        state.confidence[rows],
        {PLANT_ID: state.plants[rows]},
        standing.labelling.up,
        state.classes,
    )
    try:
        positions = Grid.parse(grid).number(sample).plant_ids
    except CloudError:  # Measuring says why.
        return standing
    known, plants = np.unique(state.plants, return_inverse=True)
    numbers = commonest(plants[rows], positions)
    numbers.resize(len(known), refcheck=False)
    return replace(standing, state=replace(state, plants=numbers[plants]))
