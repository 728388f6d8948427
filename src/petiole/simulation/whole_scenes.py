"""A simulated scan of a whole scene, from a seed."""

from dataclasses import dataclass

import numpy as np

from petiole.simulation.cameras import range_images
from petiole.simulation.layouts import LAYOUTS, lay_out
from petiole.simulation.parts import Organ, Part, Surface, between
from petiole.simulation.scans import (
    NOTHING,
    Choices,
    Scan,
    draw,
    grain_of,
    recorded,
    require_extra,
    species_of,
    stream,
)
from petiole.simulation.sensors import ROUGH_SENSORS, SENSORS, STRAY, Scanner
from petiole.simulation.shapes import unit
from petiole.simulation.species import SCENE_WEIGHTS
from petiole.simulation.truth import Record

_SENSOR_SHARES = {
    "laser": 0.14,
    "photogrammetry": 0.12,
    "mesh": 0.06,
    "phone": 0.06,
    "blobby": 0.09,
    "field": 0.13,
    "camera": 0.28,
    "gantry": 0.12,
}
_USUAL_POINTS = (6_000, 90_000)
_POINTS_PER_GRAIN = (120, 1_200)  # On a square of plant one grain wide.
_FEWEST_POINTS = 200


@dataclass(frozen=True)
class SceneChoices(Choices):
    """What whole scenes are drawn from. Their `surroundings` are layouts."""

    SPECIES = SCENE_WEIGHTS
    SENSORS = _SENSOR_SHARES
    SURROUNDINGS = LAYOUTS
    PLANT_LIMITS = (1, 100)


def simulate_scene(seed: int, index: int = 0, choices: SceneChoices | None = None) -> Scan:
    """Scene number ``index`` of a seed's series. The same arguments give the same scan."""
    require_extra()
    choices, rng = choices or SceneChoices(), stream(seed, index, 2)
    species = species_of(seed, index, choices)
    sensor, layout = draw(rng, choices.SENSORS, choices.sensors), draw(rng, LAYOUTS, choices.surroundings)
    is_mixed = rng.random() < 0.12

    def next_species() -> str:
        return draw(rng, SCENE_WEIGHTS, choices.allowed_species) if is_mixed else species

    shown = 0
    while shown < _FEWEST_POINTS:  # A camera can look past a wiry plant, or at a wall in front of it.
        parts = [*lay_out(rng, layout, next_species, choices.plants), _VEIL, _HAZE, NOTHING]
        xyz, owner = _scan(rng, parts, sensor, choices.points)
        is_subject = np.array([part.plant > 0 or layout == "empty" for part in parts])
        shown = int(is_subject[owner].sum())
    haze = _haze(rng, xyz, only=layout == "empty")
    xyz, owner = np.vstack([xyz, haze]), np.append(owner, np.full(len(haze), len(parts) - 2))
    if layout == "empty" and len(haze) > _FEWEST_POINTS and rng.random() < 0.5:
        xyz, owner = xyz[-len(haze) :], owner[-len(haze) :]
    record = Record(seed=seed, index=index, choices=repr(choices), species="mixed" if is_mixed else species)
    return recorded(record, parts, xyz, owner, sensor, layout, step=grain_of(parts) / 500)


_HAZE = Part(np.empty((0, 3, 3)), Organ.SOIL)
_VEIL = Part(np.empty((0, 3, 3)), Organ.STEM_OR_LEAF)  # A camera's pixels that hang between parts of a plant.


def _scan(
    rng: np.random.Generator, parts: list[Part], sensor: str, points: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) points and the (N,) part of each. The last part takes those that lie on nothing."""
    surface, grain = Surface(parts), grain_of(parts)
    is_soil = np.array([part.organ == Organ.SOIL for part in parts])
    on_plant = ~is_soil[surface.owner]
    subject = on_plant if on_plant.any() else ~on_plant
    area, other_area = surface.areas[subject].sum(), surface.areas[~subject].sum()
    usual = area / grain**2 * between(rng, _POINTS_PER_GRAIN)
    if sensor in ("camera", "gantry"):
        aim = surface.sample(rng, 500, subject)[0]
        pixels = points or int(np.clip(8 * usual, 50_000, 140_000))
        xyz, owner, flying = range_images(rng, surface, aim, grain, pixels, gantry=sensor == "gantry")
        return xyz, np.where(flying & ~is_soil[owner], parts.index(_VEIL), owner)
    # Surroundings get up to a few times the plants' points, however wide they are.
    density = np.where(subject, 1, min(1, between(rng, (0.7, 4)) * area / max(other_area, 1e-12)))
    usual *= (surface.areas * density).sum() / area * (0.2 if sensor in ROUGH_SENSORS else 1)
    scanner = Scanner(
        rng, (SENSORS | ROUGH_SENSORS)[sensor], surface, grain, grounded=bool(is_soil[:-2].any())
    )
    xyz, owner = scanner.scan(points or int(np.clip(usual, *_USUAL_POINTS)), density)
    return xyz, np.where(owner == STRAY, len(parts) - 1, owner)


def _haze(rng: np.random.Generator, xyz: np.ndarray, only: bool) -> np.ndarray:
    """(M, 3) points on no surface, if any: a far shell of sky, or, in a scene without plants, fog."""
    if rng.random() > (0.35 if only else 0.04):
        return np.zeros((0, 3))
    count, radius = round(len(xyz) * between(rng, (0.05, 0.6))), np.ptp(xyz, axis=0).max()
    if only and rng.random() < 0.7:
        fog = rng.uniform(-1, 1, (count, 3)) if rng.random() < 0.6 else rng.normal(0, 0.5, (count, 3))
        return np.asarray(xyz.mean(axis=0) + radius * fog * np.exp(rng.normal(0, 0.3, 3)))
    shell = unit(rng.normal(size=(count, 3))) * rng.lognormal(0, between(rng, (0.001, 0.1)), (count, 1))
    return np.asarray(
        xyz.mean(axis=0) + radius * between(rng, (1.5, 12)) * shell[shell[:, 2] > rng.uniform(-2, 0)]
    )
