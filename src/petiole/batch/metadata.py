"""A user's own table, such as genotypes and treatments. Its rows name files, folders, plants or positions."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from petiole.core.errors import FileError, UsageError
from petiole.io import bare_name
from petiole.io.tables import Table, read_table

_FILE_TITLES = ("file", "filename", "file name", "file_name")
_TIME_TITLES = ("day", "date")
_KEY_TITLES = (*_FILE_TITLES, *_TIME_TITLES, "plant", "plant_id")
_TITLES_OF_A_SCAN = (*_TIME_TITLES, "plant", "scale", "crop")  # One value holds for all plants of a scan.

Cells = dict[str, str]  # By title.


@dataclass(frozen=True)
class Row:
    """One line of the table. `name` is the file, folder or plant that it is about; empty for every file."""

    line: int
    name: str
    plant_id: str | None
    values: Cells


@dataclass(frozen=True)
class Values:
    """What a table says of one file, and of its single plants by their id.

    Attributes:
        names: The `Row.name` of the rows that say so.
        table: The table, as a path from the results folder.
    """

    of_file: Cells = field(default_factory=dict)
    of_plants: dict[str, Cells] = field(default_factory=dict)
    names: frozenset[str] = frozenset()
    table: str | None = None


class Metadata:
    """Rows, found by the path of a file. Values stay text.

    Attributes:
        by_plant: Whether rows name plants, whose scans may be called ``A_day4`` as well as lie in ``A/``.
    """

    def __init__(self, path: Path, titles: Sequence[str], rows: Sequence[Row], by_plant: bool) -> None:
        self.path, self.titles, self.rows, self.by_plant = path, titles, rows, by_plant
        self._by_key: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            self._by_key[_key(row.name)].append(row)

    def find(self, source: Path, plant: str | None = None) -> Values:
        """The values of the rows that name the file at this absolute path, or its plant, most exactly."""
        spellings = _file_names(source)
        if self.by_plant:
            spellings += [_slashed(plant)] if plant else _plant_names(source)
        spellings += [*_folder_names(source), ""]
        spelling = next((one for one in spellings if one.casefold() in self._by_key), None)
        rows = [] if spelling is None else self._by_key[spelling.casefold()]
        rows = [row for row in rows if _slashed(row.name) in spellings] or rows
        if len({cell(row.values, "day") or cell(row.values, "date") for row in rows}) > 1:
            rows = _of_the_day(rows, bare_name(source)) or _of_the_day(rows, source.parent.name) or rows

        values: dict[str | None, Row] = {}
        for row in rows:
            if (first := values.setdefault(row.plant_id, row)).values != row.values:
                subject = " ".join(filter(None, [row.name, row.plant_id and f"plant_id {row.plant_id}"]))
                raise UsageError(
                    f"{self.path}: lines {first.line} and {row.line} both name {subject}, with different "
                    f"values; keep one, or name each scan with its folder in a column 'file'"
                )
        of_file = values.pop(None).values if None in values else {}
        of_plants = {str(plant_id): row.values for plant_id, row in values.items()}
        names = frozenset(row.name for row in rows)
        return Values(_agreed(list(of_plants.values())) | of_file, of_plants, names)


def cell(values: Mapping[str, str], title: str) -> str | None:
    """The value under a title in any letter case; None if it is absent or empty."""
    return next((value for own, value in values.items() if own.casefold() == title and value), None)


def read_metadata(path: Path, sources: Sequence[Path], has_grid: bool = False) -> Metadata:
    """Read a table about the files at these absolute paths, which are trays if they have a grid."""
    files = _keys(_file_names, sources)
    try:
        table = read_table(path, is_data=lambda text: _key(text) in files and _key(text) not in _KEY_TITLES)
    except FileError as error:
        raise UsageError(str(error)) from error
    columns = _Columns(path, table)
    names, ids = columns.of_names(sources, has_grid), columns.titled("plant_id")
    if ids == names or (names is not None and not columns.differ_within(ids, names)):
        ids = None  # With one for each file, it is the user's own name for the plant.
    by_plant = names is not None and names == columns.titled("plant")
    keys = {ids} if by_plant else {ids, names}
    titles = {index: title for index, title in enumerate(table.titles) if index not in keys}
    if not titles:
        raise UsageError(f"{path} names inputs but gives no values for them, as in file,genotype,treatment")

    rows = []
    for line, cells in columns.rows.items():
        name = "" if names is None else cells[names]
        plant_id = None if ids is None else _plant_id(path, line, cells[ids])
        if name or (names is None and plant_id):
            rows.append(Row(line, name, plant_id, {title: cells[index] for index, title in titles.items()}))
    return Metadata(path, list(titles.values()), rows, by_plant)


class _Columns:
    """What the columns of a table are for. Each is known by its index."""

    def __init__(self, path: Path, table: Table) -> None:
        self.path, self.titles = path, [title.casefold() for title in table.titles]
        self.rows = {line: cells for line, cells in table.rows.items() if cells != table.titles}

    def titled(self, *titles: str) -> int | None:
        return next((self.titles.index(title) for title in titles if title in self.titles), None)

    def of_names(self, sources: Sequence[Path], has_grid: bool) -> int | None:
        """The column that names files, folders or plants; None for the map of a tray."""
        files, folders = _keys(_file_names, sources), _keys(_folder_names, sources)
        titled, plants, ids = self.titled(*_FILE_TITLES), self.titled("plant"), self.titled("plant_id")
        if titled is not None and self._cells(titled) & (files | folders):
            return titled
        is_map = titled is None and ids is not None and self._are_positions(ids)
        if is_map and not has_grid and all(_keys(_file_names, [one]) & self._cells(ids) for one in sources):
            raise UsageError(
                f"{self.path}: 'plant_id' could name the files or a tray's positions; "
                "title it 'file' for the one, or give --grid for the other"
            )
        never = set() if plants is None else {self.titled(title) for title in _TIME_TITLES}
        if is_map:
            never.add(ids)
        if (column := self._best(files, never)) is not None:
            return column
        names_scans = self._cells(plants) & (folders | _keys(_plant_names, sources))
        if titled is None and plants is not None and (names_scans or not is_map):
            return plants
        if is_map:
            return None
        if (column := self._best(folders, never)) is not None:
            return column
        if titled is None and ids is not None and all(map(str.isdecimal, self._cells(ids))):
            return None
        raise UsageError(
            f"{self.path}: no row names an input; the table needs a column titled 'file', "
            f"with names such as {sources[0].name}, or one titled 'plant' or 'plant_id'"
        )

    def differ_within(self, column: int | None, names: int) -> bool:
        """Whether rows that have the same name differ in a column."""
        if column is None:
            return False
        pairs = {(cells[names], cells[column]) for cells in self.rows.values()}
        return len(pairs) > len({name for name, _ in pairs})

    def _best(self, known: set[str], never: set[int | None]) -> int | None:
        """The column that holds most of the known names, if any holds some."""
        candidates = (index for index in range(len(self.titles)) if index not in never)
        counts = {index: len(self._cells(index) & known) for index in candidates}
        best = [index for index, count in counts.items() if count and count == max(counts.values())]
        if len(best) > 1:
            raise UsageError(
                f"{self.path}: several columns could hold the file names; title the right one 'file'"
            )
        return best[0] if best else None

    def _filled(self, column: int | None) -> list[str]:
        return [] if column is None else [cells[column] for cells in self.rows.values() if cells[column]]

    def _cells(self, column: int | None) -> set[str]:
        return set(map(_key, self._filled(column)))

    def _are_positions(self, column: int) -> bool:
        """Whether a column holds whole numbers, each once."""
        cells = self._filled(column)
        return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _plant_id(path: Path, line: int, text: str) -> str | None:
    if text and not text.isdecimal():
        raise UsageError(f"{path}: line {line}: plant_id is a plant's number in its scan, not {text!r}")
    return str(int(text)) if text else None


def _agreed(plants: Sequence[Cells]) -> Cells:
    """The values about a whole scan on which the rows of its plants agree."""
    titles = [title for title in (plants[0] if plants else ()) if title.casefold() in _TITLES_OF_A_SCAN]
    stated = {title: {values[title] for values in plants} - {""} for title in titles}
    return {title: cells.pop() for title, cells in stated.items() if len(cells) == 1}


def _of_the_day(rows: Sequence[Row], name: str) -> list[Row]:
    """Of one plant's rows, those whose day or date stands in a name, in any order of its numbers."""
    in_name = _numbers(_key(name).replace(_key(rows[0].name), " ", 1))
    times = (_numbers(cell(row.values, "day") or cell(row.values, "date") or "") for row in rows)
    return [row for row, time in zip(rows, times, strict=True) if time and time <= in_name]


