"""The rows of a PLY element, as one array for each property.

Lists of one length come as an (N, K) array, and lists of several lengths as an (N,) array of arrays.
"""

import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

import numpy as np

from petiole.core.errors import FileError
from petiole.io.limits import check_size
from petiole.io.packing import cast_exactly
from petiole.io.ply_header import Element, Property

_LONGEST_UNIFORM_LIST = 255
_BYTES_AT_ONCE = 1 << 18  # They stay in the processor's cache while each column is picked out.


def _truncated(element: Element) -> FileError:
    return FileError(f"the file is truncated: its header promises {element.count:,} {element.name} rows")


def _bytes_left(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()


def read_binary(file: BinaryIO, element: Element) -> list[np.ndarray]:
    """Read an element of a binary file, leaving the file after it."""
    shortest = sum((p.dtype if p.length_type is None else p.length_type).itemsize for p in element.properties)
    if element.count * shortest > _bytes_left(file):
        raise _truncated(element)
    check_size(points=element.count)
    if any(p.length_type is not None for p in element.properties):
        return _read_binary_lists(file, element)
    row = np.dtype([("", p.dtype) for p in element.properties])
    columns = [np.empty(element.count, p.dtype.newbyteorder("=")) for p in element.properties]
    step = _BYTES_AT_ONCE // row.itemsize + 1
    for start in range(0, element.count, step):
        rows = np.frombuffer(file.read(min(step, element.count - start) * row.itemsize), row)
        for column, name in zip(columns, row.names or (), strict=True):
            column[start : start + step] = rows[name]
    return columns


def _native(values: np.ndarray) -> np.ndarray:
    return values.astype(values.dtype.newbyteorder("="))


def _read_binary_lists(file: BinaryIO, element: Element) -> list[np.ndarray]:
    start, data = file.tell(), file.read()
    if (rows := _uniform_rows(data, element)) is not None:
        file.seek(start + rows.nbytes)
        return [_native(rows[f"items {index}"]) for index in range(len(element.properties))]
    starts, end = _row_starts(data, element)
    file.seek(start + end)

    def gather(positions: np.ndarray, dtype: np.dtype) -> np.ndarray:
        at_every_byte = np.ndarray(max(len(data) - dtype.itemsize + 1, 0), dtype, data, strides=(1,))
        return _native(at_every_byte[positions])

    columns = []
    for p in element.properties:
        if p.length_type is None:
            columns.append(gather(starts, p.dtype))
            starts += p.dtype.itemsize
        else:
            lengths = gather(starts, p.length_type).astype(np.int64)
            starts += p.length_type.itemsize
            columns.append(_as_lists(gather(_runs(starts, lengths, p.dtype.itemsize), p.dtype), lengths))
            starts += lengths * p.dtype.itemsize
    return columns


def _uniform_rows(data: bytes, element: Element) -> np.ndarray | None:
    """The rows as records, if all their lists are as long as the first row's, as in a mesh of triangles."""
    layout: list[tuple] = []
    lengths = {}
    for index, p in enumerate(element.properties):
        if p.length_type is None:
            layout.append((f"items {index}", p.dtype))
            continue
        position = np.dtype(layout).itemsize
        if position + p.length_type.itemsize > len(data):
            return None
        length = lengths[f"length {index}"] = int(np.frombuffer(data, p.length_type, 1, position)[0])
        if not 0 < length <= _LONGEST_UNIFORM_LIST:
            return None
        layout += [(f"length {index}", p.length_type), (f"items {index}", p.dtype, (length,))]
    if element.count * np.dtype(layout).itemsize > len(data):
        return None
    rows = np.frombuffer(data, layout, element.count)
    return rows if all((rows[name] == length).all() for name, length in lengths.items()) else None


def _row_starts(data: bytes, element: Element) -> tuple[np.ndarray, int]:
    """Where each row begins and where the last ends. Only a walk through the lists' lengths can tell."""
    steps, gap = [], 0
    for p in element.properties:
        if p.length_type is None:
            gap += p.dtype.itemsize
        else:
            size = p.length_type.itemsize
            unsigned = {1: "B", 2: "H", 4: "I", 8: "Q"}[size]
            length = struct.Struct(p.length_type.str[0].replace("|", "<") + unsigned)
            steps.append((gap, length.unpack_from, size, p.dtype.itemsize))
            gap = 0
    starts, position = np.empty(element.count, np.int64), 0
    try:
        for row in range(element.count):
            starts[row] = position
            for before, length_at, size, item_size in steps:
                position += before + size + length_at(data, position + before)[0] * item_size
            position += gap
    except (struct.error, OverflowError) as error:
        raise _truncated(element) from error
    if position > len(data):
        raise _truncated(element)
    return starts, position


def _runs(starts: np.ndarray, lengths: np.ndarray, step: int = 1) -> np.ndarray:
    """The positions of all items, given where each list starts."""
    if (lengths < 0).any():
        raise FileError("the file is damaged: a list has a negative length")
    firsts = np.cumsum(lengths) - lengths
    return np.repeat(starts - firsts * step, lengths) + np.arange(lengths.sum()) * step


def _as_lists(items: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    if (lengths == lengths[0]).all():
        return items.reshape(len(lengths), lengths[0])
    return np.fromiter(np.split(items, np.cumsum(lengths)[:-1]), object, len(lengths))


def text_rows(file: BinaryIO, element: Element) -> list[bytes]:
    """The lines of an element of a text file, leaving the file after them."""
    if element.count * 2 * len(element.properties) - 1 > _bytes_left(file):  # A digit and a space for each.
        raise _truncated(element)
    check_size(points=element.count)
    lines = list(islice((line for line in file if not line.isspace()), element.count))
    if len(lines) < element.count:
        raise _truncated(element)
    return lines


def read_text(file: BinaryIO, element: Element) -> list[np.ndarray]:
    """Read an element of a text file, leaving the file after it."""
    lines = text_rows(file, element)
    if all(p.length_type is None for p in element.properties):
        with suppress(ValueError):  # Integers written as 255.0, or a fault that the careful way will name.
            rows = np.loadtxt(lines, [("", _widest(p)) for p in element.properties], comments=None, ndmin=1)
            named = zip(rows.dtype.names or (), element.properties, strict=True)
            return [_as_declared(rows[name], p) for name, p in named]
    elif len(element.properties) == 1:
        with suppress(ValueError):  # Polygons of several sizes.
            rows = np.loadtxt(lines, comments=None, ndmin=2)
            if (rows[:, 0] == rows.shape[1] - 1).all():
                return [_as_declared(rows[:, 1:], element.properties[0])]
    return _read_text_carefully(lines, element)


def _widest(p: Property) -> np.dtype:
    return p.dtype if p.dtype.itemsize == 8 else np.dtype(np.float64)


def _as_declared(values: np.ndarray, p: Property) -> np.ndarray:
    """Text often has more digits than its declared type, such as UTM coordinates as ``float``. They stay."""
    cast = cast_exactly(values, p.dtype)
    return values.copy() if cast is None else cast


def _read_text_carefully(lines: Sequence[bytes], element: Element) -> list[np.ndarray]:
    items: list[list[float]] = [[] for _ in element.properties]
    lengths: list[list[int]] = [[] for _ in element.properties]
    for row, line in enumerate(lines, 1):
        try:
            words, position = line.replace(b",", b".").split(), 0
            for p, own_items, own_lengths in zip(element.properties, items, lengths, strict=True):
                length = 1
                if p.length_type is not None:
                    length, position = abs(int(words[position])), position + 1
                    own_lengths.append(length)
                own_items.extend(map(float, words[position : position + length]))
                position += length
            if position != len(words):
                raise ValueError("too few or too many values")
        except (ValueError, IndexError) as error:
            if not line.endswith(b"\n"):
                raise _truncated(element) from error
            shown = line.decode(errors="replace").strip()[:60]
            raise FileError(f"{element.name} {row:,} does not match the header: {shown!r}") from error
    columns = [_as_declared(np.array(values), p) for values, p in zip(items, element.properties, strict=True)]
    return [_as_lists(c, np.array(n)) if n else c for c, n in zip(columns, lengths, strict=True)]


def binary_rows(columns: Sequence[np.ndarray], properties: Sequence[Property]) -> np.ndarray:
    """The bytes of the rows: the reverse of `read_binary`."""
    if all(values.dtype != object for values in columns):  # Rows of one length are records.
        parts: list[np.ndarray] = []
        for values, p in zip(columns, properties, strict=True):
            if p.length_type is not None:
                parts.append(np.full(len(values), values.shape[1], p.length_type))
            parts.append(values.astype(p.dtype, copy=False))
        layout = [("", part.dtype, part.shape[1:]) for part in parts]
        return np.rec.fromarrays(parts, dtype=layout).view(np.uint8)
    pieces = []  # Each is a property's values, or its lists' lengths, with their number in each row.
    ones = np.ones(len(columns[0]), np.int64)
    for values, p in zip(columns, properties, strict=True):
        if p.length_type is None:
            pieces.append((values.astype(p.dtype), ones))
        else:
            lengths = np.fromiter(map(len, values), np.int64, len(values))
            items = values.ravel() if values.ndim > 1 else np.concatenate(list(values))
            pieces += [(lengths.astype(p.length_type), ones), (items.astype(p.dtype), lengths)]
    sizes = np.sum([counts * values.itemsize for values, counts in pieces], axis=0)
    starts, data = np.cumsum(sizes) - sizes, np.empty(sizes.sum(), np.uint8)
    for values, counts in pieces:
        data[_runs(starts, counts * values.itemsize)] = values.view(np.uint8)
        starts += counts * values.itemsize
    return data
