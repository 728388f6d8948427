"""Tables of text: XYZ, TXT, CSV, ASC and PTS."""

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from petiole.core.cloud import METRES_PER_UNIT, Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import SCALAR_PREFIX
from petiole.io.colours import are_fractions, with_byte_colours, with_exact_colours
from petiole.io.columns import NAME_THEM, are_bytes, guess_names, refuse_leading_column, with_byte_channels
from petiole.io.delimited import CELL_BREAK, as_rows, open_text, split_rows, trimmed
from petiole.io.fields import (
    AXES,
    COLOURS,
    NORMALS,
    distinct_names,
    narrowed,
    unnamed,
    with_usual_names,
)
from petiole.io.limits import check_size
from petiole.io.packing import spread_lists
from petiole.io.reading import Reading
from petiole.io.text_header import COMMENT, Header, count_in, find_header
from petiole.io.text_numbers import as_floats, as_numbers

_HEAD_LINES = 300
_MOST_HEAD_LINES = 100_000
_LONGEST_LINE = 100_000
_CHARACTERS_PER_BLOCK = 1 << 22
_MOST_LINES_IN_A_CELL = 100
_PTS_COLUMNS = {1: ("intensity",), 3: COLOURS, 4: ("intensity", *COLOURS)}
# In a CSV file, text that a spreadsheet would run as a formula stands behind an apostrophe.
_FORMULA = r"'*[=+@-]"


def read(path: Path, reading: Reading) -> Cloud:
    """Columns of whole numbers become integers, other numbers float64, and the rest text."""
    with open_text(path) as file:
        head = _read_head(file)
        header = find_header(head, reading.columns)
        if header.count and header.count * len("0 0 0") > path.stat().st_size:
            raise FileError(f"the file is truncated: its count line promises {header.count:,} points")
        check_size(points=header.count or 0)
        xyz, columns = _read_columns(file, header)
    _check_last_number(path, head, header)
    fields = _named(columns, header, path.suffix.lower())
    if not reading.columns and not any(header.titles):
        refuse_leading_column(xyz, fields)
    return _in_units(Cloud(xyz, with_exact_colours(fields)), header.units, chosen=bool(reading.columns))


def _read_head(file: TextIO) -> str:
    """Enough lines to get past any title and comments."""
    head: list[str] = []
    candidates = 0
    for line in islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _MOST_HEAD_LINES):
        head.append(line)
        if "\0" in line:
            raise FileError(f"line {len(head)} is not text; if this is a table of points, save it as UTF-8")
        if len(line) == _LONGEST_LINE:
            raise FileError(f"not a point cloud: line {len(head)} has over {_LONGEST_LINE:,} characters")
        if line.strip() and not COMMENT.match(line):
            check_size(fields=max(len(line.split()), *(line.count(mark) + 1 for mark in ",;|")))
            candidates += 1
        if candidates == _HEAD_LINES:
            break
    if not any(line.strip() for line in head):
        raise FileError("the file is empty")
    if head[0].strip() == "ply":
        raise FileError("this is a PLY file; give its name the ending .ply")
    return "".join(head).rstrip("\x1a")


