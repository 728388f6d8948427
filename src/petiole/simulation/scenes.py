"""One plant or a row of them, in their surroundings."""

from dataclasses import replace

import numpy as np

from petiole.simulation import surroundings
from petiole.simulation.parts import Organ, Part, Surface, between
from petiole.simulation.shapes import Pose, arc, heading, tube
from petiole.simulation.species import grow

_MAX_BLADES = (45, 150)  # More would leave each too few of a scan's points.


def scene(rng: np.random.Generator, species: str, setting: str, plants: int) -> list[Part]:
    """The parts of a row of plants of one species. ``setting`` is a kind of surroundings, or ``none``."""
    max_blades = round(between(rng, _MAX_BLADES) / plants)
    grown = _alike([grow(rng, species, max_blades) for _ in range(plants)])
    corners = [np.concatenate([part.triangles for part in plant]).reshape(-1, 3) for plant in grown]
    extent = np.mean([np.ptp(points, axis=0) for points in corners], axis=0)
    # A wiry plant gets the surroundings of a smaller one, or it would be lost among their points.
    size = min(extent.max(), 2.0 * np.sqrt(np.mean([Surface(plant).areas.sum() for plant in grown])))
    gap = extent[:2].mean() * rng.uniform(0.6, 1.3)
    if setting == "pot":
        pot = surroundings.build(rng, setting, size)
        sites = _row(rng, plants, max(gap, 1.2 * np.ptp(pot.triangles[..., :2])))
        ground = [pot.moved(site) for site in sites]
    else:
        sites = _row(rng, plants, gap)
        ground = [] if setting == "none" else [surroundings.build(rng, setting, size, gap * (plants - 1) / 2)]
        sites = np.array([_settled(site, ground[0]) for site in sites]) if ground and plants > 1 else sites
    if ground and extent[2] > extent[:2].max() and rng.random() < 0.1:
        ground.append(_stake(rng, extent[2], size).moved(sites[0]))
    placed = enumerate(zip(grown, sites, strict=True), 1)
    return [
        replace(part.moved(site), plant=number) for number, (plant, site) in placed for part in plant
    ] + ground


def _alike(plants: list[list[Part]]) -> list[list[Part]]:
    """Plants scaled most of the way to one size, as if sown on one day."""
    sizes = np.sqrt([Surface(plant).areas.sum() for plant in plants])
    factors = (sizes[0] / sizes) ** 0.7
    return [[part.scaled(factor) for part in plant] for plant, factor in zip(plants, factors, strict=True)]


def _row(rng: np.random.Generator, plants: int, gap: float) -> np.ndarray:
    """(plants, 3) places along a line through the origin."""
    offsets = (np.arange(plants) - (plants - 1) / 2) * gap
    return offsets[:, None] * heading(rng.uniform(0, np.pi), 0.0)


def _settled(site: np.ndarray, ground: Part) -> np.ndarray:
    """A (3,) place, lowered or raised to the soil."""
    corners = ground.triangles.reshape(-1, 3)
    nearest = np.linalg.norm(corners - site, axis=1).argmin()
    return np.append(site[:2], corners[nearest, 2])


def _stake(rng: np.random.Generator, height: float, size: float) -> Part:
    """A cane beside the stem."""
    foot = np.append(rng.normal(0, 0.04 * size, 2), -0.02 * size)
    cane = arc(
        Pose(foot, rng.uniform(0, np.pi), np.pi / 2 + rng.normal(0, 0.04)), height * rng.uniform(0.6, 1.1)
    )
    radius = height * between(rng, (0.003, 0.009))
    return Part(tube(cane, radius, radius), Organ.SOIL)
