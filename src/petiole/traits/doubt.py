"""How much a plant's labels deserve a second look."""

import numpy as np


def doubt(labels: np.ndarray, confidence: np.ndarray, flagged: float) -> float:
    """0 to 1: one less the mean IoU that the model's own confidence predicts for (N,) points of a plant.

    Labels from elsewhere have no confidence. Their doubt is the share of blades that are ``flagged``.
    """
    known = np.isfinite(confidence)
    if not known.any():
        return flagged
    counts = np.bincount(labels[known])
    right = np.bincount(labels[known], confidence[known].clip(0, 1))[counts > 0]
    wrong = counts[counts > 0] - right
    return float(1 - np.mean(right / (right + wrong.sum() + 1e-12)))
