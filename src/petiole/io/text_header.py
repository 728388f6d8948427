"""How a text table of points is laid out, by its first lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from petiole.core.errors import FileError
from petiole.io.columns import NAME_THEM, coordinate_columns, names_an_axis, title_unit
from petiole.io.delimited import SEPARATORS, WHITESPACE, Rows, split_rows, trimmed, usual_width
from petiole.io.text_numbers import MISSING, decimal_mark, is_number

COMMENT = re.compile(rf'(?m)^[ \t"]*(?!{MISSING})(?:#|//|%).*|(?<=\d)[ \t]+(?:#|//) [^"\n]*$')
_LEAD_IN = re.compile(r"(?i)^ *(?:#+|//|%)? *(?:(?:columns|fields|format) *: *)?")
_NUMBERED_TITLE = re.compile(r"(?i)(v|x|var|col|column|field)?[ _]?\d*")
_TELLING_TITLE = re.compile(r"(?i)id|index|t|time(stamp)?|lat(itude)?")


@dataclass(frozen=True)
class Header:
    separator: str
    decimal_mark: str
    first_line: int  # Of points, counting from 1.
    titles: list[str]  # One for each column; empty where the file gives none.
    required: int  # The number of cells that every row must have.
    axes: list[int]  # The columns of x, y and z, counting from 0.
    units: list[str]  # Theirs, where the titles or a row below them give any.
    count: int | None  # The number of points that a line above them promises.


def find_header(head: str, columns: Sequence[str | int] | None) -> Header:
    """The layout of the table that starts with this text. `columns` are the user's x, y and z."""
    splits = {one: split_rows(COMMENT.sub("", head), one) for one in (*SEPARATORS, WHITESPACE)}
    separator = max(splits, key=lambda one: len(_point_rows(splits[one])))
    rows, points = splits[separator], _point_rows(splits[separator])
    if not points:
        raise FileError("not a point cloud: no line near its start holds three numbers")
    width = usual_width(points.values())
    filled = max(len(trimmed(cells)) for cells in points.values())
    if separator == "," and _is_pandas_header(points):
        del rows[min(points)], points[min(points)]

    # A faulty point must be reported, and not passed over as a title.
    first_line = next(line for line, cells in rows.items() if line in points or _is_mostly_numbers(cells))
    title_line, titles = _find_titles(head.split("\n")[: first_line - 1], separator, filled, columns)
    below = {line: cells for line, cells in rows.items() if titles and title_line < line < first_line}
    first_line = next((line for line, cells in below.items() if _has_a_value(cells, width)), first_line)
    if separator == ",":
        _refuse_split_decimals(points, len(titles))

    titles += [""] * (width - len(titles))
    axes = _find_axes(titles, points, columns)
    unit_rows = [cells for line, cells in below.items() if line < first_line and len(cells) >= filled]
    with_units = [f"({cell.strip('()[]')})" for cell in unit_rows[0]] if unit_rows else titles
    units = [title_unit(with_units[axis]) for axis in axes]
    mark = decimal_mark([cells[axis] for cells in points.values() for axis in axes if axis < width])
    counts = [int(cells[0]) for line, cells in rows.items() if line < first_line and is_count(cells)]
    required = max(filled, max(axes) + 1)
    return Header(separator, mark, first_line, titles, required, axes, units, counts[-1] if counts else None)


def is_count(cells: list[str]) -> bool:
    """Whether a row is a number of points, such as starts each scan of a PTS file."""
    return bool(re.fullmatch(r"\d{1,18}", cells[0])) and not any(cells[1:])


def _point_rows(rows: Rows) -> Rows:
    """The rows of the usual width, among those with three numbers and no cell of several."""
    points = {
        line: cells
        for line, cells in rows.items()
        if sum(map(is_number, cells)) >= 3
        and not any(" " in c and all(map(is_number, c.split())) for c in cells)
    }
    width = usual_width(points.values())
    return {line: cells for line, cells in points.items() if len(cells) == width}


