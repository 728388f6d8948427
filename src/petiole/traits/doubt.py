"""How much a plant's labels deserve a second look."""

import numpy as np

RARE = 0.01  # A class with a smaller share of the points is a speck.


def doubt(labels: np.ndarray, confidence: np.ndarray, flagged: float) -> float:
    """0 to 1: one less the mean IoU that the model's own confidence predicts for the (N,) points of a plant.

    Each expected mistake counts against every class, as most are swaps of stem and leaf. Beyond the two
    commonest, rare classes are left out: a speck of fruit must not outweigh the plant.

    Labels from elsewhere have no confidence. Their doubt is the share of blades that are ``flagged``.
    """
    known = np.isfinite(confidence)
    if not known.any():
        return flagged
    counts = np.bincount(labels[known])
    right = np.bincount(labels[known], confidence[known].clip(0, 1))
    wrong = counts.sum() - right.sum()
    counted = counts >= min(RARE * counts.sum(), np.sort(counts[counts > 0])[-2:].min())
    return float(1 - np.mean(right[counted] / (right[counted] + wrong)))
