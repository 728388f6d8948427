"""What the columns of a text table are: from its header, or from their values where it has none."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from petiole.io.fields import AXES, COLOURS, NORMALS
from petiole.io.text_cells import WHITESPACE, split, trimmed

_BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]"
_FILLER = re.compile(r"pos|position|coords?|coordinate|point|vertex|cartesian|[cm]?m|ft")
_AXIS_WORDS = (
    ("x", "points 0", "easting", "east"),
    ("y", "points 1", "northing", "north"),
    ("z", "points 2", "elevation", "elev", "altitude", "height"),
)
_ONE_WORD_NAMES = {*AXES, *COLOURS, *NORMALS, "r", "g", "b", "rf", "gf", "bf"}
_PTS_COLUMNS = {1: ("intensity",), 3: COLOURS, 4: ("intensity", *COLOURS)}


def unnamed(index: int) -> str:
    """The name of a column that has none. Columns count from 1."""
    return f"column_{index + 1}"


def axis_columns(names: Sequence[str]) -> list[int] | None:
    """The columns of x, y and z, which may be called ``X (mm)``, ``pos_x`` or ``Easting``."""
    exact = [name.casefold() for name in names]
    if set(exact) >= set(AXES):
        return [exact.index(axis) for axis in AXES]
    words = [re.findall(r"[^\W_]+", re.sub(_BRACKETS, "", name)) for name in exact]
    bare = [" ".join(word for word in own if not _FILLER.fullmatch(word)) for own in words]
    found = [next((bare.index(word) for word in choices if word in bare), -1) for choices in _AXIS_WORDS]
    return None if -1 in found else found


def header_names(line: str, separator: str, width: int) -> list[str]:
    """The names in a line above a table of `width` columns. The line may be a comment."""
    line = (
        re.sub(r"(?i)^\s*(?:#+|//|%)?\s*(?:(?:columns|fields|format)\s*:\s*)?", "", line)
        if line[:1] != "\t"
        else line
    )
    names = trimmed(split(line, separator))
    if separator != WHITESPACE and len(names) > 1:
        return names
    # Spaces part the names, and perhaps also a name's words, its unit or a remark.
    names = split(line, WHITESPACE)
    if '"' in line or (len(names) == width and not any(name.endswith(",") for name in names)):
        return names
    for other in "\t,;":
        if len(cells := trimmed(split(line, other))) == width:
            return cells
    words = re.split(r"[;#]", re.sub(rf"\s(?:{_BRACKETS})", "", line))[0].split()
    return _join_words(words, width) if len(words) > width else words


def _join_words(words: list[str], width: int) -> list[str]:
    """Names from more words than columns, as in CloudCompare's ``X Y Z Scalar field Nx Ny Nz``.

    Names that cannot be told apart are left empty.
    """
    known = [word.casefold() in _ONE_WORD_NAMES for word in words]
    first = (*known, False).index(False)
    last = len(words) - (*known[first:][::-1], False).index(False)
    middle, room = words[first:last], width - first - (len(words) - last)
    by_capitals = re.split(r" (?=[A-Z])", " ".join(middle))
    names = [" ".join(middle)] if room == 1 else by_capitals if len(by_capitals) == room else [""] * room
    return [*words[:first], *names, *words[last:]][:width]


def guess_names(columns: Mapping[str, np.ndarray], suffix: str) -> dict[str, np.ndarray]:
    """Columns of a file without a header, with colours and normals named where the values show them."""
    names, values = list(columns), list(columns.values())
    if suffix == ".pts" and len(names) in _PTS_COLUMNS and (len(names) == 1 or _are_bytes(values[-3:])):
        return dict(zip(_PTS_COLUMNS[len(names)], values, strict=True))
    free = [i for i in range(len(names) - 2) if all(v.dtype.kind in "iuf" for v in values[i : i + 3])]
    for usual, score in ((NORMALS, _likeness_to_normals), (COLOURS, _likeness_to_colours)):
        scores = {i: score(np.stack([v[:: len(v) // 10_000 + 1] for v in values[i : i + 3]])) for i in free}
        if any(scores.values()):
            best = max(scores, key=lambda i: scores[i])
            names[best : best + 3] = usual
            free = [i for i in free if abs(i - best) > 2]
    return dict(zip(names, values, strict=True))


def _are_bytes(channels: Sequence[np.ndarray]) -> bool:
    return all(values.dtype.kind in "iuf" and np.isin(values, np.arange(256)).all() for values in channels)


def _likeness_to_normals(rows: np.ndarray) -> float:
    """The share of the (3, N) vectors that have unit length, if nearly all do."""
    share = float(np.mean(np.abs(np.linalg.norm(rows.astype(float), axis=0) - 1) < 0.01))
    return share if share > 0.9 and (rows.dtype.kind == "f" or rows.min() < 0) else 0


def _likeness_to_colours(rows: np.ndarray) -> float:
    """For (3, N) values in a colour's range, the shades in the poorest channel: labels have few."""
    as_bytes = _are_bytes(list(rows)) and rows.max(axis=1).min() > 31
    as_fractions = ((rows >= 0) & (rows <= 1)).all() and (rows % 1).any(axis=1).all()
    return min(len(np.unique(row)) for row in rows) if as_bytes or as_fractions else 0
