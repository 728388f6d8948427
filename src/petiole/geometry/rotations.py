"""Rotations drawn at random."""

import numpy as np
from scipy.spatial.transform import Rotation


def random_rotation(rng: np.random.Generator) -> np.ndarray:
    """A (3, 3) rotation matrix, of which all are equally likely."""
    return np.asarray(Rotation.from_quat(rng.normal(size=4)).as_matrix())
