"""A simulated scan, from a seed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar

import numpy as np
from scipy.spatial import KDTree

from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError
from petiole.simulation.colours import paint
from petiole.simulation.labels import label_fields
from petiole.simulation.parts import Organ, Part, Surface, between
from petiole.simulation.scenes import scene
from petiole.simulation.sensors import SENSORS, STRAY, Scanner
from petiole.simulation.species import WEIGHTS
from petiole.simulation.surroundings import SHARES
from petiole.simulation.truth import Record, Truth, leaf_truths, plant_truths

POINT_LIMITS = (1_000, 20_000_000)
_USUAL_POINTS = (8_000, 40_000)  # About the sizes of published, labelled clouds.
_POINTS_PER_LEAF = (650, 1_900)
_LEAFLESS_GRAIN = 0.02  # Metres. It stands in for the size of a leaf.
_STEPS_BETWEEN_POINTS = 5  # Rounded so finely, a file is small and its surfaces show no steps.
NOTHING = Part(np.empty((0, 3, 3)), Organ.UNLABELLED)


@dataclass(frozen=True)
class Choices:
    """What scans are drawn from. An empty list allows everything, and ``None`` varies from scan to scan."""

    species: Sequence[str] = ()
    exclude: Sequence[str] = ()
    sensors: Sequence[str] = ()
    surroundings: Sequence[str] = ()
    points: int | None = None
    plants: int | None = None

    # How often each is drawn:
    SPECIES: ClassVar[Mapping[str, float]] = WEIGHTS
    SENSORS: ClassVar[Mapping[str, float]] = {name: sensor.share for name, sensor in SENSORS.items()}
    SURROUNDINGS: ClassVar[Mapping[str, float]] = {"none": 0.5} | {k: 0.5 * v for k, v in SHARES.items()}
    PLANT_LIMITS: ClassVar[tuple[int, int]] = (1, 20)

    def __post_init__(self) -> None:
        check_names("species", [*self.species, *self.exclude], self.SPECIES)
        check_names("sensor", self.sensors, self.SENSORS)
        check_names("surroundings", self.surroundings, self.SURROUNDINGS)
        check_range("points", self.points, POINT_LIMITS)
        check_range("plants", self.plants, self.PLANT_LIMITS)
        if not self.allowed_species:
            raise UsageError("--exclude leaves no species to simulate")

    @property
    def allowed_species(self) -> list[str]:
        return [name for name in self.species or self.SPECIES if name not in self.exclude]


@dataclass(frozen=True, eq=False)
class Scan:
    """A cloud in metres with z up, labelled in its ``true_`` fields, and the true sizes of its organs."""

    cloud: Cloud
    truth: Truth


def check_names(what: str, names: Sequence[str], known: Collection[str]) -> None:
    """Refuse a name that is not known."""
    for name in names:
        if name not in known:
            raise UsageError(f"unknown {what} {name!r}: choose from {', '.join(sorted(known))}")


def check_range(what: str, value: float | None, limits: tuple[float, float]) -> None:
    """Refuse an option's value outside its limits."""
    if value is not None and not limits[0] <= value <= limits[1]:
        raise UsageError(f"--{what} must be from {limits[0]:,} to {limits[1]:,}, not {value:,}")


def require_extra() -> None:
    """Refuse to go on without the packages that grow and scan plants."""
    if not (find_spec("pyhelios") and find_spec("embreex")):
        raise UsageError('simulating needs an extra: in your clone of Petiole, run pip install ".[simulate]"')


def draw(rng: np.random.Generator, weights: Mapping[str, float], allowed: Sequence[str]) -> str:
    """One of the allowed names, or of all if none is listed."""
    names = [name for name in weights if not allowed or name in allowed]
    shares = np.array([weights[name] for name in names])
    return names[rng.choice(len(names), p=shares / shares.sum())]


