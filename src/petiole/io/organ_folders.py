"""A plant that is kept as a folder with a file for each organ: ``stem.ply``, ``leaf1.ply``, ``leaf2.ply``."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from petiole.core.classes import FRUIT_ID, LEAF_ID, ORGAN_CLASSES
from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import LABEL_FIELDS, plain_name
from petiole.io.formats import bare_name, is_readable
from petiole.io.joining import joined

_WORDS = {
    **dict.fromkeys(("soil", "ground", "pot"), "soil"),
    **dict.fromkeys(("stem", "stems", "stalk", "branch", "branches", "petiole", "petioles"), "stem"),
    **dict.fromkeys(("leaf", "leaves", "leaflet", "blade", "cotyledon"), "leaf"),
    **dict.fromkeys(("fruit", "fruits"), "fruit"),
}
_MANY = {"leaves", "fruits"}
_VALUES = {label.name: label.value for label in ORGAN_CLASSES}


@dataclass(frozen=True)
class _Name:
    """A file's name: the word for its organ if it has one, the other words, and the organ's number."""

    word: str
    plant: tuple[str, ...]
    number: int | None


def organ_files(folder: Path) -> list[Path]:
    """The clouds in a folder if each is named as an organ of the same plant, and else none."""
    files = [file for file in folder.iterdir() if file.is_file() and not file.name.startswith(".")]
    files = sorted(filter(is_readable, files))
    names = [_parse(file.name) for file in files]
    if len(files) < 2 or len({name.plant for name in names}) > 1 or not all(name.word for name in names):
        return []
    return files if any(_WORDS[name.word] in ("leaf", "stem") for name in names) else []  # Not just pots.


def has_labels(cloud: Cloud) -> bool:
    """Whether a file is a labelled scan in its own right, whatever its name."""
    return not {*LABEL_FIELDS, "true_class"}.isdisjoint(map(plain_name, cloud.fields))


def join_organs(parts: Mapping[str, Cloud]) -> Cloud:
    """One cloud of the organs with these file names, labelled both as an output is and as true labels are."""
    if len({(part.unit, part.stretch) for part in parts.values()}) > 1:
        raise FileError("the files of its organs are in different units")
    names, clouds = list(map(_parse, parts)), list(parts.values())
    if len(set(names)) < len(names):
        raise FileError("two of its files are named as the same organ; keep one, or number them")
    sizes = list(map(len, clouds))
    classes = np.repeat([_VALUES[_WORDS[name.word]] for name in names], sizes).astype(np.uint8)
    leaves, fruits = (np.repeat(_ids(names, organ), sizes).astype(np.int32) for organ in ("leaf", "fruit"))
    fields: dict[str, np.ndarray] = {"plant_organ": classes, LEAF_ID: leaves, FRUIT_ID: fruits}
    fields |= {"true_class": classes, "true_instance": leaves}
    whole = joined(clouds).with_fields(fields)
    return replace(whole, unit=clouds[0].unit, stretch=clouds[0].stretch, up=clouds[0].up)


def _parse(file_name: str) -> _Name:
    """The organ is the last word that names one. Its number follows it, or else starts the name."""
    words = [
        word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", bare_name(Path(file_name)))
    ]
    place = next((index for index in reversed(range(len(words))) if words[index] in _WORDS), None)
    if place is None:
        return _Name("", (), None)
    before, after = words[:place], words[place + 1 :]
    number = None
    if after and after[0].isdecimal():
        number = int(after.pop(0))
    elif len(before) == 1 and before[0].isdecimal():
        number = int(before.pop())
    return _Name(words[place], (*before, *after), number)


def _ids(names: Sequence[_Name], organ: str) -> list[int]:
    """For each file of one such organ its own number if all have one, or else its place in their order."""
    single = [name for name in names if _WORDS[name.word] == organ and name.word not in _MANY]
    single.sort(key=lambda name: (name.word, name.number or 0))
    own = [name.number or 0 for name in single]
    are_usable = len(set(own)) == len(own) and all(0 < number < 2**31 for number in own)
    ids = dict(zip(single, own if are_usable else range(1, len(own) + 1), strict=True))
    return [ids.get(name, 0) for name in names]
