"""Users' tables in, from text or a workbook; and tables out that open safely in a spreadsheet."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import polars as pl

from petiole.core.errors import FileError
from petiole.io.atomic import atomic_path
from petiole.io.delimited import SEPARATORS, Rows, open_text, split_rows, trimmed, usual_width
from petiole.io.fields import distinct_names, unnamed
from petiole.io.limits import MOST_TABLE_BYTES, naming_errors

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ROWS_COMPARED = 200
_FILE_TITLE = re.compile(r"(?i)file([ _]?name)?")
_KEY_TITLE = re.compile(r"(?i)file([ _]?name)?|plant(_id)?")
_USUAL_TITLE = re.compile(r"(?i)plant(_id)?|pot|scan|sample|name|id|genotype|treatment")  # Not of a heading.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-](\d*[.,]?\d+([eE][+-]?\d+)?)?|-[xyz]")  # a sign, signed number or axis


@dataclass(frozen=True)
class Table:
    """Distinct titles, and rows of as many cells by line number. All is text; dates are in ISO form."""

    titles: list[str]
    rows: Rows


def read_table(path: Path | str, is_data: Callable[[str], bool] = lambda cell: False) -> Table:
    """A table as people save it, perhaps below a heading. A column without a title is ``column_N``.

    Args:
        is_data: Whether a cell is surely a value, such as the name of a known file. Such cells choose
            among a workbook's sheets, and their rows are never taken for the titles.
    """
    path = Path(path)
    with naming_errors(path):
        if path.stat().st_size > MOST_TABLE_BYTES:
            raise FileError(f"a table may have at most {MOST_TABLE_BYTES // 10**6} MB")
        read = _read_workbook if path.suffix.lower() in _WORKBOOKS else _read_text
        # One spelling of each accented letter, so that equal values make one group.
        rows = {line: [normalize("NFC", c) for c in cells] for line, cells in read(path, is_data).items()}
        return _below_header(rows, _find_header(rows, is_data))


def _read_text(path: Path, is_data: Callable[[str], bool]) -> Rows:
    with open_text(path, MOST_TABLE_BYTES + 1) as file:
        text = file.read()

    def fitness(separator: str) -> tuple[int, int]:
        rows = [cells for cells in split_rows(text, separator).values() if len(cells) > 1]
        width = usual_width(rows)
        return sum(any(map(is_data, cells)) for cells in rows), sum(len(cells) == width for cells in rows)

    return split_rows(text, max(SEPARATORS, key=fitness), strict=True)


def _read_workbook(path: Path, is_data: Callable[[str], bool]) -> Rows:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheets = [
            _sheet_rows(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars())
            for name in book.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise FileError("the workbook is damaged or has a password; save it again, or as CSV") from error

    def fitness(rows: Rows) -> tuple[bool, bool, bool]:
        cells = [cell for own in rows.values() for cell in own]
        return any(map(is_data, cells)), any(map(_KEY_TITLE.fullmatch, cells)), bool(cells)

    return max(sheets, key=fitness, default={})


def _sheet_rows(sheet: pl.DataFrame) -> Rows:
    cells = pl.all().cast(pl.String).fill_null("").str.strip_chars().str.strip_suffix(" 00:00:00")
    return {line: list(row) for line, row in enumerate(sheet.select(cells).iter_rows(), 1) if any(row)}


def _find_header(rows: Rows, is_data: Callable[[str], bool]) -> int:
    """The line of the titles: above all values, the first as wide as the table, or else the widest."""
    known = ((line, index) for line, cells in rows.items() for index, c in enumerate(cells) if is_data(c))
    first_known, key_column = next(known, (max(rows, default=0) + 1, 0))
    width, widths = usual_width(map(trimmed, rows.values())), {}
    for line, cells in rows.items():
        own = len(trimmed(cells))
        if line >= first_known:
            break
        if own >= max(width - 1, 2) and any(map(_FILE_TITLE.fullmatch, cells)):
            return line
        if own < 2 or cells[0].startswith("#") or cells[0].endswith(":"):  # As in "Operator:,Ann".
            continue
        if _resembles_rows_below(line, rows, key_column):
            break
        widths[line] = min(own, width), any(map(_USUAL_TITLE.fullmatch, cells))
    if not widths:
        raise FileError("each column needs a title in a line above the values, as in file,genotype,treatment")
    return max(widths, key=widths.__getitem__)


def _resembles_rows_below(line: int, rows: Rows, key_column: int) -> bool:
    """Whether one of its cells comes again in its column, or its key is numbered as others are."""
    own = rows[line]
    below = [rows[n] for n in range(line + 1, line + _ROWS_COMPARED) if rows.get(n, own) != own]

    def key_form(cells: list[str]) -> str:
        return re.sub(r"\d+", "0", "".join(cells[key_column : key_column + 1]))

    repeated = any(cell and cell == other for cells in below for cell, other in zip(own, cells, strict=False))
    return repeated or ("0" in key_form(own) and key_form(own) in map(key_form, below))


def _below_header(rows: Rows, header_line: int) -> Table:
    header = rows[header_line]
    body = {line: cells for line, cells in rows.items() if line > header_line and cells != header}
    for line, cells in body.items():
        if any(cells[len(header) :]):
            raise FileError(f"line {line} has more cells than there are column titles")
    padded = {line: cells + [""] * len(header) for line, cells in body.items()}
    used = [index for index, title in enumerate(header) if title or any(c[index] for c in padded.values())]
    titles = distinct_names(" ".join(header[index].split()) or unnamed(index) for index in used)
    return Table(titles, {line: [cells[index] for index in used] for line, cells in padded.items()})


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
