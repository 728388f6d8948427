"""A user's own table, such as genotypes and treatments, joined on the file name."""

import csv
import io
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from petiole.core.errors import UsageError

_DELIMITERS = ",;\t|"
_FILE_TITLES = {"file", "filename", "file name", "file_name"}

_Rows = dict[int, list[str]]  # cells by line number


@dataclass(frozen=True)
class Row:
    """One line of the table: the file that it names, and its other cells by title."""

    line: int
    name: str
    values: dict[str, str]


class Metadata:
    """Rows, found by a file's name with or without its folders and suffix. Values stay text."""

    def __init__(self, path: Path, rows: Sequence[Row]) -> None:
        self.path = path
        self.rows = rows
        self._by_key: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            self._by_key[_key(row.name)].append(row)

    def find(self, source: Path) -> Row | None:
        """The row that names the file at this absolute path most exactly, if any does."""
        rows = next((self._by_key[key] for key in _keys(source) if key in self._by_key), [])
        rows = [row for row in rows if _slashed(row.name) in _spellings(source)] or rows
        for other in rows[1:]:
            if other.values != rows[0].values:
                raise UsageError(
                    f"{self.path}: lines {rows[0].line} and {other.line} both name {other.name}, "
                    "with different values; keep one, or add each file's folder to its name"
                )
        return rows[0] if rows else None


def read_metadata(path: Path, sources: Sequence[Path], reserved: Collection[str] = ()) -> Metadata:
    """Read a table about the files at these absolute paths. Titles in `reserved` get the prefix ``meta_``."""
    text = _read_text(path)
    known = {key for source in sources for key in _keys(source)}
    try:
        readings = [_split(text, delimiter) for delimiter in _DELIMITERS]
    except csv.Error as error:
        raise UsageError(f"{path}: a quotation mark is never closed, or it is no table ({error})") from error
    rows = max(readings, key=lambda reading: _fit(reading, known))
    _check_quotes(path, text, _DELIMITERS[readings.index(rows)])
    if not _fit(rows, known):
        raise UsageError(
            f"{path}: no row names an input and gives values for it; "
            f"the table needs a column titled 'file', with names such as {sources[0].name}"
        )
    header_line, column = _find_header(path, rows, known)
    header = rows[header_line]
    body = {line: cells for line, cells in rows.items() if line > header_line and cells != header}
    titles = _titles(header, body, column, reserved)
    return Metadata(path, list(_parse_rows(path, body, titles, column, len(header))))


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it from the spreadsheet as 'CSV UTF-8'") from error


def _split(text: str, delimiter: str, strict: bool = False) -> _Rows:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return {line: cells for line, cells in rows if any(cells)}


def _check_quotes(path: Path, text: str, delimiter: str) -> None:
    """An open quotation mark would silently swallow the rows below it."""
    try:
        _split(text, delimiter, strict=True)
    except csv.Error as error:
        raise UsageError(f"{path}: a quotation mark is out of place ({error})") from error


def _fit(rows: _Rows, known: set[str]) -> int:
    """How many rows name an input and hold another cell. The right delimiter gives the most."""
    return sum(len(cells) > 1 and any(_key(cell) in known for cell in cells) for cells in rows.values())


def _find_header(path: Path, rows: _Rows, known: set[str]) -> tuple[int, int]:
    """The line of the column titles, below any heading, and the column of file names."""
    named: dict[int, set[str]] = defaultdict(set)
    for cells in rows.values():
        for column, cell in enumerate(cells):
            if _key(cell) in known:
                named[column].add(_key(cell))
    for line, cells in rows.items():
        for column in named:
            if len(cells) > max(column, 1) and cells[column].casefold() in _FILE_TITLES:
                return line, column

    column, *others = sorted(named, key=lambda column: -len(named[column]))
    if others and len(named[others[0]]) == len(named[column]):
        raise UsageError(f"{path}: several columns could hold the file names; title the right one 'file'")
    filled = {line: sum(map(bool, cells)) for line, cells in rows.items() if any(cells[column : column + 1])}
    line = max(filled, key=filled.__getitem__)
    if _key(rows[line][column]) in known:
        raise UsageError(f"{path}: each column needs a title, as in file,genotype,treatment")
    return line, column


def _titles(header: list[str], body: _Rows, file_column: int, reserved: Collection[str]) -> dict[int, str]:
    """A unique title for each column of values."""
    titles: dict[int, str] = {}
    for column, text in enumerate(header):
        in_use = text or any(any(cells[column : column + 1]) for cells in body.values())
        if column != file_column and in_use:
            title = " ".join(text.split()) or f"column_{column + 1}"
            title = f"meta_{title}" if title in reserved else title
            titles[column] = f"{title}_{column + 1}" if title in titles.values() else title
    return titles


def _parse_rows(path: Path, body: _Rows, titles: dict[int, str], column: int, width: int) -> Iterator[Row]:
    for line, cells in body.items():
        if any(cells[width:]):
            raise UsageError(f"{path}: line {line} has more cells than there are column titles")
        padded = cells + [""] * width
        if padded[column]:
            yield Row(line, padded[column], {title: padded[index] for index, title in titles.items()})


def _slashed(name: str) -> str:
    """A name with forward slashes, less any drive and leading dots."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name))
    parts = path.parts[1:] if path.anchor else path.parts
    return "/".join(part for part in parts if part != "..")


def _key(name: str) -> str:
    return _slashed(name).casefold()


def _spellings(source: Path) -> list[str]:
    """The ways to name a file, the most exact first: ``day1/a.ply``, ``day1/a``, ``a.ply``, ``a``."""
    folders = source.parts[1:-1]
    return [
        _slashed("/".join([*folders[start:], name]))
        for start in range(len(folders) + 1)
        for name in (source.name, source.stem)
    ]


def _keys(source: Path) -> list[str]:
    return [spelling.casefold() for spelling in _spellings(source)]
