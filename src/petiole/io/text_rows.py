"""The rows of a text table as polars columns, a block of lines at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import numpy as np
import polars as pl

from petiole.errors import FileError
from petiole.io.text_cells import COMMENT_MARKS, MISSING, WHITESPACE, grouped, quoted_rows, without_remarks
from petiole.io.text_dialect import Dialect

_CHARACTERS_PER_BLOCK = 1 << 23
_MOST_LINES_IN_A_CELL = 100
_EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True)
class Block:
    """Some rows of points.

    Attributes:
        lines: Each row's line number.
        columns: The cells as text.
        promised: The sum of the count lines among them, which start further scans in a PTS file.
    """

    lines: pl.Series
    columns: list[pl.Series]
    promised: int


def read_blocks(file: TextIO, dialect: Dialect) -> Iterator[Block]:
    """All rows of points, without blank rows, comments and repeated headers."""
    file.seek(0)
    for _ in range(dialect.first_line - 1):
        file.readline()
    number = dialect.first_line
    while text := file.read(_CHARACTERS_PER_BLOCK) + file.readline():
        for line in islice(iter(file.readline, ""), _MOST_LINES_IN_A_CELL if text.count('"') % 2 else 0):
            text += line
            if line.count('"') % 2:
                break
        rows = _split(without_remarks(text.rstrip("\x1a")), dialect.separator)
        yield _points(rows.with_columns(pl.col("line") + number), dialect)
        number += text.count("\n")


def _split(text: str, separator: str) -> pl.DataFrame:
    """The columns ``line``, from 0, and ``cells``."""
    if '"' in text:
        rows = list(quoted_rows((line + "\n" for line in text.split("\n")), separator))
        flat = pl.Series([cell for _, cells in rows for cell in cells or [""]], dtype=pl.String)
        lines = np.repeat([index for index, _ in rows], [len(cells) or 1 for _, cells in rows])
        return pl.DataFrame({"line": lines, "cells": flat}).group_by("line", maintain_order=True).agg("cells")
    if separator == WHITESPACE:
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
    line = pl.col("text").str.strip_chars() if separator == WHITESPACE else pl.col("text")
    frame = pl.DataFrame({"text": text.split("\n")})
    return frame.select(line=pl.int_range(pl.len()), cells=line.str.split(separator))


def _points(rows: pl.DataFrame, dialect: Dialect) -> Block:
    width, cells = len(dialect.names), pl.col("cells")
    table = rows.with_columns(
        cells.list.len().alias("size"),
        *(
            cells.list.get(i, null_on_oob=True).str.strip_chars().fill_null("").alias(str(i))
            for i in range(width)
        ),
    )
    # Nearly every row starts its z like a number and has the right size. Only the others need a closer look.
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
    return Block(table["line"], [table[str(i)] for i in range(width)], promised)


def _is_no_point(row: list[str], dialect: Dialect) -> bool:
    is_comment = row[0].startswith(COMMENT_MARKS) and row[0].upper() != "#N/A"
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


def as_numbers(cells: pl.Series, mark: str, keep_zeros: bool) -> np.ndarray | None:
    """A field's cells as integers or floats, or None if only text holds them.

    With `keep_zeros`, that includes ids such as ``007``.
    """
    if keep_zeros and cells.str.contains(r"^0\d+$").any():
        return None
    if not (integers := cells.cast(pl.Int64, strict=False)).null_count():
        return integers.to_numpy()
    floats = as_floats(cells, mark)
    if floats.null_count():
        return None
    if cells.filter(floats.abs() >= _EXACT_IN_FLOAT).str.contains(r"^[+-]?\d+$").any():
        unsigned = cells.cast(pl.UInt64, strict=False)
        return None if unsigned.null_count() else unsigned.to_numpy()
    return floats.to_numpy()
