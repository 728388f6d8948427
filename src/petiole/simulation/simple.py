"""A tidy potted plant that needs nothing but NumPy."""

import numpy as np

from petiole.core.cloud import Cloud
from petiole.simulation.habits import Habit
from petiole.simulation.herbs import herb
from petiole.simulation.labels import label_fields
from petiole.simulation.parts import Organ, Part, Surface
from petiole.simulation.shapes import ripple
from petiole.simulation.surroundings import flowerpot

_HABIT = Habit(
    blade=(0.1, 0.12),
    nodes=(7, 9),
    aspect=(0.52, 0.65),
    petiole=(0.4, 0.55),
    internode=(0.3, 0.38),
    bare=(0.6, 0.8),
    stem=(0.028, 0.034),
    stalk=(0.012, 0.015),
    elevation=(0.55, 0.95),
    droop=(0.4, 0.8),
    cup=(-0.4, 0.0),
    crumple=(0.008, 0.015),
)
_COLOURS = {Organ.SOIL: (74, 56, 42), Organ.STEM: (128, 156, 74), Organ.LEAF: (62, 132, 56)}
_TERRACOTTA = (184, 102, 66)
_NOISE = 1e-4  # Metres.


def simple_plant(seed: int = 0, points: int = 40_000, soil: bool = True) -> Cloud:
    """A broad-leaved plant about 35 cm tall, in metres, z up, with the stem's base at the origin.

    Its fields are ``true_class``, ``true_instance`` and 8-bit colour. ``soil=False`` leaves out the pot.
    """
    rng = np.random.default_rng(seed)
    parts: list[Part] = herb(rng, _HABIT)
    colours = [_COLOURS[part.organ] for part in parts]
    if soil:
        parts += flowerpot(rng, radius=0.055)
        colours += [_COLOURS[Organ.SOIL], _TERRACOTTA]
    surface = Surface(parts)
    density = np.array([0.4 if part.organ == Organ.SOIL else 1.0 for part in parts])
    xyz, faces = surface.sample(rng, points, density[surface.owner])
    order = rng.permutation(points)
    xyz, owner = xyz[order] + rng.normal(0, _NOISE, xyz.shape), surface.owner[faces[order]]
    shade = 1 + 0.07 * ripple(rng, xyz, 0.04) + rng.normal(0, 0.03, points)
    red, green, blue = (np.array(colours)[owner].T * shade).clip(0, 255).astype(np.uint8)
    labels = label_fields(parts, owner)
    fields = {name: labels[name] for name in ("true_class", "true_instance")}
    return Cloud(xyz, {"red": red, "green": green, "blue": blue, **fields})
