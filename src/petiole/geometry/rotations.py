"""Rotations drawn at random."""

import numpy as np
from scipy.spatial.transform import Rotation


def random_rotation(rng: np.random.Generator) -> np.ndarray:
    """A (3, 3) rotation matrix, of which all are equally likely."""
    return np.asarray(Rotation.from_quat(rng.normal(size=4)).as_matrix())


def turn_about_z(angle: float) -> np.ndarray:
    """(3, 3) matrix: ``xyz @ matrix`` is turned anticlockwise by `angle` radians, as seen from above."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
