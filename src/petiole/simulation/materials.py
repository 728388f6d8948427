"""The colours of simulated organs, pots and turntables. Textures are solid: they need no map of a surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from petiole.geometry.rotations import random_rotation
from petiole.simulation.parts import Organ, Part

Colour = tuple[float, float, float]

_CELLS = 96
_POT_COLOURS = ((0.72, 0.38, 0.24), (0.72, 0.38, 0.24), (0.2, 0.2, 0.22), (0.8, 0.78, 0.72))
_FRUIT_COLOURS = ((0.75, 0.2, 0.13), (0.5, 0.62, 0.25), (0.78, 0.68, 0.3))


@dataclass(frozen=True)
class Material:
    """An RGB colour in 0..1, and how strongly fine speckles, broad blotches and pale veins vary it."""

    colour: Colour
    speckle: float
    blotch: float
    veins: float = 0.0


SOIL = Material((0.3, 0.22, 0.16), speckle=0.3, blotch=0.15)
CORK = Material((0.66, 0.62, 0.56), speckle=0.14, blotch=0.17, veins=-0.45)
RIM = Material((0.45, 0.46, 0.5), speckle=0.14, blotch=0.12)


def pot_material(rng: np.random.Generator) -> Material:
    """Terracotta, or black or white plastic."""
    return Material(_POT_COLOURS[rng.integers(len(_POT_COLOURS))], speckle=0.08, blotch=0.08)


def plant_materials(rng: np.random.Generator, parts: Sequence[Part]) -> list[Material]:
    """A material for each part. The leaves are all but the same green, as on a real plant."""
    green = np.array([rng.uniform(0.22, 0.42), rng.uniform(0.48, 0.62), rng.uniform(0.14, 0.28)])
    stem = green * rng.uniform((1.0, 0.9, 0.9), (1.4, 1.15, 1.3))
    fruit = np.array(_FRUIT_COLOURS[rng.integers(len(_FRUIT_COLOURS))])
    colours = {Organ.STEM: stem, Organ.FRUIT: fruit, Organ.STEM_OR_FRUIT: stem}
    return [
        Material(
            tuple(colours.get(part.organ, green) * rng.normal(1, 0.03) * rng.normal(1, 0.015, 3)),
            speckle=0.06,
            blotch=0.05,
            veins=0.2 * (part.organ == Organ.LEAF),
        )
        for part in parts
    ]


class Paint:
    """The materials of a scene's parts, with speckles about `grain` across."""

    def __init__(self, rng: np.random.Generator, materials: Sequence[Material], grain: float) -> None:
        noise = gaussian_filter(rng.normal(size=(_CELLS,) * 3).astype(np.float32), 1.0, mode="wrap")
        self._noise = np.pad(noise / noise.std(), (0, 1), mode="wrap")
        self._frames = [random_rotation(rng) / (grain * cell) for cell in (0.3, 1.7)]
        self._colours = np.array([m.colour for m in materials], np.float32)
        self._strengths = np.array([(m.speckle, m.blotch, m.veins) for m in materials], np.float32)

    def __call__(self, xyz: np.ndarray, owner: np.ndarray) -> np.ndarray:
        """(N, 3) colours at (N, 3) places on the (N,) parts."""
        fine, broad = (
            map_coordinates(self._noise, (xyz @ frame).T % _CELLS, order=1) for frame in self._frames
        )
        speckle, blotch, veins = self._strengths[owner].T
        shade = 1 + speckle * fine + blotch * broad + veins * np.exp(-((broad / 0.2) ** 2))
        return np.asarray(self._colours[owner] * shade[:, None])
