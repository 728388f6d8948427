"""Plausible colours for labelled points.

They tell a plant from its surroundings fairly well and one organ from another poorly, as real colours do.
"""

import numpy as np

from petiole.simulation.parts import Organ, between
from petiole.simulation.shapes import ripple

# Red, green and blue from 0 to 1, each with how often it is drawn.
_FOLIAGE = {
    (0.25, 0.45, 0.15): 0.36,
    (0.42, 0.55, 0.16): 0.22,
    (0.16, 0.27, 0.12): 0.15,
    (0.35, 0.48, 0.38): 0.13,  # Waxy.
    (0.62, 0.58, 0.25): 0.06,  # Ripe or starved.
    (0.5, 0.4, 0.26): 0.04,  # Dry.
    (0.33, 0.18, 0.22): 0.04,  # Red varieties.
}
_STEMS = {(0.5, 0.56, 0.28): 0.55, (0.36, 0.27, 0.18): 0.3, (0.4, 0.22, 0.24): 0.15}
_FRUITS = {(0.75, 0.18, 0.12): 0.3, (0.76, 0.66, 0.3): 0.35, (0.88, 0.87, 0.82): 0.15, (0.4, 0.28, 0.18): 0.2}
_SURROUNDINGS = {
    (0.3, 0.21, 0.14): 0.27,  # Soil.
    (0.55, 0.46, 0.35): 0.11,  # Dry soil, wood and cardboard.
    (0.09, 0.09, 0.1): 0.18,
    (0.5, 0.5, 0.52): 0.14,
    (0.85, 0.85, 0.83): 0.12,
    (0.7, 0.37, 0.23): 0.07,  # Terracotta.
    (0.15, 0.3, 0.65): 0.05,
    (0.22, 0.4, 0.2): 0.06,  # Moss, and green plastic.
}
_DARKEST = 0.01  # Black stands for no colour.


def paint(
    rng: np.random.Generator, xyz: np.ndarray, organs: np.ndarray, things: np.ndarray, grain: float
) -> np.ndarray:
    """(N, 3) float32 red, green and blue from 0 to 1.

    Args:
        organs: (N,) each point's `Organ`.
        things: (N,) the number, from 0, of the leaf or other object that it lies on.
        grain: The size of a typical leaf.
    """
    count, green = int(things.max(initial=0)) + 1, _draw(rng, _FOLIAGE, 1)[0]
    stem = _draw(rng, _STEMS, 1)[0] if rng.random() < 0.3 else green * rng.uniform(0.9, 1.2)
    fruit = _draw(rng, _FRUITS, 1)[0] if rng.random() < 0.5 else stem
    colours = np.tile(green, (len(xyz), 1))
    colours[np.isin(organs, (Organ.STEM, Organ.STEM_OR_FRUIT, Organ.SOIL_OR_STEM))] = stem
    colours[organs == Organ.FRUIT] = fruit
    withered = (rng.random(count) < rng.uniform(-0.3, 0.2))[things] & (organs == Organ.LEAF)
    colours[withered] = np.array([0.6, 0.52, 0.22]) * rng.uniform(0.6, 1.2)
    colours *= np.exp(rng.normal(0, 0.05, (count, 1)))[things]

    ground = organs == Organ.SOIL
    patches = (ripple(rng, xyz[ground], grain * between(rng, (2, 20))) > rng.uniform(0, 2.5)).astype(int)
    colours[ground] = _draw(rng, _SURROUNDINGS, 2 * count)[2 * things[ground] + patches]

    shade = between(rng, (0.05, 0.35)) * ripple(rng, xyz, grain * between(rng, (1, 8)))
    shade += between(rng, (0.02, 0.2)) * ripple(rng, xyz, grain * between(rng, (0.15, 0.8)))
    tint = between(rng, (0.01, 0.12)) * ripple(rng, xyz, grain * between(rng, (0.5, 5)))
    colours *= np.exp(shade[:, None] + tint[:, None] * rng.normal(0, 1, 3))
    colours += rng.normal(0, between(rng, (0.003, 0.03)), colours.shape)
    return np.asarray(colours.clip(_DARKEST, 1), np.float32)


def _draw(
    rng: np.random.Generator, palette: dict[tuple[float, float, float], float], count: int
) -> np.ndarray:
    """(count, 3) colours near those of a palette."""
    chosen = np.array(list(palette))[rng.choice(len(palette), count, p=list(palette.values()))]
    return np.asarray(chosen * np.exp(rng.normal(0, 0.15, (count, 1)) + rng.normal(0, 0.07, (count, 3))))