def _numbers(text: str) -> set[int]:
    return set(map(int, re.findall(r"\d+", text)))


def _slashed(name: str) -> str:
    """A name with forward slashes, less any drive and leading dots."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name))
    parts = path.parts[1:] if path.anchor else path.parts
    return "/".join(part for part in parts if part != "..")


def _key(name: str) -> str:
    return _slashed(name).casefold()


def _keys(names: Callable[[Path], list[str]], sources: Sequence[Path]) -> set[str]:
    return {name.casefold() for source in sources for name in names(source)}


def _file_names(source: Path) -> list[str]:
    """The ways to name a file, the most exact first: ``day1/a.ply``, ``day1/a``, ``a.ply``, ``a``."""
    folders = source.parts[1:-1]
    return [
        unicodedata.normalize("NFC", "/".join([*folders[start:], name]))
        for start in range(len(folders) + 1)
        for name in (source.name, source.stem, bare_name(source))
    ]


def _folder_names(source: Path) -> list[str]:
    """The ways to name the folders that hold a file, the nearest first: ``dry/A``, ``A``, ``dry``."""
    folders = [unicodedata.normalize("NFC", folder) for folder in source.parts[1:-1]]
    return ["/".join(folders[start:end]) for end in range(len(folders), 0, -1) for start in range(end)]


def _plant_names(source: Path) -> list[str]:
    """The starts of a file's name, the longest first: ``col_0`` and ``col`` for ``col_0_day4.ply``."""
    name = unicodedata.normalize("NFC", bare_name(source))
    return [name[: gap.start()] for gap in reversed(list(re.finditer(r"(?<=.)[-_ ]", name)))]
