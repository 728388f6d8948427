"""The directions in which points spread."""

import numpy as np


def principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (3,) standard deviations of (3, N) points, the greatest first, and their axes as (3, 3) columns."""
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    return np.sqrt(np.maximum(variances[::-1], 0)), axes[:, ::-1]