def _read_columns(file: TextIO, header: Header) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The coordinates, and by position the other columns that have a title or a value."""
    others = [index for index in range(len(header.titles)) if index not in header.axes]
    parts: dict[int, list] = {index: [] for index in others}
    used = {index for index in others if header.titles[index]}
    coordinates, promised, mark = [], header.count or 0, header.decimal_mark
    for lines, cells, more_promised in _blocks(file, header):
        axes = (cells[index].alias(axis) for index, axis in zip(header.axes, AXES, strict=True))
        coordinates.append(np.stack([as_floats(column, mark, lines) for column in axes], axis=1))
        promised += more_promised
        check_size(points=sum(map(len, coordinates)))
        for index in others:
            title = header.titles[index]
            parts[index].append(as_numbers(cells[index].alias(title or unnamed(index)), mark, lines, title))
            if index not in used and (cells[index] != "").any():
                used.add(index)
    xyz = np.concatenate(coordinates)
    if len(xyz) < promised:
        raise FileError(
            f"the file is truncated: its count line promises {promised:,} points, but it holds {len(xyz):,}"
        )
    words = _read_words(file, header, [index for index in others if any(p is None for p in parts[index])])
    return xyz, {i: words[i] if i in words else narrowed(np.concatenate(parts.pop(i))) for i in sorted(used)}


def _read_words(file: TextIO, header: Header, columns: list[int]) -> dict[int, np.ndarray]:
    """Columns of text. They take a second pass, since only the first shows which they are."""
    parts: dict[int, list[pl.Series]] = {index: [] for index in columns}
    for lines, cells, _ in _blocks(file, header) if columns else ():
        for index in columns:
            garbled = lines.filter(cells[index].str.contains("\ufffd", literal=True))
            if len(garbled):
                raise FileError(f"line {garbled[0]} is not in the encoding of the first; save it as UTF-8")
            parts[index].append(cells[index])
    return {index: pl.concat(own).to_numpy() for index, own in parts.items()}


def _blocks(file: TextIO, header: Header) -> Iterator[tuple[pl.Series, list[pl.Series], int]]:
    """For some points at a time: their line numbers, their cells by column, and what count lines promise."""
    file.seek(0)
    for _ in range(header.first_line - 1):
        file.readline()
    line = header.first_line
    while text := file.read(_CHARACTERS_PER_BLOCK) + file.readline():
        if any(mark in text for mark in "#/%"):
            text = COMMENT.sub("", text)
        if '"' in text and text.count('"') % 2:
            text += _rest_of_cell(file)
        text = text.rstrip("\x1a")
        yield _plain_points(text, line, header) or _points(split_rows(text, header.separator, line), header)
        line += text.count("\n")


def _rest_of_cell(file: TextIO) -> str:
    """The lines up to the one that closes an open quotation."""
    rest = ""
    for line in islice(iter(file.readline, ""), _MOST_LINES_IN_A_CELL):
        rest += COMMENT.sub("", line)
        if rest.count('"') % 2:
            break
    return rest


def _plain_points(text: str, line: int, header: Header) -> tuple[pl.Series, list[pl.Series], int] | None:
    """The quick way to a block of `_blocks`, if every line is a whole point with nothing to trim."""
    x_title = header.titles[header.axes[0]]
    if not text or any(mark in text for mark in {'"', " ", "\t", x_title} - {header.separator, ""}):
        return None
    parsed = header.axes if header.decimal_mark == "." else []
    schema = {str(index): pl.Float64 if index in parsed else pl.String for index in range(len(header.titles))}
    try:
        table = pl.read_csv(text.encode(), has_header=False, separator=header.separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if len(table) != text.count("\n") + (text[-1] != "\n") or any(table.null_count().row(0)):
        return None
    return pl.int_range(line, line + len(table), eager=True), table.get_columns(), 0


def _points(rows: pl.DataFrame, header: Header) -> tuple[pl.Series, list[pl.Series], int]:
    """A block of `_blocks`, without repeated titles and count lines. Any other odd row is an error."""
    width = len(header.titles)
    table = rows["cells"].str.splitn(CELL_BREAK, width + 1).struct.unnest()
    x_cells, x_title = table.to_series(header.axes[0]), header.titles[header.axes[0]]
    odd = table.to_series(header.required - 1).is_null()
    odd |= (table.to_series(width).str.strip_chars(CELL_BREAK) != "").fill_null(False)
    if x_title:
        odd |= x_cells.str.ends_with(x_title).fill_null(False)
    if header.count is not None:
        odd |= (table.to_series(1) == "").fill_null(False)
    skipped, promised = [], 0
    for line, text in rows.filter(odd).select("line", "cells").iter_rows():
        cells = text.lstrip("\ufeff").split(CELL_BREAK)
        count = None if header.count is None else count_in(cells)
        if count is not None or (x_title and trimmed(cells) == trimmed(header.titles)):
            skipped.append(line)
            promised += count or 0
        elif len(cells) < header.required or any(cells[width:]):
            raise _wrong_size(line, cells, header)
    if skipped:
        kept = ~rows["line"].is_in(skipped)
        rows, table = rows.filter(kept), table.filter(kept)
    return rows["line"], [cells.fill_null("") for cells in table.get_columns()[:width]], promised


def _wrong_size(line: int, cells: list[str], header: Header) -> FileError:
    shown = header.separator.join(cells)[:60]
    cause = "; is the file truncated?" if len(cells) < header.required else ""
    values = "1 value" if len(cells) == 1 else f"{len(cells)} values"
    return FileError(f"line {line} has {values} where the table has {header.required}: {shown!r}{cause}")


def _check_last_number(path: Path, head: str, header: Header) -> None:
    """A file was cut within its last number if it has no line end, and that number alone lacks decimals."""
    with path.open("rb") as file:
        file.seek(-min(path.stat().st_size, 4096), os.SEEK_END)
        last = re.split(r"[\r\n]", file.read().decode(errors="replace"))[-1]
    if not re.search(r"[\d.,+-]$", last):
        return
    lines = [*head.splitlines()[header.first_line - 1 : -1], last]
    *complete, own = (
        tuple(len(cell.partition(header.decimal_mark)[2]) for cell in trimmed(cells))
        for cells in as_rows("\n".join(lines), header.separator).values() or [[]]
    )
    if len(complete) >= 20 and len(set(complete)) == 1 and own[:-1] == complete[0][:-1] and own < complete[0]:
        raise FileError(f"the file is truncated: it ends within a number, in {last[-60:]!r}")


def _named(columns: dict[int, np.ndarray], header: Header, suffix: str) -> dict[str, np.ndarray]:
    names = [header.titles[index].removeprefix(SCALAR_PREFIX) or unnamed(index) for index in columns]
    values = list(columns.values())
    if suffix == ".csv":
        names = list(pl.Series(names, dtype=pl.String).str.replace(f"^'({_FORMULA})", "$1"))
        values = [
            _words(v).str.replace(f"^'({_FORMULA})", "$1").to_numpy() if v.dtype == object else v
            for v in values
        ]
    fields = dict(zip(distinct_names(names), values, strict=True))
    if any(header.titles):
        fields = with_usual_names(fields)
    elif suffix == ".pts" and len(values) in _PTS_COLUMNS and (len(values) == 1 or are_bytes(values[-3:])):
        fields = dict(zip(_PTS_COLUMNS[len(values)], values, strict=True))
    else:
        fields = guess_names(fields)
    return with_byte_channels(fields)


def _in_units(cloud: Cloud, units: list[str], chosen: bool) -> Cloud:
    """Axes in unlike units may not be the axes at all. If the user has `chosen` them, each is as it says."""
    if len(set(units) - {""}) < 2:
        return cloud
    if not chosen:
        stated = ", ".join(unit or "none" for unit in units)
        raise FileError(f"the columns that look like x, y and z have unlike units ({stated}); {NAME_THEM}")
    known = {str(unit): unit for unit in METRES_PER_UNIT}
    if not known.keys() >= set(units):
        raise FileError(f"x, y and z have unlike units, and not all are of {', '.join(known)}; convert them")
    x, y, z = (METRES_PER_UNIT[known[unit]] for unit in units)
    return replace(cloud, unit=known[units[0]], stretch=(1.0, y / x, z / x))


def write(cloud: Cloud, path: Path) -> None:
    """CSV has commas and a plain header. The others have spaces and CloudCompare's header, or that of PTS."""
    suffix, fields = path.suffix.lower(), spread_lists(cloud.fields)
    if suffix == ".csv":
        head = _title_line([*AXES, *(re.sub(f"^({_FORMULA})", r"'\1", name) for name in fields)], ",")
    elif suffix == ".pts" and _is_plain_pts(fields):
        head = f"{len(cloud)}\n"
    else:
        fields = with_byte_colours(fields)
        head = _title_line(["//X", "Y", "Z", *_cloudcompare_titles(fields)], " ")
        head += f"{len(cloud)}\n" if suffix == ".pts" else ""
    columns = (_column(values) for values in (*cloud.xyz.T, *fields.values()))
    table = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    if suffix == ".csv":
        table = table.with_columns(pl.col(pl.String).str.replace(f"^({_FORMULA})", "'$1"))
    with path.open("wb", buffering=0) as file:
        file.write(head.encode())
        table.write_csv(file, include_header=False, separator="," if suffix == ".csv" else " ")


