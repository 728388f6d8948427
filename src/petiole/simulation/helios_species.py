"""The plant models that come from Helios, and how their proportions are varied."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from petiole.simulation.fruits import FruitKind
from petiole.simulation.parts import Span, between


@dataclass(frozen=True)
class HeliosSpecies:
    """A model in Helios's library.

    Attributes:
        days: Ages before fruit.
        fruiting: The chance of an older plant, with fruit, aged ``fruit_days``.
        stalk: Length of the stalk that each blade is given, in blade lengths.
        outlines: Textures whose outlines replace the model's own.
        fruit: Scale of its fruit.
        spare_fruit: What a plant that should fruit is given if Helios set none.
    """

    model: str
    days: Span
    fruiting: float = 0.0
    fruit_days: Span = (30, 45)
    stalk: Span = (0.04, 0.25)
    grass: bool = False
    outlines: tuple[str, ...] = ()
    fruit: Span = (0.6, 1.1)
    spare_fruit: FruitKind | None = None


_PETIOLE = (0.12, 0.6)
HELIOS_SPECIES = {
    "asparagus": HeliosSpecies("asparagus", (6, 20)),
    "bean": HeliosSpecies("bean", (5, 22), 0.3, (24, 34), spare_fruit="pod"),
    "bindweed": HeliosSpecies("bindweed", (10, 22), stalk=_PETIOLE),
    "bougainvillea": HeliosSpecies("bougainvillea", (15, 60), stalk=_PETIOLE),
    "butterlettuce": HeliosSpecies("butterlettuce", (6, 32), stalk=(0.01, 0.03)),
    "capsicum": HeliosSpecies(
        "capsicum", (35, 75), 0.6, (60, 90), _PETIOLE, fruit=(0.4, 0.9), spare_fruit="pepper"
    ),
    "cheeseweed": HeliosSpecies("cheeseweed", (6, 30)),
    "cherrytomato": HeliosSpecies("cherrytomato", (8, 35), 0.6, (35, 55), spare_fruit="berry"),
    "cowpea": HeliosSpecies("cowpea", (8, 22), 0.4, (24, 34), spare_fruit="pod"),
    "groundcherryweed": HeliosSpecies("groundcherryweed", (6, 35)),
    "puncturevine": HeliosSpecies("puncturevine", (4, 7)),
    "soybean": HeliosSpecies("soybean", (4, 26), 0.3, (26, 38), spare_fruit="pod"),
    "strawberry": HeliosSpecies("strawberry", (5, 35), 0.6, (40, 70), (0.03, 0.12), fruit=(0.35, 0.8)),
    "sugarbeet": HeliosSpecies("sugarbeet", (5, 40), stalk=(0.01, 0.05)),
    "tomato": HeliosSpecies("tomato", (8, 24), 0.45, (28, 46), fruit=(0.4, 0.9), spare_fruit="berry"),
    "maize": HeliosSpecies("maize", (12, 45), 0.4, (65, 80), grass=True, fruit=(0.9, 1.1)),
    "rice": HeliosSpecies("rice", (8, 35), 0.25, (58, 66), grass=True, fruit=(0.9, 1.3)),
    # Helios takes fifteen seconds over a sorghum panicle, so this model stops before it flowers.
    "sorghum": HeliosSpecies("sorghum", (12, 42), 0.25, (36, 44), grass=True, spare_fruit="head"),
    "wheat": HeliosSpecies("wheat", (6, 13), 0.5, (16, 40), grass=True, fruit=(0.8, 1.3)),
    "grapeshoot": HeliosSpecies("bougainvillea", (15, 45), stalk=(0.3, 0.8), outlines=("Grape", "Redbud")),
    "orchardshoot": HeliosSpecies(
        "groundcherryweed", (10, 30), outlines=("Apple", "Almond", "Walnut", "Pistachio")
    ),
}

# Factors on Helios's parameters, by their path in a shoot type.
_FACTORS: dict[str, Span] = {
    "internode_length_max": (0.7, 2.0),
    "phytomer_parameters.petiole.length": (0.7, 1.4),
    "phytomer_parameters.petiole.pitch": (0.75, 1.3),
    "phytomer_parameters.petiole.curvature": (0.4, 1.4),
    "phytomer_parameters.leaf.prototype_scale": (0.55, 1.05),
    "phytomer_parameters.leaf.prototype.leaf_aspect_ratio": (0.75, 1.25),
    "phytomer_parameters.leaf.prototype.longitudinal_curvature": (0.2, 1.5),
    "phytomer_parameters.leaf.prototype.lateral_curvature": (0.2, 1.6),
    "phytomer_parameters.leaf.prototype.midrib_fold_fraction": (0.4, 1.6),
}
_BROADLEAF_FACTORS: dict[str, Span] = {
    "phyllochron_min": (1.0, 1.7),
    "vegetative_bud_break_time": (1.0, 3.0),
    "vegetative_bud_break_probability_min": (0.1, 1.0),
    "vegetative_bud_break_probability_max": (0.15, 1.0),
}
_GRASS_FACTORS: dict[str, Span] = {
    "internode_length_max": (0.7, 1.4),
    "phytomer_parameters.leaf.prototype_scale": (0.75, 1.1),
}


def draw_factors(rng: np.random.Generator, species: HeliosSpecies) -> dict[str, float]:
    """One plant's factors, by parameter."""
    spans = _FACTORS | (_GRASS_FACTORS if species.grass else _BROADLEAF_FACTORS)
    spans["phytomer_parameters.inflorescence.fruit_prototype_scale"] = species.fruit
    return {path: between(rng, span) for path, span in spans.items()}


def vary(shoot: dict[str, Any], factors: dict[str, float]) -> dict[str, Any]:
    """Scale a shoot type's parameters in place, and spare Helios the detail that is rebuilt later."""
    for path, factor in factors.items():
        parameter = shoot
        for key in path.split("."):
            parameter = parameter[key]
        parameter["parameters"] = [value * factor for value in parameter["parameters"]]
    phytomer = shoot["phytomer_parameters"]
    phytomer["leaf"]["prototype"] |= {"subdivisions": 8, "unique_prototypes": 3, "build_petiolule": False}
    return shoot
