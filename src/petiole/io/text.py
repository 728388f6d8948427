"""Tables of text: XYZ, TXT, CSV, ASC and PTS."""

import csv
import os
import re
from io import StringIO
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.io.fields import AXES, COLOURS, SCALAR_PREFIX, distinct_names, narrowed, with_usual_names
from petiole.io.limits import check_size
from petiole.io.packing import cast_exactly, spread_lists
from petiole.io.text_cells import is_comment, split, trimmed
from petiole.io.text_dialect import Dialect, find_dialect
from petiole.io.text_names import guess_names, unnamed
from petiole.io.text_rows import as_numbers, read_blocks

_HEAD_LINES = 300
_MOST_HEAD_LINES = 100_000
_LONGEST_LINE = 100_000
_NOT_UTF8 = "\ufffd"
_SAVE_AS_UTF8 = "is not UTF-8 text; if this is a table of points, save it as UTF-8"
# In a CSV file, text that a spreadsheet would run as a formula stands behind an apostrophe.
_FORMULA = r"'*[=+@-]"


def read(path: Path) -> Cloud:
    """Columns of whole numbers become integers, other numbers float64, and the rest text."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = _read_head(file)
        try:
            dialect = find_dialect(head)
        except csv.Error as error:
            raise FileError("a quotation mark near its start is never closed") from error
        if dialect.count and dialect.count * len("0 0 0") > path.stat().st_size:
            raise FileError(f"the file is truncated: its count line promises {dialect.count:,} points")
        check_size(points=dialect.count or 0)
        xyz, columns = _read_table(file, dialect)
    _check_last_number(path, head, dialect)
    return Cloud(xyz, _named(columns, dialect, path.suffix.lower()))


def _read_head(file: TextIO) -> list[str]:
    """Enough lines to get past any title and comments."""
    head: list[str] = []
    candidates = 0
    while (
        candidates < _HEAD_LINES and len(head) < _MOST_HEAD_LINES and (line := file.readline(_LONGEST_LINE))
    ):
        head.append(line)
        if "\0" in line:
            raise FileError(f"line {len(head)} {_SAVE_AS_UTF8}")
        if len(line) == _LONGEST_LINE:
            raise FileError(f"not a point cloud: line {len(head)} has over {_LONGEST_LINE:,} characters")
        if line.strip() and not is_comment(line):
            check_size(fields=max(len(line.split()), *(line.count(mark) + 1 for mark in ",;|")))
            candidates += 1
    if not any(line.strip() for line in head):
        raise FileError("the file is empty")
    if head[0].strip() == "ply":
        raise FileError("this is a PLY file; give its name the ending .ply")
    return head


def _read_table(file: TextIO, dialect: Dialect) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The coordinates, and the other columns by position."""
    others = [index for index in range(len(dialect.names)) if index not in dialect.axes]
    parts: dict[int, list] = {index: [] for index in others}
    used = {index for index in others if dialect.names[index]}
    coordinates, promised = [], dialect.count or 0
    for block in read_blocks(file, dialect):
        coordinates.append(block.xyz)
        promised += block.promised
        check_size(points=sum(map(len, coordinates)))
        for index in others:
            parts[index].append(as_numbers(block, index, dialect))
            if index not in used and (block.columns[index] != "").any():
                used.add(index)
    xyz = np.concatenate(coordinates)
    if len(xyz) < promised:
        raise FileError(
            f"the file is truncated: its count line promises {promised:,} points, but it holds {len(xyz):,}"
        )
    words = _read_words(file, dialect, [index for index in others if any(p is None for p in parts[index])])
    return xyz, {i: words[i] if i in words else narrowed(np.concatenate(parts.pop(i))) for i in sorted(used)}


