"""From the parts of a scene to the fields of its points."""

from collections.abc import Sequence

import numpy as np

from petiole.simulation.parts import Organ, Part


def _numbered(wanted: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """(N,) ids 1..K for the points of those (P,) wanted parts that have any, and 0 for other points."""
    present = wanted & (np.bincount(owner, minlength=len(wanted)) > 0)
    return (present * np.cumsum(present)).astype(np.int32)[owner]


def label_fields(parts: Sequence[Part], owner: np.ndarray) -> dict[str, np.ndarray]:
    """The true labels of points, given the (N,) index of the part that each lies on."""
    organs = np.array([part.organ for part in parts], dtype=np.uint8)
    return {
        "true_class": organs[owner],
        "true_instance": _numbered(organs == Organ.LEAF, owner),
        "true_fruit": _numbered(organs == Organ.FRUIT, owner),
        "true_plant": np.array([part.plant for part in parts], dtype=np.int32)[owner],
    }
