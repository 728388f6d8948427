"""Classes of points. Code asks for a class by its role, never by its value."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from itertools import cycle

from petiole.core.errors import UsageError

LEAF_ID, PLANT_ID, FRUIT_ID = "leaflet_id", "plant_id", "fruit_id"

_COLOURS = {"soil": "#8c6d4f", "stem": "#e69f00", "leaf": "#2e9e5b", "fruit": "#d7301f"}
_COLOURS |= {"ground": _COLOURS["soil"], "wood": _COLOURS["stem"]}
_SPARE_COLOURS = ("#cc79a7", "#56b4e9", "#0072b2", "#f0e442", "#7b3294", "#999999")


class Role(Enum):
    """What a class is to a plant, whatever it is called."""

    GROUND = "ground"  # Soil, pots and all else that is no plant.
    STEM = "stem"
    LEAF = "leaf"
    ORGAN = "organ"  # Fruit, or any class of the user's own.


_ROLES = {
    **dict.fromkeys(("soil", "ground", "pot", "background"), Role.GROUND),
    **dict.fromkeys(("stem", "wood"), Role.STEM),
    "leaf": Role.LEAF,
}


def role_of(name: str) -> Role:
    """The role of the class with this name."""
    return _ROLES.get(name.lower(), Role.ORGAN)


@dataclass(frozen=True)
class LabelClass:
    """A class's value in output files, its name, and its colour as ``#rrggbb``."""

    value: int
    name: str
    colour: str

    @property
    def role(self) -> Role:
        return role_of(self.name)

    @property
    def id_field(self) -> str | None:
        """The field that numbers the class's single organs; None if it is not countable."""
        return {Role.LEAF: LEAF_ID, Role.ORGAN: f"{self.name}_id"}.get(self.role)


def make_classes(names: Mapping[int, str]) -> tuple[LabelClass, ...]:
    """Classes from names by value: organs in their usual colours, others in spare ones."""
    spare = cycle(_SPARE_COLOURS)
    colours = {name: _COLOURS.get(name) or next(spare) for name in dict.fromkeys(names.values())}
    return tuple(LabelClass(value, name, colours[name]) for value, name in names.items())


def parse_classes(given: str | Mapping[int, str]) -> dict[int, str]:
    """Names by value, from a mapping or from text such as ``2=stem,3=leaf``. Values may share a name."""
    if isinstance(given, Mapping):
        items = [f"{value}={name}" for value, name in given.items()]
    else:
        items = str(given).split(",")
    names: dict[int, str] = {}
    for item in items:
        value, _, name = (part.strip() for part in item.partition("="))
        if not name or not value.removeprefix("-").isdecimal():
            raise UsageError(f"--classes takes VALUE=NAME pairs such as 2=stem,3=leaf, not {item.strip()!r}")
        if int(value) in names:
            raise UsageError(f"--classes gives the value {value} twice")
        names[int(value)] = name.lower() if name.lower() in _COLOURS else name
    return names


ORGAN_CLASSES = make_classes({1: "soil", 2: "stem", 3: "leaf", 4: "fruit"})
TREE_CLASSES = make_classes({1: "wood", 2: "leaf", 3: "ground"})
