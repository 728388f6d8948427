"""Fields by name: finding one, and the names and types that all readers give them."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from petiole.core.cloud import COLOURS as COLOURS
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, FileError
from petiole.core.field_names import plain_name

AXES = ("x", "y", "z")
NORMALS = ("nx", "ny", "nz")

# A spelling counts only as a whole triple: a lone "r" may be a radius.
_SPELLINGS = {
    COLOURS: [
        COLOURS,
        ("r", "g", "b"),
        ("rf", "gf", "bf"),
        ("diffuse_red", "diffuse_green", "diffuse_blue"),
        ("colorred", "colorgreen", "colorblue"),
    ],
    NORMALS: [
        NORMALS,
        ("normal_x", "normal_y", "normal_z"),
        ("normalx", "normaly", "normalz"),
        ("nor:normalx", "nor:normaly", "nor:normalz"),
    ],
}


def field_name(cloud: Cloud, name: str) -> str | None:
    """The cloud's own spelling of a field, ignoring letter case, ``scalar_`` and spaces for underscores."""
    if name in cloud.fields:
        return name
    return next((own for own in cloud.fields if plain_name(own) == plain_name(name)), None)


def find_field(cloud: Cloud, name: str) -> np.ndarray:
    """A field's values, found as by `field_name`. If there is none, the error lists the fields there are."""
    own = field_name(cloud, name)
    if own is None:
        present = f"its fields are {', '.join(cloud.fields)}" if cloud.fields else "it has only coordinates"
        raise CloudError(f"the cloud has no field {name!r}; {present}")
    return cloud.fields[own]


def with_usual_names(fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The fields with colours called ``red green blue`` and normals ``nx ny nz``, however they were spelt."""
    own = {name.casefold(): name for name in fields}
    renamed: dict[str, str] = {}
    for usual, spellings in _SPELLINGS.items():
        found = next((triple for triple in spellings if own.keys() >= set(triple)), None)
        if found and not fields.keys() & set(usual):
            renamed.update(zip((own[name] for name in found), usual, strict=True))
    return {renamed.get(name, name): values for name, values in fields.items()}


def unnamed(index: int) -> str:
    """The name of a column that has none. Columns count from 1."""
    return f"column_{index + 1}"


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names in order, with repeats numbered."""
    taken: dict[str, None] = {}
    tried: Counter[str] = Counter()
    for name in names:
        own = name
        while own in taken:
            tried[name] += 1
            own = f"{name}_{tried[name] + 1}"
        taken[own] = None
    return list(taken)


def pop_coordinates(columns: dict[str, np.ndarray]) -> np.ndarray:
    """Take x, y and z out of a file's columns, as (N, 3) float64."""
    plain = [name for name, values in columns.items() if values.ndim == 1 and values.dtype != object]
    names = {name.lower(): name for name in reversed(plain)}
    if not names.keys() >= set(AXES):
        raise FileError(f"the points have no x, y and z, but only {', '.join(columns)[:200]}")
    return np.stack([columns.pop(names[axis]) for axis in AXES], axis=1, dtype=np.float64)


def listed_values(values: np.ndarray, most: int = 12) -> str:
    """The first few distinct numbers of a field, for a message."""
    distinct = np.unique(values)
    return ", ".join(f"{value:g}" for value in distinct[:most]) + ", ..." * (len(distinct) > most)


def narrowed(values: np.ndarray) -> np.ndarray:
    """Integers of no stated size in the first common type that holds them. Other values are unchanged."""
    if values.dtype.kind in "iu":
        for dtype in (np.uint8, np.uint16, np.int32):
            if np.iinfo(dtype).min <= values.min(initial=0) and values.max(initial=0) <= np.iinfo(dtype).max:
                return values.astype(dtype)
    return values
