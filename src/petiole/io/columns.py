"""What the columns of a table of points are: by the user's word, by their titles, or else by their values."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np

from petiole.core.errors import FileError
from petiole.core.field_names import is_numeric
from petiole.io.fields import COLOURS, NORMALS

NAME_THEM = "name the columns of x, y and z with --columns, as in --columns 2,3,4"

_AXIS_WORDS = (
    ("x", "points 0", "easting", "east"),
    ("y", "points 1", "northing", "north"),
    ("z", "points 2", "elevation", "elev", "altitude", "height"),
)
_FILLER = re.compile(r"pos|position|coords?|coordinate|point|vertex|cartesian")
_UNIT = re.compile(r"\s*[(\[](.*)[)\]]$|[\s_/.]([cm]?m|ft)$")
_UNIT_NAMES = {"metre": "m", "meter": "m", "metres": "m", "meters": "m", "feet": "ft"}
_SAMPLE = 10_000
_FEWEST_IN_ORDER = 10  # Fewer rows may be in order by chance.
_MOST_DECIMALS = 6  # Numbers with more are taken to be written in full.


def coordinate_columns(titles: Sequence[str], chosen: Sequence[str | int] | None) -> list[int] | None:
    """The indices of x, y and z: those that the user has `chosen`, or else those with such titles."""
    return _chosen_axes(chosen, titles) if chosen else _titled_axes(titles)


def _chosen_axes(columns: Sequence[str | int], titles: Sequence[str]) -> list[int] | None:
    """Columns are named by title, or else by number. None if one is absent."""
    indices = []
    for column in map(str, columns):
        matches = [index for index, title in enumerate(titles) if title == column]
        matches += [index for index, title in enumerate(titles) if column.casefold() in _spellings(title)]
        if column.isdecimal():
            matches = [int(column) - 1] if 0 < int(column) <= len(titles) else matches
        indices += matches[:1]
    return indices if len(set(indices)) == 3 else None


def _titled_axes(titles: Sequence[str]) -> list[int] | None:
    """The columns of x, y and z, which may be called ``X (mm)``, ``posX`` or ``Easting``."""
    exact = [title.casefold() for title in titles]
    if set(exact) >= {"x", "y", "z"}:
        return [exact.index(axis) for axis in "xyz"]
    bare = list(map(_bare, titles))
    words = [next((word for word in choices if word in bare), None) for choices in _AXIS_WORDS]
    if None in words:
        return None
    repeated = {word for word in words if bare.count(str(word)) > 1}
    if twice := [title for title in titles if _bare(title) in repeated]:
        raise FileError(f"{' and '.join(map(repr, twice[:2]))} may be the same axis; {NAME_THEM}")
    return [bare.index(str(word)) for word in words]


def names_an_axis(title: str) -> bool:
    return any(_bare(title) in words for words in _AXIS_WORDS)


def title_unit(title: str) -> str:
    """The unit in a title such as ``X (mm)`` or ``z_m``; empty if there is none."""
    found = _UNIT.search(title.casefold())
    unit = (found[1] or found[2] or "").strip() if found else ""
    return _UNIT_NAMES.get(unit, unit)


def refuse_leading_column(xyz: np.ndarray, later: Mapping[str, np.ndarray]) -> None:
    """Untitled columns are x, y and z only if the first is no id or time, with the coordinates after it.

    Args:
        later: The columns after these three, with colours and normals named.
    """
    unnamed = takewhile(lambda name: name not in (*COLOURS, *NORMALS), later)
    spare = [later[name] for name in unnamed if is_numeric(later[name])][:3]
    if not spare:
        return
    first, *decimals = (_decimals(values) for values in (*xyz.T, *spare))
    steps = np.diff(xyz[np.isfinite(xyz[:, 0]), 0])
    in_order = len(steps) >= _FEWEST_IN_ORDER - 1 and ((steps >= 0).all() or (steps <= 0).all())
    counts_rows = in_order and not first and steps.all()
    for skipped in range(len(spare)):
        rival = decimals[skipped : skipped + 3]  # Of three later columns that could be x, y and z.
        rounded_otherwise = len(set(rival)) == 1 and first != rival[0] <= _MOST_DECIMALS
        first_stands_out = not first or (not skipped and (in_order or rounded_otherwise))
        if (all(rival) and first_stands_out) or (counts_rows and not any(rival)):
            raise FileError(f"the first column may be x, or an id or a time; {NAME_THEM}")


def guess_names(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Untitled columns, with colours and normals named where the values show them."""
    names, values = list(columns), list(columns.values())
    free = [i for i in range(len(names) - 2) if all(map(is_numeric, values[i : i + 3]))]
    for usual, score in ((NORMALS, _likeness_to_normals), (COLOURS, _likeness_to_colours)):
        scores = {i: score(np.stack([_sample(v) for v in values[i : i + 3]])) for i in free}
        if any(scores.values()):
            best = max(scores, key=lambda i: scores[i])
            names[best : best + 3] = usual
            free = [i for i in free if abs(i - best) > 2]
    return with_byte_channels(dict(zip(names, values, strict=True)))


def are_bytes(channels: Sequence[np.ndarray]) -> bool:
    return all(values.dtype.kind in "iuf" and np.isin(values, np.arange(256)).all() for values in channels)


def with_byte_channels(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The fields with colours such as 255.000 as bytes. Other programs take float colours to end at 1."""
    channels = [fields[name] for name in COLOURS if name in fields and fields[name].dtype.kind == "f"]
    if len(channels) == 3 and are_bytes(channels) and np.max(channels) > 1:
        return fields | {name: fields[name].astype(np.uint8) for name in COLOURS}
    return fields


def _spellings(title: str) -> tuple[str, str]:
    return title.casefold(), _UNIT.sub("", title.casefold())


def _bare(title: str) -> str:
    """A title's words without its unit and filler: ``x`` for ``posX (mm)``."""
    parted = re.sub(r"(?<=[a-z])(?=[XYZ])|(?<=pos)(?=[xyz])|(?<=^[xyzXYZ])(?=[Pp]os|[Cc]oord)", " ", title)
    words = re.findall(r"[^\W_]+", _UNIT.sub("", parted.casefold()))
    return " ".join(word for word in words if not _FILLER.fullmatch(word))


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // _SAMPLE + 1]


def _decimals(values: np.ndarray) -> int:
    """How many decimals the values need, up to one more than `_MOST_DECIMALS`."""
    sample = np.nan_to_num(_sample(values).astype(float), posinf=0, neginf=0)
    enough = (count for count in range(_MOST_DECIMALS + 1) if (sample.round(count) == sample).all())
    return next(enough, _MOST_DECIMALS + 1)


def _likeness_to_normals(rows: np.ndarray) -> float:
    """The share of the (3, N) vectors that have unit length, if nearly all do."""
    share = float(np.mean(np.abs(np.linalg.norm(rows.astype(float), axis=0) - 1) < 0.01))
    return share if share > 0.9 and (rows.dtype.kind == "f" or rows.min() < 0) else 0


def _likeness_to_colours(rows: np.ndarray) -> float:
    """For (3, N) values in a colour's range, the shades in the poorest channel: labels have few."""
    as_bytes = are_bytes(list(rows)) and rows.max(axis=1).min() > 31
    as_fractions = ((rows >= 0) & (rows <= 1)).all() and (rows % 1).any(axis=1).all()
    return min(len(np.unique(row)) for row in rows) if as_bytes or as_fractions else 0
