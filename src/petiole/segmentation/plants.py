"""Split a cloud into plants."""

import numpy as np

from petiole.up import Up


def split_plants(
    xyz: np.ndarray, soil: np.ndarray, stem: np.ndarray, leaf_ids: np.ndarray, up: Up
) -> np.ndarray:
    """(N,) int32 plants, 1..P; soil gets 0."""
    return (~soil).astype(np.int32)
