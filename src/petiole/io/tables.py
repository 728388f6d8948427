"""Tables that open safely in a spreadsheet."""

import re
from pathlib import Path

import polars as pl

from petiole.io.atomic import atomic_path

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-](\d*[.,]?\d+([eE][+-]?\d+)?)?|-[xyz]")  # a sign, signed number or axis


def write_csv(frame: pl.DataFrame, path: Path | str) -> None:
    """Write UTF-8 CSV atomically. Text that a spreadsheet would run as a formula gets a leading ``'``."""
    columns = [_as_text(column).alias(_defuse(column.name)) for column in frame]
    with atomic_path(Path(path)) as temporary, temporary.open("wb") as file:
        pl.DataFrame(columns).write_csv(file)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    return pl.Series([_defuse(cell) if cell else None for cell in column], dtype=pl.String)


def _defuse(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text
