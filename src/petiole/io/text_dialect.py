"""How a text table is written, worked out from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from petiole.core.errors import FileError
from petiole.io.text_cells import WHITESPACE, grouped, is_comment, is_number, split, trimmed
from petiole.io.text_names import axis_columns, header_names

_SEPARATORS = (";", "\t", "|", ",", WHITESPACE)
_ADD_A_HEADER = "add a first line that names the columns x, y and z"
_Rows = dict[int, list[str]]  # Cells by line number.


@dataclass(frozen=True)
class Dialect:
    """Line numbers count from 1, and columns from 0.

    Attributes:
        first_line: The first line of points.
        names: One for each column; empty where the file gives none.
        required: The number of cells that every row must have.
        axes: The columns of x, y and z.
        count: The number of points that a line above them promises.
    """

    separator: str
    decimal_mark: str
    first_line: int
    names: list[str]
    required: int
    axes: list[int]
    count: int | None


def find_dialect(head: Sequence[str]) -> Dialect:
    """The dialect of a table that starts with these lines."""
    lines = _whole_lines(head)
    separator = max(_SEPARATORS, key=lambda candidate: _fitness(lines, candidate))
    rows = {number: split(line, separator) for number, line in lines.items() if not is_comment(line)}
    points = _point_rows(rows)
    if not points:
        raise FileError("not a point cloud: no line near its start holds three numbers")
    width = len(next(iter(points.values())))
    filled = max(len(trimmed(cells)) for cells in points.values())

    numbered = _numbered_header(points, separator)
    first = next(n for n, cells in rows.items() if n != numbered and (n in points or _is_data(cells, width)))
    above = {number: line for number, line in lines.items() if number < first}
    points.pop(numbered, None)
    header_line, names = _find_header(above, separator, filled)
    if names and len(names) == filled - 1 and lines[first][0] == lines[header_line][0] == '"':
        names = ["", *names]  # R names no column for its row names.
    if names:
        first = next(
            (n for n in rows if header_line < n < first and _is_incomplete_point(rows[n], width)), first
        )
    axes = axis_columns(names) or _unnamed_axes(points, skip_index=bool(numbered and not rows[numbered][0]))
    if separator == "," and len(names) < filled:
        _refuse_split_decimals(points, len(names))
    counts = [trimmed(cells) for number, cells in rows.items() if number < first]
    count = next(
        (int(c[0]) for c in reversed(counts) if len(c) == 1 and re.fullmatch(r"\d{1,18}", c[0])), None
    )
    required = max(filled, max(axes) + 1)
    mark = _decimal_mark([cells[axis] for cells in points.values() for axis in axes if axis < width])
    return Dialect(separator, mark, first, names + [""] * (width - len(names)), required, axes, count)


def _whole_lines(head: Sequence[str]) -> dict[int, str]:
    """The lines that are not blank, by number. A quoted cell that runs over several joins them."""
    lines: dict[int, str] = {}
    start = 0
    for number, line in enumerate(head, 1):
        if start:
            lines[start] += " " + line.rstrip("\n")
            start = 0 if line.count('"') % 2 else start
        elif line.strip():
            lines[number] = line.rstrip("\n")
            opens_cell = line.count('"') % 2 and re.search(r'[\s,;|]"(?:[^"]|"")*$', line)
            start = number if opens_cell and not is_comment(line) else 0
    return lines


def _fitness(lines: dict[int, str], separator: str) -> tuple[bool, int]:
    """Whether the separator parts a header over some points, and how many lines it parts alike."""
    points = _point_rows({n: split(line, separator) for n, line in lines.items() if not is_comment(line)})
    first = next(iter(points), 0)
    if separator == "\t" and any(
        len(c.split()) > 1 and all(map(is_number, c.split())) for c in points.get(first, ())
    ):
        return False, 0
    above = (line.lstrip("#/% ") for number, line in lines.items() if number < first)
    return any(axis_columns(split(line, separator)) for line in above), len(points)


def _point_rows(rows: _Rows) -> _Rows:
    """The rows of the usual width among those with three numbers."""
    points = {number: cells for number, cells in rows.items() if sum(map(is_number, cells)) >= 3}
    widths = Counter(map(len, points.values()))
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    return {number: cells for number, cells in points.items() if len(cells) == usual}


def _is_data(cells: list[str], width: int) -> bool:
    """Whether a line is a point, though perhaps a faulty one, and no title."""
    filled = [cell for cell in cells if cell]
    numbers = [cell for cell in filled if is_number(cell)]
    if len(numbers) < 2:
        return False
    mostly_numbers = is_number(filled[0]) and 2 * len(numbers) > len(filled)
    return mostly_numbers or (len(cells) == width and not any(cell.isdecimal() for cell in numbers))


def _is_incomplete_point(cells: list[str], width: int) -> bool:
    """For a line below the header, which might also give units or a count."""
    is_count = len(trimmed(cells)) == 1 and cells[0].isdecimal()
    return len(cells) == width and not is_count and any(re.fullmatch(r"\D?[\d.,+-]*\d", c) for c in cells)


def _numbered_header(points: _Rows, separator: str) -> int:
    """The line of the header ``0,1,2`` that pandas gives to an array, or 0."""
    (number, first), *others = points.items()
    labels = first if first[0] else first[1:]
    counts_up = labels == [str(index) for index in range(len(labels))]
    fractional = all("." in cells[1] and "." in cells[2] for _, cells in others)
    return number if separator == "," and counts_up and fractional and len(others) >= 10 else 0


def _find_header(above: dict[int, str], separator: str, width: int) -> tuple[int, list[str]]:
    """The last line above the points that names x, y and z, and its names."""
    for number, line in reversed(above.items()):
        names = header_names(line, separator, width)
        if axis_columns(names) and (len(names) <= width or separator != WHITESPACE):
            return number, names
    if above and not is_comment(last := above[max(above)]):
        _refuse_other_header(max(above), trimmed(split(last, separator)), separator, width)
    return 0, []


def _refuse_other_header(number: int, names: list[str], separator: str, width: int) -> None:
    """A full row of names without the axes heads some other table. With spaces it may as well be a title."""
    if len(names) != width or all(re.fullmatch(r"(?i)(v|x|var|col|column|field)?[ _]?\d*", n) for n in names):
        return
    if separator != WHITESPACE or any(re.fullmatch(r"(?i)[xyz]|id|lat(itude)?", name) for name in names):
        raise FileError(
            f"line {number}: no columns are named x, y and z in {', '.join(names)[:80]!r}; "
            "if this is a point cloud, give its coordinates those names"
        )


def _unnamed_axes(points: _Rows, skip_index: bool) -> list[int]:
    """The first three columns of numbers."""
    columns = list(zip(*points.values(), strict=True))
    numeric = [i for i, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) >= len(cells)][
        skip_index:
    ]
    if len(numeric) < 3:
        raise FileError("not a point cloud: fewer than three of its columns hold numbers")
    first, *others = (columns[index] for index in numeric[:4])
    counts_rows = len(first) >= 10 and any(first == tuple(map(str, range(n, n + len(first)))) for n in (0, 1))
    if counts_rows and len(others) == 3 and all(re.search(r"[.,]\d*[1-9]", " ".join(c)) for c in others):
        raise FileError(f"line {min(points)}: the first column may be x or a row number; {_ADD_A_HEADER}")
    return numeric[:3]


def _refuse_split_decimals(points: _Rows, named: int) -> None:
    """``1,05,2,50,3,25`` may be three numbers with decimal commas."""
    if any("." in cell or "," in cell for cells in points.values() for cell in cells):
        return
    for number, cells in points.items():
        if len(cells) >= named + 3 and (
            named or (len(cells) >= 6 and any(re.match(r"0\d", c) for c in cells[1:3]))
        ):
            raise FileError(
                f"line {number}: commas seem to part both columns and decimals in {','.join(cells)[:60]!r}; "
                "save the file with semicolons or decimal points"
            )


def _decimal_mark(cells: list[str]) -> str:
    """A comma, if coordinates show that it is no mark of thousands: ``0,5`` does, ``1,234`` does not."""

    def evidence(mark: str) -> int:
        last_mark = re.compile(rf"[{mark}]\d+(?:[eE].*)?$")
        return sum(bool(last_mark.search(cell)) and not re.fullmatch(grouped(mark), cell) for cell in cells)

    always = all("," in cell and "." not in cell for cell in cells if re.search("[1-9]", cell))
    return "," if evidence(",") > evidence(".") or (always and not evidence(".")) else "."
