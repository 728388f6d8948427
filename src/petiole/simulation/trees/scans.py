"""A simulated scan of trees, from a seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import UsageError
from petiole.geometry.voxels import size_for_count, voxelise
from petiole.simulation.parts import Organ, between
from petiole.simulation.scans import POINT_LIMITS, check_names, check_range, draw, require_extra, stream
from petiole.simulation.trees.forms import FORMS, Preset
from petiole.simulation.trees.growth import twig_length
from petiole.simulation.trees.stands import stand
from petiole.simulation.trees.surveys import PLATFORMS, Returns, Survey
from petiole.simulation.truth import StandTruth

TREE_LIMITS = (1, 40)
POSITION_LIMITS = (1, 12)
SPACING_LIMITS = (0.005, 0.1)
_WEIGHTS = {name: form.share for name, form in FORMS.items()}
_SURROUNDINGS = ("none", "terrain")
_FOLIAGE = ("on", "off")
_TRIPOD_SHARES = (0.06, 0.08, 0.14, 0.22, 0.25, 0.25)  # Of scans from 1 to 6 positions.
_PLOT_CHANCE = 0.14
_EVEN_CHANCE = 0.3
_ROWS_CHANCE = 0.6  # Without a scanner's rows in its training, a network takes any regular sheet for bark.
_MOST_IN_ROWS = 300_000  # Most beams miss the tree, so more would take long.
_OVERSAMPLING = 2.5
_MOST_EVENED = int(POINT_LIMITS[1] / _OVERSAMPLING)


class TreeClass(IntEnum):
    """The values of ``true_class``. The last stands where people could not tell."""

    WOOD = 1
    LEAF = 2
    GROUND = 3
    WOOD_OR_LEAF = 5


_CLASS_OF = {
    Organ.STEM: TreeClass.WOOD,
    Organ.LEAF: TreeClass.LEAF,
    Organ.SOIL: TreeClass.GROUND,
    Organ.STEM_OR_LEAF: TreeClass.WOOD_OR_LEAF,
}


@dataclass(frozen=True)
class TreeChoices:
    """What scans are drawn from. An empty list allows everything, and ``None`` varies from scan to scan.

    Without `sensors`, all scans are from tripods.
    """

    species: Sequence[str] = ()
    exclude: Sequence[str] = ()
    surroundings: Sequence[str] = ()
    points: int | None = None
    plants: int | None = None
    foliage: str | None = None
    spacing: float | None = None
    positions: int | None = None
    sensors: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_names("tree species", [*self.species, *self.exclude], FORMS)
        check_names("surroundings of trees", self.surroundings, _SURROUNDINGS)
        check_names("sensors for trees", self.sensors, PLATFORMS)
        check_names("foliage", [self.foliage] if self.foliage else [], _FOLIAGE)
        check_range("points", self.points, POINT_LIMITS)
        check_range("plants", self.plants, TREE_LIMITS)
        check_range("spacing", self.spacing, SPACING_LIMITS)
        check_range("positions", self.positions, POSITION_LIMITS)
        if self.points and self.spacing:
            raise UsageError("give --points or --spacing, not both: each sets the other")
        if not self.allowed_species:
            raise UsageError("--exclude leaves no species to simulate")

    @property
    def allowed_species(self) -> list[str]:
        return [name for name in self.species or FORMS if name not in self.exclude]


@dataclass(frozen=True, eq=False)
class TreeScan:
    """A cloud in metres with z up, labelled in ``true_class`` and ``true_plant``, and its trees' sizes."""

    cloud: Cloud
    truth: StandTruth


def tree_species_of(seed: int, index: int, choices: TreeChoices) -> str:
    """The species of a scan's first tree, without the work of making it."""
    return draw(stream(seed, index, 3), _WEIGHTS, choices.allowed_species)


