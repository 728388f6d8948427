"""What people put beside a plant: tags, scale markers and sticks. Each rests on the origin, with z up."""

import numpy as np

from petiole.simulation.parts import between
from petiole.simulation.shapes import Pose, arc, footprint, heading, lathe, triangulate, tube


def tag(rng: np.random.Generator, size: float) -> np.ndarray:
    """(T, 3, 3): a label for a plant of this size, stuck in the soil: a strip, or a card on a stick."""
    height = size * between(rng, (0.1, 0.5))
    if rng.random() < 0.65:
        width = height * between(rng, (0.1, 0.45))
        outline = [(width * rng.uniform(0.3, 1), 0), (width, 0.15 * height), (width, height)]
    else:
        stick, card = height * between(rng, (0.03, 0.15)), height * between(rng, (0.3, 0.9))
        neck = height * rng.uniform(0.45, 0.8)
        outline = [(stick, 0), (stick, neck), (card, neck), (card, height)]
    azimuth, (widths, heights) = rng.uniform(0, 2 * np.pi), np.transpose(outline)
    spine = np.outer(heights, heading(azimuth, np.pi / 2 + rng.normal(0, 0.2)))
    across = np.outer(widths / 2, heading(azimuth + np.pi / 2, 0.0))
    return triangulate(np.stack([spine - across, spine + across], axis=1))


def marker(rng: np.random.Generator, size: float) -> np.ndarray:
    """(T, 3, 3): a ball, a box or a can, as give a scan its scale."""
    radius, style = size * between(rng, (0.04, 0.2)), rng.random()
    if style < 0.4:
        latitude = np.linspace(np.pi / 2, -rng.uniform(0.6, 1.4), 17)
        profile = np.column_stack([np.cos(latitude), 1 + np.sin(latitude)])
        return radius * triangulate(lathe(footprint(rng, 2), profile))
    height = between(rng, (0.3, 3.5))
    plan = footprint(rng, 2) if style < 0.55 else footprint(rng, 60, stretch=between(rng, (1, 2)))
    return radius * triangulate(lathe(plan, [(0, height), (1, height), (1, 0)]))


def stick(rng: np.random.Generator, size: float) -> np.ndarray:
    """(T, 3, 3): a piece of straw or hose that lies on the ground."""
    radius, length = size * between(rng, (0.003, 0.015)), size * between(rng, (0.1, 0.8))
    start = Pose(np.array([0, 0, radius]), rng.uniform(0, 2 * np.pi), 0.0)
    return tube(arc(start, length, sway=rng.normal(0, 0.3)), radius, radius)
