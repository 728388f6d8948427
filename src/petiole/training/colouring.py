"""The colours of a training crop: mostly none, sometimes false, and never exact.

A network that could rely on simulated colour would do worse on a real scan with colour than without it.
"""

import numpy as np
from numpy.random import Generator

from petiole.simulation.colours import paint
from petiole.simulation.parts import Organ, between
from petiole.simulation.shapes import ripple

_FALSE = 0.15  # The share of coloured crops that show a ramp, a constant or grey, as viewers save them.
_MOTTLED = 0.85  # The share in which colour does not tell stem from leaf, as it seldom does in real scans.
_DARK_PLANTS = 0.4  # A scanner that is exposed for a white pot or bench gives nearly black leaves.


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
    if rng.random() < _MOTTLED:
        colours = _mottled(xyz, colours, kinds, rng)
    if rng.random() < _DARK_PLANTS:
        colours[kinds != Organ.SOIL] *= between(rng, (0.2, 0.8))
    bleeding = neighbours[:, : round(between(rng, (1, neighbours.shape[1])))]
    colours = colours[bleeding].mean(axis=1)
    grey = colours.mean(axis=1, keepdims=True)
    colours = grey + (colours - grey) * between(rng, (0.4, 1.6))
    exposure = np.exp(rng.normal(0, 0.35) + rng.normal(0, 0.08, 3))
    if rng.random() < 0.08:  # Some scanners write reflectance, which is very dark.
        exposure *= between(rng, (0.1, 0.5))
    return np.asarray((colours.clip(0.004) ** between(rng, (0.7, 1.4)) * exposure).clip(0.004, 1))


def _mottled(xyz: np.ndarray, colours: np.ndarray, kinds: np.ndarray, rng: Generator) -> np.ndarray:
    """The colours, with the stem's and the leaves' tones spread over both, in patches."""
    stem, leaf = kinds == Organ.STEM, kinds == Organ.LEAF
    if not (stem.any() and leaf.any()):
        return colours
    tones = np.array([colours[kind].mean(axis=0, dtype=np.float32) for kind in (leaf, stem)]) + 0.01
    in_patch = ripple(rng, xyz, between(rng, (15, 80))) > rng.uniform(0, 2)
    change = tones[in_patch.astype(int)] / tones[stem.astype(int)]
    return np.where((stem | leaf)[:, None], colours * change, colours)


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
