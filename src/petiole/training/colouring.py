"""The colours of a training crop: mostly none, sometimes false, and never exact.

A network that could rely on simulated colour would do worse on a real scan with colour than without it.
"""

import numpy as np
from numpy.random import Generator

from petiole.simulation.colours import paint
from petiole.simulation.parts import between

_FALSE = 0.15  # The share of coloured crops that show a ramp, a constant or grey, as viewers save them.


def crop_colours(
    xyz: np.ndarray,
    own: np.ndarray,
    kinds: np.ndarray,
    organs: np.ndarray,
    neighbours: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """(N, 3) colours for N voxels, as some camera might give them.

    Args:
        own: (N, 3) their own colours. Those that are black are painted.
        kinds: (N,) their classes, as the simulator's `Organ`.
        neighbours: (N, K) nearest first.
    """
    colours, unknown = own.copy(), ~own.any(axis=1)
    if unknown.any():
        colours[unknown] = paint(rng, xyz[unknown], kinds[unknown], organs[unknown], grain=20.0)
    if rng.random() < _FALSE:
        return _false_colours(xyz, colours, rng)
    bleeding = neighbours[:, : round(between(rng, (1, neighbours.shape[1])))]
    colours = colours[bleeding].mean(axis=1)
    grey = colours.mean(axis=1, keepdims=True)
    colours = grey + (colours - grey) * between(rng, (0.4, 1.6))
    exposure = np.exp(rng.normal(0, 0.35) + rng.normal(0, 0.08, 3))
    if rng.random() < 0.08:  # Some scanners write reflectance, which is very dark.
        exposure *= between(rng, (0.1, 0.5))
    return np.asarray((colours.clip(0.004) ** between(rng, (0.7, 1.4)) * exposure).clip(0.004, 1))


def _false_colours(xyz: np.ndarray, colours: np.ndarray, rng: Generator) -> np.ndarray:
    style = rng.integers(4)
    if style == 0:
        return np.tile(rng.random(3) if rng.random() < 0.6 else np.ones(3), (len(xyz), 1))
    if style == 1:
        return np.repeat(colours @ rng.dirichlet(np.ones(3))[:, None], 3, axis=1)
    if style == 2:
        return np.asarray(colours[:, rng.permutation(3)])
    along = xyz @ rng.normal(size=3)
    return np.asarray(0.5 + 0.49 * np.sin(along[:, None] / (along.std() + 1) + rng.uniform(0, 2 * np.pi, 3)))
