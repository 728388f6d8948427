"""Arithmetic on a few hundred vectors, where NumPy's general functions spend their time on set-up."""

import numpy as np


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N,) dot products of matching rows."""
    return np.asarray(np.einsum("ij,ij->i", a, b))


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Dot products of (3, ...) vectors."""
    return np.asarray(np.add.reduce(a * b))


def norms(vectors: np.ndarray) -> np.ndarray:
    """Lengths of (3, ...) vectors."""
    return np.sqrt(np.add.reduce(vectors * vectors))


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Cross products of (3, ...) vectors."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def angle_between(a: np.ndarray, b: np.ndarray) -> float:
    """In degrees, between two (3,) vectors; NaN if one is zero."""
    sine, cosine = norms(cross(a, b)), a @ b
    return float(np.degrees(np.arctan2(sine, cosine))) if sine or cosine else np.nan


def middle_value(values: np.ndarray) -> float:
    """The median of (N,) values; the upper one if N is even."""
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])