def simulate_trees(seed: int, index: int = 0, choices: TreeChoices | None = None) -> TreeScan:
    """Scan number ``index`` of a seed's series. The same arguments give the same scan."""
    require_extra()
    choices = choices or TreeChoices()
    rng = stream(seed, index, 4)
    species = _mixture(rng, tree_species_of(seed, index, choices), choices)
    ground = 0.7 if len(species) > 1 else 0.04
    setting = draw(rng, {"none": 1 - ground, "terrain": ground}, choices.surroundings)
    leaf_off = {"on": 1.0, "off": 0.0, None: rng.random()}[choices.foliage]
    scene = stand(rng, species, leaf_off, setting == "terrain")

    sensor = draw(stream(seed, index, 5), dict.fromkeys(PLATFORMS, 1.0), choices.sensors or ["tripod"])
    positions = choices.positions or PLATFORMS[sensor].positions or 1 + int(rng.choice(6, p=_TRIPOD_SHARES))
    even = bool(choices.spacing) or (rng.random() < _EVEN_CHANCE and (choices.points or 0) <= _MOST_EVENED)
    falloff = rng.uniform(0, 1) if even or len(species) > 1 else min(2, rng.uniform(0.3, 2.6))
    survey = Survey(rng, scene, positions, falloff, sensor)
    count = choices.points or _usual_points(rng, len(species))
    lone = sensor == "tripod" and len(species) == 1 and setting == "none"
    if even:
        xyz, returns, spacing = _evened(survey, count, choices.spacing)
    else:
        in_rows = lone and count <= _MOST_IN_ROWS and stream(seed, index, 6).random() < _ROWS_CHANCE
        returns = survey.swept(count) if in_rows else survey.returns(count)
        xyz, spacing = survey.measured(returns), None

    plants = np.array([part.plant for part in scene.parts], np.int32)[survey.surface.owner[returns.faces]]
    classes = _as_labelled(xyz, survey.organs[returns.faces], twig_length(survey.height))
    order = np.argsort(returns.faces, kind="stable")  # Neighbours follow each other, which packs well.
    truth = StandTruth(
        seed=seed,
        index=index,
        choices=repr(choices),
        species=species[0],
        sensor=sensor,
        surroundings=setting,
        positions=positions,
        spacing=spacing,
        trees=scene.trees,
    )
    fields = {"true_class": classes[order], "true_plant": plants[order]}
    return TreeScan(Cloud(xyz[order].round(3 if survey.height > 5 else 4), fields), truth)


def _mixture(rng: np.random.Generator, first: str, choices: TreeChoices) -> list[str]:
    """The species of each tree. A forest may have a second one; an orchard has not."""
    count = choices.plants or (int(between(rng, (2, 10))) if rng.random() < _PLOT_CHANCE else 1)
    forest = [name for name in choices.allowed_species if isinstance(FORMS[name].scaffold, Preset)]
    second = draw(rng, _WEIGHTS, forest) if first in forest else first
    return [first, *(second if rng.random() < 0.35 else first for _ in range(count - 1))]


def _usual_points(rng: np.random.Generator, trees: int) -> int:
    span = [(8e3, 3e4), (3e4, 1.6e5), (1.6e5, 5e5)][rng.choice(3, p=[0.14, 0.8, 0.06])]
    return int(between(rng, span) * trees**0.55)


def _evened(survey: Survey, count: int, spacing: float | None) -> tuple[np.ndarray, Returns, float]:
    """A scan thinned to a point in each voxel: of this size, or else of the size that leaves ``count``."""
    if spacing:
        count = max(POINT_LIMITS[0], int(survey.seen_area / spacing**2))
        if count > _MOST_EVENED:
            raise UsageError(f"--spacing {spacing} would give a scan over {_MOST_EVENED:,} points: raise it")
    returns = survey.returns(int(_OVERSAMPLING * count))
    xyz = survey.measured(returns)
    size = spacing or size_for_count(xyz, count, 1e-4)
    repeated = np.ones(len(xyz), bool)
    repeated[np.unique(voxelise(xyz, size).inverse, return_index=True)[1]] = False
    kept = np.flatnonzero(~repeated) if spacing else np.argsort(repeated, kind="stable")[:count]
    return xyz[kept], returns[kept], size


def _as_labelled(xyz: np.ndarray, organs: np.ndarray, reach: float) -> np.ndarray:
    """(N,) classes as a person would give them: a thin branch is wood for certain only clear of foliage."""
    classes = np.zeros(len(xyz), np.uint8)
    for organ, value in _CLASS_OF.items():
        classes[organs == organ] = value
    cells = voxelise(xyz, reach).inverse
    leafy = np.bincount(cells, organs == Organ.LEAF) / np.bincount(cells)
    thin = organs == Organ.STEM_OR_LEAF
    classes[thin & (leafy[cells] < 0.25)] = TreeClass.WOOD
    classes[thin & (leafy[cells] > 0.75)] = TreeClass.LEAF
    return classes
