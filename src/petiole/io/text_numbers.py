"""Numbers in text, with either decimal mark, and the ways in which programs write a missing one."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from petiole.core.errors import FileError
from petiole.io.fields import COLOURS

# How spreadsheets, R, databases and C libraries write a value that is missing.
MISSING = r"(?i:[+-]?nan(?:\(ind\))?|n/?a|null|none|-?1\.#(?:qnan|ind)0*|#n/a|#(?:div/0|value|ref|num)!)"
_NUMBER = re.compile(
    rf"[+\u2212-]?(?:\d+(?:[.,\u00a0\u202f]\d+)*\.?|[.,]\d+)(?:[eE][+-]?\d+)?|(?i:[+-]?inf(?:inity)?)|{MISSING}"
)
_AMBIGUOUS = r"^[+-]?\d+([.,]\d{3})+$"
_EXACT_IN_FLOAT = 2**53


def is_number(cell: str) -> bool:
    """Whether a cell is written like a number, or like a missing one."""
    return _NUMBER.fullmatch(cell) is not None


def decimal_mark(cells: Collection[str]) -> str:
    """A comma, if the cells show that it is no mark of thousands: ``0,5`` does, ``1,234`` does not."""

    def evidence(mark: str) -> int:
        last_mark = re.compile(rf"[{mark}]\d+(?:[eE].*)?$")
        return sum(bool(last_mark.search(cell)) and not re.fullmatch(_grouped(mark), cell) for cell in cells)

    always = all("," in cell and "." not in cell for cell in cells if re.search("[1-9]", cell))
    return "," if evidence(",") > evidence(".") or (always and not evidence(".")) else "."


def as_floats(cells: pl.Series, mark: str, lines: pl.Series) -> np.ndarray:
    """Cells that must be numbers, as float64 with NaN where one is missing."""
    numbers = _parsed(cells, mark)
    if not numbers.has_nulls():
        return numbers.to_numpy()
    row = numbers.is_null().arg_true()[0]
    fault = "is not a number"
    if re.match(_AMBIGUOUS, cells[row]):
        fault = "may have a decimal or a thousands mark; save it without the latter"
    raise FileError(f"line {lines[row]}: {cells.name} is {cells[row][:40]!r}, which {fault}")


def as_numbers(cells: pl.Series, mark: str, lines: pl.Series, title: str) -> np.ndarray | None:
    """A field's cells as integers or floats, or None if only text holds them, as with the id ``007``."""
    may_be_id = len(title) > 1 and title.lower() not in COLOURS
    if may_be_id and cells.filter(cells.str.starts_with("0")).str.contains(r"^0\d+$").any():
        return None
    if not (integers := cells.cast(pl.Int64, strict=False)).has_nulls():
        return integers.to_numpy()
    floats = _parsed(cells, mark)
    if floats.has_nulls():
        only_ambiguous = cells.filter(floats.is_null()).str.contains(_AMBIGUOUS).all()
        return as_floats(cells, mark, lines) if only_ambiguous else None
    if cells.filter(floats.abs() >= _EXACT_IN_FLOAT).str.contains(r"^[+-]?\d+$").any():
        unsigned = cells.cast(pl.UInt64, strict=False)
        return None if unsigned.has_nulls() else unsigned.to_numpy()
    return floats.to_numpy()


def _grouped(mark: str) -> str:
    """A pattern for a whole number with this mark between its thousands."""
    return rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def _parsed(cells: pl.Series, mark: str) -> pl.Series:
    """NaN where a cell is missing, and null where it is no number or an ambiguous one."""
    other = "," if mark == "." else "."
    if mark == "." or not cells.str.contains(".", literal=True).any():
        plain = cells if mark == "." else cells.str.replace(",", ".", literal=True)
        if not (numbers := plain.cast(pl.Float64, strict=False)).has_nulls():
            return numbers
    cell = pl.first().str.replace("\u2212", "-", literal=True)
    cell = cell.str.replace_all("[\u00a0\u202f]", "")  # The spaces that spreadsheets put between thousands.
    text = (
        pl.when(cell.str.contains(f"^(?:{MISSING})?$"))
        .then(pl.lit("NaN"))
        .when(cell.str.contains(rf"^{_grouped(other)}[{mark}]\d+$"))
        .then(cell.str.replace_all(other, "", literal=True))
        .when(~cell.str.contains(f"^{_grouped(other)}$"))
        .then(cell)
    )
    return cells.to_frame().select(text.str.replace(",", ".").cast(pl.Float64, strict=False)).to_series()
