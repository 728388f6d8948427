"""Tables of text: XYZ, TXT, CSV, ASC and PTS."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from petiole.core.cloud import METRES_PER_UNIT, Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import SCALAR_PREFIX
from petiole.io.colours import with_exact_colours
from petiole.io.columns import NAME_THEM, are_bytes, guess_names, refuse_leading_column, with_byte_channels
from petiole.io.delimited import open_text, split_plain, split_rows, trimmed
from petiole.io.fields import AXES, distinct_names, narrowed, unnamed, with_usual_names
from petiole.io.limits import check_size
from petiole.io.reading import Reading
from petiole.io.text_header import COMMENT, Header, find_header, is_count
from petiole.io.text_numbers import as_floats, as_numbers
from petiole.io.text_writing import FORMULA, PTS_COLUMNS, write

__all__ = ["read", "write"]

_HEAD_LINES = 300
_MOST_HEAD_LINES = 100_000
_LONGEST_LINE = 100_000
_CHARACTERS_PER_BLOCK = 1 << 22


def read(path: Path, reading: Reading) -> Cloud:
    """Columns of whole numbers become integers, other numbers float64, and the rest text."""
    with open_text(path) as file:
        header = find_header(_read_head(file), reading.columns)
        if header.count and header.count * len("0 0 0") > path.stat().st_size:
            raise FileError(f"the file is truncated: its count line promises {header.count:,} points")
        check_size(points=header.count or 0)
        *columns, lines = _read_cells(file, header)
    axes = (columns[index].alias(axis) for index, axis in zip(header.axes, AXES, strict=True))
    xyz = np.stack([as_floats(cells, header.decimal_mark, lines) for cells in axes], axis=1)
    fields = _fields(columns, lines, header, path.suffix.lower())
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


def _read_cells(file: TextIO, header: Header) -> list[pl.Series]:
    """The points' cells by column, and last their line numbers."""
    file.seek(0)
    for _ in range(header.first_line - 1):
        file.readline()
    blocks, line, promised, ending = [], header.first_line, header.count or 0, ""
    while text := _next_block(file):
        table = split_plain(text, header.separator, len(header.titles))
        x_title = header.titles[header.axes[0]]
        if table is None or table.to_series(header.required - 1).has_nulls() or (x_title and x_title in text):
            table, counts = _split_row_by_row(text, line, header)
            promised += counts
        else:
            table = table.fill_null("").with_columns(line=pl.int_range(line, line + len(table)))
        blocks.append(table)
        check_size(points=sum(map(len, blocks)))
        line, ending = line + text.count("\n"), text[-1]
    table = pl.concat(blocks)
    if len(table) < promised:
        raise FileError(
            f"the file is truncated: its count line promises {promised:,} points, but it holds {len(table):,}"
        )
    if ending in "0123456789.,+-":
        _refuse_cut_number(table.to_series(header.required - 1), header.decimal_mark)
    return table.get_columns()


def _next_block(file: TextIO) -> str:
    """Whole lines without their comments; all that are left, if the last would end within quotes."""

    def uncommented(text: str) -> str:
        return COMMENT.sub("", text) if any(mark in text for mark in "#/%") else text

    text = uncommented(file.read(_CHARACTERS_PER_BLOCK) + file.readline())
    return (text + uncommented(file.read()) if '"' in text and text.count('"') % 2 else text).rstrip("\x1a")


def _split_row_by_row(text: str, first_line: int, header: Header) -> tuple[pl.DataFrame, int]:
    """A block's points among repeated titles and count lines, and the sum of those counts."""
    width, titles, points, promised = len(header.titles), trimmed(header.titles), [], 0
    for line, cells in split_rows(text.replace("\ufeff", ""), header.separator, first_line, True).items():
        if header.count is not None and is_count(cells):
            promised += int(cells[0])
        elif titles and cells[: len(titles)] == titles:
            continue
        elif len(cells) < header.required or any(cells[width:]):
            cause = "; is the file truncated?" if len(cells) < header.required else ""
            shown = header.separator.join(cells)[:60]
            raise FileError(f"line {line} has {len(cells)} values, not {header.required}: {shown!r}{cause}")
        else:
            points.append([*(cells + [""] * width)[:width], line])
    schema = {**dict.fromkeys(map(str, range(width)), pl.String), "line": pl.Int64}
    return pl.DataFrame(points, schema, orient="row"), promised


def _refuse_cut_number(cells: pl.Series, mark: str) -> None:
    """A file without a last line end was cut if its last number alone lacks decimals."""
    decimals = [len(cell.partition(mark)[2]) for cell in cells.tail(_HEAD_LINES)]
    if len(decimals) > 20 and len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]:
        raise FileError(f"the file is truncated: it ends within a number, in {cells[-1][:60]!r}")


def _fields(columns: list[pl.Series], lines: pl.Series, header: Header, suffix: str) -> dict[str, np.ndarray]:
    """The columns other than x, y and z that have a title or a value."""
    escaped = f"^'({FORMULA})"
    names, values = [], []
    for index, (title, cells) in enumerate(zip(header.titles, columns, strict=True)):
        if index in header.axes or not (title or (cells != "").any()):
            continue
        name = title.removeprefix(SCALAR_PREFIX) or unnamed(index)
        names.append(re.sub(escaped, r"\1", name) if suffix == ".csv" else name)
        if (numbers := as_numbers(cells.alias(name), header.decimal_mark, lines, title)) is not None:
            values.append(narrowed(numbers))
        elif len(garbled := lines.filter(cells.str.contains("\ufffd", literal=True))):
            raise FileError(f"line {garbled[0]} is not in the encoding of the first; save it as UTF-8")
        else:
            values.append((cells.str.replace(escaped, "$1") if suffix == ".csv" else cells).to_numpy())
    fields = dict(zip(distinct_names(names), values, strict=True))
    if any(header.titles):
        fields = with_usual_names(fields)
    elif suffix == ".pts" and len(values) in PTS_COLUMNS and (len(values) == 1 or are_bytes(values[-3:])):
        fields = dict(zip(PTS_COLUMNS[len(values)], values, strict=True))
    else:
        return guess_names(fields)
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
