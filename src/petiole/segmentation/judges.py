"""Very small networks that weigh a few dozen cues. Each has a recipe of its name in recipes/."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load

Weights = Mapping[str, np.ndarray]


@cache
def bundled(name: str) -> Weights:
    return load(files(__package__).joinpath(f"{name}.v1.safetensors").read_bytes())


def judge(features: np.ndarray, weights: Weights) -> np.ndarray:
    """(N,) scores of (N, F) features."""
    hidden = (features @ weights["first"] + weights["first_bias"]).clip(0)
    return np.asarray((hidden @ weights["second"] + weights["second_bias"]).clip(0) @ weights["last"])