def _read_words(file: TextIO, dialect: Dialect, columns: list[int]) -> dict[int, np.ndarray]:
    """Columns of text. They take a second pass, since only the first shows which they are."""
    parts: dict[int, list[pl.Series]] = {index: [] for index in columns}
    for block in read_blocks(file, dialect) if columns else ():
        for index in columns:
            garbled = block.lines.filter(block.columns[index].str.contains(_NOT_UTF8, literal=True))
            if len(garbled):
                raise FileError(f"line {garbled[0]} {_SAVE_AS_UTF8}")
            parts[index].append(block.columns[index])
    return {index: pl.concat(own).to_numpy() for index, own in parts.items()}


def _check_last_number(path: Path, head: list[str], dialect: Dialect) -> None:
    """A file was cut within its last number if it has no line end, and that number alone lacks decimals."""

    def decimals(line: str) -> tuple[int, ...]:
        cells = trimmed(split(line, dialect.separator))
        return tuple(len(cell.partition(dialect.decimal_mark)[2]) for cell in cells)

    with path.open("rb") as file:
        file.seek(-min(path.stat().st_size, 4096), os.SEEK_END)
        last = re.split(r"[\r\n]", file.read().decode(errors="replace"))[-1]
    complete = [decimals(line) for line in head[dialect.first_line - 1 : -1]]
    if len(complete) >= 20 and len(set(complete)) == 1 and re.search(r"[\d.,+-]$", last):
        usual, own = complete[0], decimals(last)
        if len(own) == len(usual) and own[:-1] == usual[:-1] and own[-1] < usual[-1]:
            raise FileError(f"the file is truncated: it ends within a number, in {last[-60:]!r}")


def _named(columns: dict[int, np.ndarray], dialect: Dialect, suffix: str) -> dict[str, np.ndarray]:
    names = [dialect.names[index].removeprefix(SCALAR_PREFIX) or unnamed(index) for index in columns]
    if any(_NOT_UTF8 in name for name in names):
        raise FileError(f"the header {_SAVE_AS_UTF8}")
    values = list(columns.values())
    if suffix == ".csv":
        names = list(pl.Series(names, dtype=pl.String).str.replace(f"^'({_FORMULA})", "$1"))
        values = [
            _words(v).str.replace(f"^'({_FORMULA})", "$1").to_numpy() if v.dtype == object else v
            for v in values
        ]
    fields = dict(zip(distinct_names(names), values, strict=True))
    fields = with_usual_names(fields) if any(dialect.names) else guess_names(fields, suffix)
    if all(name in fields and fields[name].dtype.kind == "f" for name in COLOURS):
        as_bytes = {name: cast_exactly(fields[name], "uint8") for name in COLOURS}
        whole = {name: channel for name, channel in as_bytes.items() if channel is not None}
        if len(whole) == 3 and max(channel.max() for channel in whole.values()) > 1:
            fields |= whole  # Written as 255.000; other programs take float colours to end at 1.
    return fields


def write(cloud: Cloud, path: Path) -> None:
    """CSV has commas and a plain header. The others have spaces and CloudCompare's header."""
    is_csv = path.suffix.lower() == ".csv"
    separator = "," if is_csv else " "
    fields = spread_lists(cloud.fields)
    names = pl.Series([*(AXES if is_csv else ("//X", "Y", "Z")), *(" ".join(n.splitlines()) for n in fields)])
    columns = [_column(values) for values in (*cloud.xyz.T, *fields.values())]
    if is_csv:
        names, *columns = (
            c.str.replace(f"^({_FORMULA})", "'$1") if c.dtype == pl.String else c for c in (names, *columns)
        )
    header = StringIO()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    if path.suffix.lower() == ".pts":
        header.write(f"{len(cloud)}\n")
    with path.open("wb", buffering=0) as file:
        file.write(header.getvalue().encode())
        table = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        table.write_csv(file, include_header=False, separator=separator)


def _column(values: np.ndarray) -> pl.Series:
    if values.dtype.kind == "f":
        return pl.Series(values.astype(np.float64))
    if values.dtype.kind in "biu":
        return pl.Series(values.astype(np.uint8 if values.dtype == bool else values.dtype.name))
    return _words(values)


def _words(values: np.ndarray) -> pl.Series:
    return pl.Series(values.astype(np.dtypes.StringDType()).tolist(), dtype=pl.String)
