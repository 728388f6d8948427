"""Confidence that means what it says: of the points labelled with 0.9, nine in ten are right."""

import numpy as np
from scipy.special import expit, log_expit, logit

_SUREST = 1 - 1e-6  # Keeps the log odds finite.


def calibrated(confidence: np.ndarray, temperature: float) -> np.ndarray:
    """(N,) probabilities with their log odds divided by the temperature."""
    return np.asarray(expit(_log_odds(confidence) / temperature))


def fit_temperature(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    """The temperature under which (N,) confidences best predict which labels are `right`.

    It never raises confidence: a stranger's scans are harder than clouds held out from the training sources.
    """
    from scipy.optimize import minimize_scalar  # Slow to import, and only training needs it.

    signed = np.where(right, 1, -1) * _log_odds(confidence)
    best = minimize_scalar(lambda temperature: -weights @ log_expit(signed / temperature), bounds=(1, 4))
    return float(best.x)


def _log_odds(confidence: np.ndarray) -> np.ndarray:
    return np.asarray(logit(np.minimum(confidence, _SUREST, dtype=np.float64)))
