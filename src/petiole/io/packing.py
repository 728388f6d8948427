"""Fields that a binary format cannot hold as they are, and the notes that restore them.

PLY has no 64-bit integers and no spaces in names, LAS has no long names, and neither has text. Such a field
is stored in plain numeric columns that any program can load, with a note in the file's header. The cloud's
unit of length, stretch, up and names of classes stand there too.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from petiole.core.cloud import METRES_PER_UNIT, Cloud
from petiole.core.errors import FileError, UsageError
from petiole.core.field_names import unused_name
from petiole.core.up import Up

_VERSION = 1
_STAND_INS = ("int32", "uint32", "float64")
_TO_16_BIT = 257
_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True)
class Note:
    """How to get one field back from its columns.

    Attributes:
        coding: None for plain values; ``halves``, the high and low 32 bits; ``words``, an index into
            `words`; or ``colour``, 8-bit values stretched to 16 bits.
        dtype: The field's type, if it is not the column's.
    """

    name: str
    columns: list[str] = field(default_factory=list)
    coding: Literal["halves", "words", "colour"] | None = None
    dtype: str | None = None
    words: list[str] | None = None

    @property
    def needless(self) -> bool:
        """Whether the field is stored just as it is."""
        return self == Note(self.name, [self.name])


def facts_of(cloud: Cloud) -> dict[str, Any]:
    """The attributes of a cloud that a header notes, by name, where they are not the defaults."""
    stretch = None if cloud.stretch == (1, 1, 1) else cloud.stretch
    facts = {"unit": cloud.unit, "stretch": stretch, "up": cloud.up, "classes": cloud.classes}
    return {name: value for name, value in facts.items() if value}


def dump_notes(notes: Iterable[Note], facts: Mapping[str, Any]) -> str:
    """One line of ASCII JSON without spaces, so that it may be cut anywhere."""
    fields = [{key: value for key, value in vars(note).items() if value is not None} for note in notes]
    stored: dict[str, Any] = {"version": _VERSION, "unit": None, "fields": fields, **facts}
    if "up" in facts:
        stored["up"] = facts["up"].vector
    if "classes" in facts:
        named = facts["classes"].items()
        stored["classes"] = {name: {str(value): text for value, text in own.items()} for name, own in named}
    return json.dumps(stored, separators=(",", ":")).replace(" ", "\\u0020")


def load_notes(text: str | bytes) -> tuple[list[Note], dict[str, Any]]:
    """The notes in a header, and its facts as `facts_of` gives them; none if the text is empty."""
    if not text:
        return [], {}
    try:
        stored = json.loads(text)
        if stored["version"] != _VERSION:
            raise ValueError("unknown version")
        return [_checked(Note(**note)) for note in stored["fields"]], _checked_facts(stored)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, UsageError) as error:
        raise FileError("the header's notes on its fields are damaged, or from a newer Petiole") from error


def _checked_facts(stored: Mapping[str, Any]) -> dict[str, Any]:
    facts = {name: stored[name] for name in ("unit", "stretch", "up", "classes") if stored.get(name)}
    if facts.get("unit", "m") not in METRES_PER_UNIT:
        raise ValueError("unknown unit")
    if "stretch" in facts:
        facts["stretch"] = tuple(map(float, facts["stretch"]))
        if len(facts["stretch"]) != 3 or not all(0 < step < np.inf for step in facts["stretch"]):
            raise ValueError("no stretch")
    if "up" in facts:
        facts["up"] = Up.given(facts["up"])
    if "classes" in facts:
        named = facts["classes"].items()
        facts["classes"] = {name: {int(key): str(text) for key, text in own.items()} for name, own in named}
    return facts


def _checked(note: Note) -> Note:
    texts: list[Any] = [note.name, *note.columns, *(note.words or ())]
    known = note.coding in (None, "halves", "words", "colour") and np.dtype(note.dtype).kind in "biuf"
    if not known or not all(isinstance(text, str) for text in texts):
        raise ValueError("malformed note")
    return note


def cast_exactly(values: np.ndarray, dtype: np.dtype | str) -> np.ndarray | None:
    """The numbers in another type, or None if that would change any."""
    if values.dtype.kind not in "biuf":
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype, copy=False)
        same = np.array_equal(cast.astype(values.dtype, copy=False), values, equal_nan=True)
    return cast if same and np.array_equal(cast < 0, values < 0) else None


def shortest_floats(values: np.ndarray) -> np.ndarray:
    """The values as float32 if that holds every one exactly, and else as they are."""
    blocks = (values[start : start + _ROWS_AT_ONCE] for start in range(0, len(values), _ROWS_AT_ONCE))
    exact = all(cast_exactly(block, "float32") is not None for block in blocks)
    return values.astype(np.float32, copy=False) if exact else values


def is_list(values: np.ndarray) -> bool:
    """Whether each point has several values: an (N, K) array, or an (N,) array of arrays."""
    return values.ndim > 1 or (values.dtype == object and len(values) > 0 and np.ndim(values[0]) > 0)


def spread_lists(fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The fields with each list spread over ``name_0``, ``name_1``... Short lists end in NaN."""
    spread: dict[str, np.ndarray] = {}
    for name, values in fields.items():
        if not is_list(values):
            spread[name] = values
            continue
        for index, column in enumerate(_as_table(values).T):
            spread[unused_name(f"{name}_{index}", {*fields, *spread})] = column
    return spread