def _title_line(titles: list[str], separator: str) -> str:
    line = StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(
        " ".join(t.splitlines()) for t in titles
    )
    return line.getvalue()


def _is_plain_pts(fields: dict[str, np.ndarray]) -> bool:
    """Whether the fields are just those that the format has columns for."""
    if tuple(fields) not in ((), _PTS_COLUMNS[1], _PTS_COLUMNS[4]):
        return False
    values = list(fields.values())
    return all(own.dtype.kind in "iuf" for own in values) and are_bytes(values[1:])


def _cloudcompare_titles(fields: dict[str, np.ndarray]) -> list[str]:
    """CloudCompare goes by the values of a column that is no ``scalar``, and takes labels for normals."""
    known = dict(zip(COLOURS, ("Rf", "Gf", "Bf") if are_fractions(fields) else COLOURS, strict=True))
    known |= {name: name for name in NORMALS}
    return [known.get(name, SCALAR_PREFIX + name) for name in fields]


def _column(values: np.ndarray) -> pl.Series:
    if values.dtype.kind == "f":
        return pl.Series(values.astype(np.float64))
    if values.dtype.kind in "biu":
        return pl.Series(values.astype(np.uint8 if values.dtype == bool else values.dtype.name))
    return _words(values)


def _words(values: np.ndarray) -> pl.Series:
    return pl.Series(values.astype(np.dtypes.StringDType()).tolist(), dtype=pl.String)
