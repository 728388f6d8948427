"""Every species that can be simulated, and how often it is drawn."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from petiole.simulation.grasses import GRASS_HABITS, TUFT, grass
from petiole.simulation.habits import HABITS, MATURE_HABITS
from petiole.simulation.helios import helios_plant
from petiole.simulation.helios_species import HELIOS_SPECIES
from petiole.simulation.herbs import herb
from petiole.simulation.mature import MATURE_SPECIES
from petiole.simulation.parts import Organ, Part, Surface

# fmt: off
WEIGHTS = dict.fromkeys([*HELIOS_SPECIES, *HABITS, *GRASS_HABITS], 2.0) | {
    "maizeseedling": 17.0, "sorghumseedling": 5.0, "maizewhorl": 6.0, "cereal": 5.0, "maize": 3.5,
    "wheat": 3.0, "sorghum": 2.5, "tomatoseedling": 7.0, "tomatosprout": 3.0, "seedling": 4.0, "tomato": 4.0,
    "herb": 4.0, "cotton": 7.5, "pepper": 5.0, "trusstomato": 5.0, "strawberry": 3.0, "rose": 3.0,
    "beet": 3.0, "bush": 3.0, "currant": 2.5, "cherrytomato": 2.5, "asparagus": 0.15, "puncturevine": 0.3,
    "bindweed": 0.6, "cheeseweed": 0.8, "bougainvillea": 0.8, "groundcherryweed": 1.0, "butterlettuce": 1.0,
    "grapeshoot": 1.0, "orchardshoot": 1.0, "sugarbeet": 1.5, "trefoil": 1.5, "bean": 1.5,
}
# Helios takes ten times as long over a plant, and a scene needs several.
_YOUNG = {name: weight * (0.15 if name in HELIOS_SPECIES else 0.7) for name, weight in WEIGHTS.items()}
SCENE_WEIGHTS = _YOUNG | {
    "tallmaize": 17.0, "earedcereal": 6.0, "headedsorghum": 2.5, "tuft": 4.0, "boltingarabidopsis": 3.5,
    "boltingrapeseed": 2.5, "baresoybean": 5.0, "barecotton": 2.5, "poddedsoybean": 2.0, "bollcotton": 1.0,
    "palm": 3.0, "shrub": 4.0, "vine": 3.0, "arabidopsis": 5.0, "rosette": 3.0, "raceme": 1.0,
}
# fmt: on
_BUD_AREA = 0.006  # Of the largest blade. People disagree on whether a smaller one is a leaf.
_PROBES = 24
_FEWEST_PARTS = 3


def grow(rng: np.random.Generator, species: str, max_blades: int) -> list[Part]:
    """A plant of this species, in metres, with its base at the origin."""
    while len(parts := _sprout(rng, species)) < _FEWEST_PARTS and species not in MATURE_SPECIES:
        pass  # Some of Helios's buds break late, which leaves a bare stump.
    return [_above_ground(part) for part in _mark_buds(_prune(rng, parts, max_blades))]


def _sprout(rng: np.random.Generator, species: str) -> list[Part]:
    if species in HELIOS_SPECIES:
        return helios_plant(rng, HELIOS_SPECIES[species])
    if species in MATURE_SPECIES:
        return MATURE_SPECIES[species](rng)
    if habit := (HABITS | MATURE_HABITS).get(species):
        return herb(rng, habit)
    return grass(rng, (GRASS_HABITS | {"tuft": TUFT})[species])


def _above_ground(part: Part) -> Part:
    """A part that hung below z = 0, laid on the ground instead."""
    depth = -part.triangles[..., 2].min(initial=0)
    if part.organ in (Organ.FRUIT, Organ.STEM_OR_FRUIT):
        return part.moved(np.array([0, 0, depth]))
    if depth and not part.size:
        return replace(part, triangles=np.maximum(part.triangles, (-np.inf, -np.inf, 0)))
    return part


def _mark_buds(parts: list[Part]) -> list[Part]:
    """Blades far smaller than the plant's largest, which people label either way, become stem-or-leaf."""
    smallest = _BUD_AREA * max((part.size.area for part in parts if part.size), default=0)
    return [
        replace(part, organ=Organ.STEM_OR_LEAF, size=None)
        if part.size and part.size.area < smallest
        else part
        for part in parts
    ]


def _prune(rng: np.random.Generator, parts: list[Part], max_blades: int) -> list[Part]:
    """Drop whole leaves that grew through others, as real ones cannot, and then those past the limit."""
    sized = [(part, part.size) for part in parts if part.size]
    if not sized:
        return parts
    compounds = np.array([part.compound for part, _ in sized])
    surface = Surface([part for part, _ in sized])
    blade_areas = np.bincount(surface.owner, surface.areas)
    probes, faces = surface.sample(rng, _PROBES * len(sized), 1 / blade_areas[surface.owner])
    owner = surface.owner[faces]
    reach = 0.13 * np.sqrt([size.area for _, size in sized])[owner]
    distance, near = KDTree(probes).query(probes, k=6)
    touched = np.where(distance < reach[:, None], compounds[owner[near]], 0)
    kept: list[int] = []
    tolerance = rng.uniform(0.25, 0.55)
    for compound in rng.permutation(np.unique(compounds)):
        crowding = np.isin(touched[compounds[owner] == compound], kept).any(axis=1).mean()
        if not kept or (crowding < tolerance and np.isin(compounds, kept).sum() < max_blades):
            kept.append(compound)
    return [part for part in parts if not part.compound or part.compound in kept]