def _as_table(lists: np.ndarray) -> np.ndarray:
    if lists.ndim > 1:
        return lists.reshape(len(lists), np.prod(lists.shape[1:]))
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    table = np.full((len(lists), lengths.max()), np.nan)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.concatenate(list(lists))
    return table


def stretch_colour(name: str, values: np.ndarray) -> tuple[np.ndarray, Note]:
    """An 8-bit channel as 16 bits, with the note that undoes it."""
    return values.astype(np.uint16) * _TO_16_BIT, Note(name, [name], "colour", values.dtype.name)


def pack(
    fields: Mapping[str, np.ndarray],
    dtypes: Collection[str],
    spell: Callable[[str], str],
    taken: Collection[str] = (),
) -> tuple[dict[str, np.ndarray], list[Note]]:
    """(N,) fields as columns of the given types, named by `spell` but not as in `taken`, and their notes."""
    columns: dict[str, np.ndarray] = {}
    notes = []
    for name, values in fields.items():
        parts, note = _encode(name, values, dtypes)
        names = []
        for part in parts:
            names.append(unused_name(spell(name), {*taken, *columns}))
            columns[names[-1]] = part
        notes.append(replace(note, columns=names))
    return columns, notes


def _encode(name: str, values: np.ndarray, dtypes: Collection[str]) -> tuple[list[np.ndarray], Note]:
    if values.dtype.name in dtypes:
        return [values], Note(name)
    if values.dtype.kind not in "biuf":
        words, indices = np.unique(values.astype(np.dtypes.StringDType()), return_inverse=True)
        return [indices.astype(np.int32)], Note(name, coding="words", words=words.tolist())
    for dtype in ("uint8",) if values.dtype == bool else _STAND_INS:
        if (cast := cast_exactly(values, dtype)) is not None:
            return [cast], Note(name, dtype=values.dtype.name)
    if values.dtype.kind == "f":
        raise FileError(f"the format cannot hold a field of type {values.dtype}")
    halves = [(values >> 32).astype(np.uint32), values.astype(np.uint32)]
    return halves, Note(name, coding="halves", dtype=values.dtype.name)


def unpack(columns: Mapping[str, np.ndarray], notes: Iterable[Note]) -> dict[str, np.ndarray]:
    """The fields that `pack` was given, in the columns' order.

    Another program may have edited the file since, so a note that no longer fits its columns is ignored.
    """
    restored: dict[str, tuple[str, np.ndarray]] = {}
    used: set[str] = set()
    for note in notes:
        parts = [columns[name] for name in note.columns if name in columns and not is_list(columns[name])]
        if len(parts) == len(note.columns) == (2 if note.coding == "halves" else 1):
            values = _decode(note, parts)
            if values is not None:
                restored[note.columns[0]] = note.name, values
                used.update(note.columns)
    names = {name for name, _ in restored.values()}
    fields: dict[str, np.ndarray] = {}
    for column, values in columns.items():
        if column in restored:
            fields[restored[column][0]] = restored[column][1]
        elif column not in used:
            fields[unused_name(column, {*names, *fields})] = values
    return fields


def _decode(note: Note, parts: list[np.ndarray]) -> np.ndarray | None:
    values = parts[0]
    if note.coding == "words":
        fits = bool(np.isin(values, np.arange(len(note.words or ()))).all())
        return np.array(note.words, dtype=object)[values.astype(np.int64)] if fits else None
    if note.coding == "halves":
        fits = all(part.dtype == np.uint32 for part in parts)
        return (values.astype(np.uint64) << 32 | parts[1]).astype(note.dtype) if fits else None
    if note.coding == "colour":
        fits = not (values % _TO_16_BIT).any()
        return cast_exactly(values // _TO_16_BIT, note.dtype or "uint8") if fits else None
    cast = cast_exactly(values, note.dtype or values.dtype)
    return values if cast is None else cast
