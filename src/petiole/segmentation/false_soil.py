"""A rough leaf can look like soil, but never plainly so. Where a scan has soil, most of it is plain."""

from collections.abc import Sequence

import numpy as np

_PLAIN = 0.9
_FEW = 0.02
_SMALL = 0.15


def without_false_soil(probabilities: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """(S, K) probabilities of the classes, with soil ruled out if there is little of it and none is plain."""
    is_soil = np.array(classes) == "soil"
    soil = probabilities[is_soil[probabilities.argmax(axis=1)]].max(axis=1)
    if not 0 < len(soil) < _SMALL * len(probabilities) or np.mean(soil > _PLAIN) > _FEW:
        return probabilities
    others = np.where(is_soil, 0, probabilities + 1e-9)
    return np.asarray(others / others.sum(axis=1, keepdims=True))