def _is_mostly_numbers(cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return is_number(cells[0]) and numbers >= 2 and 2 * numbers > sum(map(bool, cells))


def _has_a_value(cells: list[str], width: int) -> bool:
    """For a line below the titles, which might also give units or a count."""
    has_number = any(re.fullmatch(r"\D?[\d.,+-]*\d", cell) for cell in cells)
    return has_number and len(cells) == width and not is_count(cells)


def _is_pandas_header(points: Rows) -> bool:
    """Whether the first row is the ``0,1,2`` that pandas puts above an array."""
    first, *others = points.values()
    labels = first if first[0] else first[1:]
    counts_up = labels == [str(index) for index in range(len(labels))]
    return counts_up and len(others) >= 10 and all("." in cells[1] and "." in cells[2] for cells in others)


def _find_titles(
    lines: list[str], separator: str, width: int, columns: Sequence[str | int] | None
) -> tuple[int, list[str]]:
    """The line of the titles among those above the points, and the titles; 0 and none if there are none."""
    by_title = any(not str(column).isdecimal() for column in columns or ())
    above = [(number, line) for number, line in enumerate(lines, 1) if line.strip()][::-1]
    for number, line in above:
        for titles in (_titles(line, own, width) for own in (separator, WHITESPACE, ",")):
            chosen = by_title and len(titles) >= width and coordinate_columns(titles, columns)
            if chosen or sum(map(names_an_axis, titles)) >= 3:
                return number, titles
    for number, line in above[:1]:
        titles = _titles(line, separator, width)
        # Words between spaces may as well be a heading, and a comment may be anything.
        plainly_titles = separator != WHITESPACE and not COMMENT.match(line)
        telling = any(names_an_axis(title) or _TELLING_TITLE.fullmatch(title) for title in titles)
        meaningful = not all(map(_NUMBERED_TITLE.fullmatch, titles))
        if len(titles) == width and meaningful and (plainly_titles or telling):
            return number, titles
    return 0, []


def _titles(line: str, separator: str, width: int) -> list[str]:
    titles = trimmed(split_rows(_LEAD_IN.sub("", line), separator).get(1, []))
    if line.startswith('"') and len(titles) == width - 1:
        return ["", *titles]  # R gives its row names no title.
    if separator != WHITESPACE or len(titles) <= width:
        return titles
    # Spaces also part a title's words, as in "X (mm) Y (mm) Z (mm)" or "X Y Z Scalar field Nx Ny Nz".
    with_units = re.split(r" (?![(\[])", " ".join(titles))
    by_capitals = re.split(r" (?=[A-Z])", " ".join(titles))
    before_remark = re.split(r" [(#]|;", " ".join(titles))[0].split()
    fitting = (joined for joined in (with_units, before_remark, by_capitals) if len(joined) == width)
    return next(fitting, with_units[:3] if all(map(names_an_axis, with_units[:3])) else [])


def _find_axes(titles: list[str], points: Rows, columns: Sequence[str | int] | None) -> list[int]:
    if not columns and not any(titles):
        by_column = enumerate(zip(*points.values(), strict=True))
        numeric = [index for index, cells in by_column if 2 * sum(map(is_number, cells)) >= len(cells)]
        if len(numeric) < 3:
            raise FileError("not a point cloud: fewer than three of its columns hold numbers")
        return numeric[:3]
    if axes := coordinate_columns(titles, columns):
        return axes
    listed = ", ".join(titles)[:80] if any(titles) else f"{len(titles)} untitled columns"
    if columns:
        raise FileError(f"--columns {','.join(map(str, columns))} names no three of its columns: {listed}")
    raise FileError(f"no columns are named x, y and z in {listed!r}; if this is a point cloud, {NAME_THEM}")


def _refuse_split_decimals(points: Rows, titled: int) -> None:
    """``1,05,2,50,3,25`` may be three numbers with decimal commas."""
    if any("." in cell or "," in cell for cells in points.values() for cell in cells):
        return
    for line, cells in points.items():
        padded_fraction = len(cells) >= 6 and any(re.match(r"0\d", cell) for cell in cells[1:3])
        if len(trimmed(cells)) >= titled + 3 and (titled or padded_fraction):
            raise FileError(
                f"line {line}: commas seem to part both columns and decimals in {','.join(cells)[:60]!r}; "
                "save the file with semicolons or decimal points"
            )