def stream(seed: int, index: int, purpose: int) -> np.random.Generator:
    """The random numbers for one purpose in one scan."""
    if min(seed, index) < 0:
        raise UsageError("the seed and the index must not be negative")
    return np.random.default_rng([seed, index, purpose])


def species_of(seed: int, index: int, choices: Choices) -> str:
    """The species of a scan, without the work of making it."""
    return draw(stream(seed, index, 1), choices.SPECIES, choices.allowed_species)


def simulate(seed: int, index: int = 0, choices: Choices | None = None) -> Scan:
    """Scan number ``index`` of a seed's series. The same arguments give the same scan."""
    require_extra()
    choices = choices or Choices()
    species = species_of(seed, index, choices)
    rng = stream(seed, index, 2)
    sensor = draw(rng, choices.SENSORS, choices.sensors)
    setting = draw(rng, choices.SURROUNDINGS, choices.surroundings)
    plants = int(rng.choice([1, 2, 3, 4], p=[0.9, 0.05, 0.035, 0.015]))
    parts = [*scene(rng, species, setting, choices.plants or plants), NOTHING]

    surface, grain = Surface(parts), grain_of(parts)
    density = _density(parts, surface)
    usual = (surface.areas * density).sum() / _leaf_area(parts) * between(rng, _POINTS_PER_LEAF)
    scanner = Scanner(rng, SENSORS[sensor], surface, grain, grounded=setting != "none")
    xyz, owner = scanner.scan(choices.points or int(np.clip(usual, *_USUAL_POINTS)), density)
    owner[owner == STRAY] = len(parts) - 1

    step = np.sqrt((surface.areas * density).sum() / len(xyz)) / _STEPS_BETWEEN_POINTS
    record = Record(seed=seed, index=index, choices=repr(choices), species=species)
    return recorded(record, parts, xyz, owner, sensor, setting, step)


def recorded(
    record: Record,
    parts: Sequence[Part],
    xyz: np.ndarray,
    owner: np.ndarray,
    sensor: str,
    setting: str,
    step: float,
) -> Scan:
    """The scan of (N, 3) points on the (N,) `owner` parts: labelled, coloured, and rounded to `step`."""
    order = KDTree(xyz, leafsize=2).indices  # Neighbours in space follow each other, which packs well.
    xyz, owner = xyz[order].round(int(np.ceil(-np.log10(step)))), owner[order]
    fields, leaves = label_fields(parts, owner), leaf_truths(parts, owner)
    colours = paint(stream(record.seed, record.index, 3), xyz, fields["true_class"], owner, grain_of(parts))
    fields |= dict(zip(("red", "green", "blue"), np.rint(255 * colours.T).astype(np.uint8), strict=True))
    plants = plant_truths(parts, leaves, fields)
    truth = Truth(**record.model_dump(), sensor=sensor, surroundings=setting, plants=plants, leaves=leaves)
    return Scan(Cloud(xyz, fields), truth)


def grain_of(parts: Sequence[Part]) -> float:
    """The size of a typical leaf: the root of its area, or less for a narrow one."""
    sizes = [part.size for part in parts if part.size]
    if not sizes:
        return _LEAFLESS_GRAIN
    grains = [min(np.sqrt(size.area), 2.5 * size.width) for size in sizes]
    return float(np.average(grains, weights=grains))


def _leaf_area(parts: Sequence[Part]) -> float:
    """The area of a typical leaf."""
    areas = [part.size.area for part in parts if part.size] or [_LEAFLESS_GRAIN**2]
    return float(np.average(areas, weights=areas))


def _density(parts: Sequence[Part], surface: Surface) -> np.ndarray:
    """(T,) relative density of points: lower on surroundings that would swamp the plant."""
    ground = np.array([part.organ == Organ.SOIL for part in parts])[surface.owner]
    if not ground.any():
        return np.ones(len(ground))
    return np.where(
        ground, np.clip(1.5 * surface.areas[~ground].sum() / surface.areas[ground].sum(), 0.3, 1), 1
    )
