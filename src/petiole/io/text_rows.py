"""The rows of a text table as polars columns, a block of lines at a time."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import numpy as np
import polars as pl

from petiole.core.errors import FileError
from petiole.io.fields import AXES, COLOURS
from petiole.io.text_cells import (
    COMMENT_MARKS,
    MISSING,
    WHITESPACE,
    grouped,
    quoted_rows,
    without_quoting_comments,
    without_remarks,
)
from petiole.io.text_dialect import Dialect
from petiole.io.text_names import unnamed

_CHARACTERS_PER_BLOCK = 1 << 23
_MOST_LINES_IN_A_CELL = 100
_EXACT_IN_FLOAT = 2**53
_GROUPED = r"^[+-]?\d+([.,]\d{3})+$"


@dataclass(frozen=True)
class Block:
    """Some rows of points.

    Attributes:
        lines: Each row's line number.
        xyz: (N, 3) float64.
        columns: The cells as text.
        promised: The sum of the count lines among them, which start further scans in a PTS file.
    """

    lines: pl.Series
    xyz: np.ndarray
    columns: list[pl.Series]
    promised: int = 0


def read_blocks(file: TextIO, dialect: Dialect) -> Iterator[Block]:
    """All rows of points, without blank rows, comments and repeated headers."""
    file.seek(0)
    for _ in range(dialect.first_line - 1):
        file.readline()
    number = dialect.first_line
    while text := file.read(_CHARACTERS_PER_BLOCK) + file.readline():
        if '"' in text and any(mark in text for mark in COMMENT_MARKS):
            text = without_quoting_comments(text) or "\n"
        if '"' in text and text.count('"') % 2:
            text += _rest_of_cell(file)
        lines = pl.int_range(number, number + text.count("\n") + (text[-1] != "\n"), eager=True)
        text = without_remarks(text.rstrip("\x1a"))
        yield _regular_points(text, lines, dialect) or _points(_split(text, number, dialect), dialect)
        number += len(lines)


def _rest_of_cell(file: TextIO) -> str:
    """The lines up to the one that closes an open quotation."""
    rest = ""
    for line in islice(iter(file.readline, ""), _MOST_LINES_IN_A_CELL):
        rest += line
        if line.count('"') % 2:
            break
    return rest


def _regular_points(text: str, lines: pl.Series, dialect: Dialect) -> Block | None:
    """The quick way, for text in which every line is a whole point. None if it is not so."""
    quoted = '"' in text
    if dialect.separator == WHITESPACE and not quoted:
        text = _single_spaced(text)
    try:
        table = pl.read_csv(text.encode(), has_header=False, separator=dialect.separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    if table.height != len(lines) or not dialect.required <= table.width <= len(dialect.names):
        return None
    columns = table.get_columns()
    needed = columns if dialect.separator == WHITESPACE else [columns[dialect.required - 1]]
    if any(cells.has_nulls() for cells in needed):
        return None
    if quoted and any(cells.str.contains('"', literal=True).any() for cells in columns):
        return None
    columns += [pl.repeat("", len(lines), eager=True)] * (len(dialect.names) - table.width)
    if quoted or (dialect.separator != WHITESPACE and (" " in text or "\t" in text)):
        columns = [cells.str.strip_chars() for cells in columns]
    axes = [as_floats(columns[axis], dialect.decimal_mark) for axis in dialect.axes]
    if any(numbers.has_nulls() for numbers in axes):
        return None
    return Block(lines, np.stack(axes, axis=1), [cells.fill_null("") for cells in columns])


def _single_spaced(text: str) -> str:
    """The text with one space between the cells of a line, and none around them."""
    gap = np.frombuffer(text.encode(), np.uint8) <= ord(" ")
    if "\t" not in text and not (gap[1:] & gap[:-1]).any():
        return text.strip(" ")
    spaced = pl.Series([text.replace("\t", " ")]).str.replace_all(" {2,}", " ")
    return str(spaced.str.replace_all(" \n ?|\n ", "\n").item()).strip(" ")


def _split(text: str, first_line: int, dialect: Dialect) -> pl.DataFrame:
    """The columns ``line`` and ``cells``."""
    if '"' in text:
        rows: list[tuple[int, list[str]]] = []
        try:
            rows.extend(
                quoted_rows(
                    (line.rstrip(" ") + "\n" for line in text.split("\n")), dialect.separator, strict=True
                )
            )
        except csv.Error as error:
            line = first_line + (rows[-1][0] + 1 if rows else 0)
            raise FileError(f"line {line} has a quotation mark that is misplaced or never closed") from error
        flat = pl.Series([cell for _, cells in rows for cell in cells or [""]], dtype=pl.String)
        lines = np.repeat([first_line + index for index, _ in rows], [len(cells) or 1 for _, cells in rows])
        return pl.DataFrame({"line": lines, "cells": flat}).group_by("line", maintain_order=True).agg("cells")
    if dialect.separator == WHITESPACE:
        text = _single_spaced(text)
    return pl.DataFrame({"text": text.split("\n")}).select(
        line=first_line + pl.int_range(pl.len()), cells=pl.col("text").str.split(dialect.separator)
    )


def _points(rows: pl.DataFrame, dialect: Dialect) -> Block:
    """The careful way, which passes over lines that are no points and names a faulty one."""
    width, cells = len(dialect.names), pl.col("cells")
    table = rows.with_columns(
        cells.list.len().alias("size"),
        *(
            cells.list.get(i, null_on_oob=True).str.strip_chars().fill_null("").alias(str(i))
            for i in range(width)
        ),
    )
    # Nearly every row has the right size and axes that start like numbers. Only the others need a look.
    usual = pl.col("size").is_between(dialect.required, width) & pl.all_horizontal(
        pl.col(str(axis)).str.contains(r"^[+-]?[\d.]") for axis in dialect.axes
    )
    skipped, promised = [], 0
    for number, row in table.filter(~usual).select("line", "cells").iter_rows():
        row = [cell.strip() for cell in row]
        is_count = dialect.count is not None and row[0].isdecimal() and len(row[0]) < 19 and not any(row[1:])
        promised += int(row[0]) if is_count else 0
        if is_count or _is_no_point(row, dialect):
            skipped.append(number)
        elif len(row) < dialect.required or any(row[width:]):
            raise _wrong_size(number, row, dialect)
    if skipped:
        table = table.filter(~pl.col("line").is_in(skipped))
    lines, columns = table["line"], [table[str(i)] for i in range(width)]
    axes = [_all_floats(columns[i], axis, lines, dialect) for i, axis in zip(dialect.axes, AXES, strict=True)]
    return Block(lines, np.stack(axes, axis=1), columns, promised)


def _all_floats(cells: pl.Series, name: str, lines: pl.Series, dialect: Dialect) -> np.ndarray:
    """Cells that must be numbers."""
    numbers = as_floats(cells, dialect.decimal_mark)
    if not numbers.has_nulls():
        return numbers.to_numpy()
    row = numbers.is_null().arg_true()[0]
    fault = "is not a number"
    if re.match(_GROUPED, cells[row]):
        fault = "may have a decimal or a thousands mark; save it without the latter"
    raise FileError(f"line {lines[row]}: {name} is {cells[row][:40]!r}, which {fault}")


def _is_no_point(row: list[str], dialect: Dialect) -> bool:
    is_comment = row[0].startswith(COMMENT_MARKS) and not re.fullmatch(MISSING, row[0])
    is_header = all(
        axis < len(row) and row[axis].lstrip("\ufeff") == dialect.names[axis] != "" for axis in dialect.axes
    )
    return not any(row) or is_comment or is_header


def _wrong_size(number: int, row: list[str], dialect: Dialect) -> FileError:
    shown = dialect.separator.join(row)[:60]
    cause = "; is the file truncated?" if len(row) < dialect.required else ""
    values = "1 value" if len(row) == 1 else f"{len(row)} values"
    return FileError(f"line {number} has {values} where the table has {dialect.required}: {shown!r}{cause}")


def as_floats(cells: pl.Series, mark: str) -> pl.Series:
    """Cells as numbers: NaN where missing, and null where they are no number or an ambiguous one."""
    other = "," if mark == "." else "."
    if not cells.str.contains(other, literal=True).any():
        plain = cells if mark == "." else cells.str.replace(",", ".", literal=True)
        if not (numbers := plain.cast(pl.Float64, strict=False)).null_count():
            return numbers
    cell = pl.first().str.replace("\u2212", "-", literal=True)
    text = (
        pl.when(cell.str.contains(f"^(?:{MISSING})?$"))
        .then(pl.lit("NaN"))
        .when(cell.str.contains(rf"^{grouped(other)}[{mark}]\d+$"))
        .then(cell.str.replace_all(other, "", literal=True))
        .when(~cell.str.contains(f"^{grouped(other)}$"))
        .then(cell)
    )
    return cells.to_frame().select(text.str.replace(",", ".").cast(pl.Float64, strict=False)).to_series()


def as_numbers(block: Block, column: int, dialect: Dialect) -> np.ndarray | None:
    """A field's cells as integers or floats, or None if only text holds them, as with the id ``007``."""
    cells, name = block.columns[column], dialect.names[column]
    may_be_id = len(name) > 1 and name.lower() not in COLOURS
    if may_be_id and cells.str.contains(r"^0\d+$").any():
        return None
    if not (integers := cells.cast(pl.Int64, strict=False)).null_count():
        return integers.to_numpy()
    floats = as_floats(cells, dialect.decimal_mark)
    if floats.has_nulls():
        ambiguous = cells.filter(floats.is_null()).str.contains(_GROUPED).all()
        return _all_floats(cells, name or unnamed(column), block.lines, dialect) if ambiguous else None
    if cells.filter(floats.abs() >= _EXACT_IN_FLOAT).str.contains(r"^[+-]?\d+$").any():
        unsigned = cells.cast(pl.UInt64, strict=False)
        return None if unsigned.null_count() else unsigned.to_numpy()
    return floats.to_numpy()
