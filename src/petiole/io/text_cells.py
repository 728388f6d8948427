"""The cells of a text table: splitting lines, and what counts as a number."""

import csv
import re
from collections.abc import Iterable, Iterator

WHITESPACE = " "
COMMENT_MARKS = ("#", "//", "%")
# How spreadsheets, R, databases and C libraries write a value that is missing.
MISSING = r"(?i:[+-]?nan(?:\(ind\))?|n/?a|null|none|-?1\.#(?:qnan|ind)0*|#n/a|#(?:div/0|value|ref|num)!)"
_NUMBER = re.compile(
    rf"[+\u2212-]?(?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:[eE][+-]?\d+)?|(?i:[+-]?inf(?:inity)?)|{MISSING}"
)


def is_number(cell: str) -> bool:
    """Whether a cell is written like a number, with either decimal mark, or like a missing one."""
    return _NUMBER.fullmatch(cell) is not None


def grouped(mark: str) -> str:
    """A pattern for a whole number with this mark between its thousands."""
    return rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def is_comment(line: str) -> bool:
    return line.lstrip(' \t"').startswith(COMMENT_MARKS) and not re.match(MISSING, line.lstrip())


def without_remarks(text: str) -> str:
    """The text without comments at the ends of lines, as in ``1 2 3 # first``."""
    return re.sub(r'(?m)(?<=\d)[ \t]+(?:#|//) [^"\n]*$', "", text) if "#" in text or "/" in text else text


def without_quoting_comments(text: str) -> str:
    """The text with comments blanked if they hold a quotation mark, which would open a cell."""
    return re.sub(r'(?m)^[ \t]*[#/%].*".*', lambda line: "" if is_comment(line[0]) else line[0], text)


def quoted_rows(
    lines: Iterable[str], separator: str, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The index of each row's first line, and its cells. A quoted cell may hold separators and line ends."""
    if separator == WHITESPACE:
        lines = (
            re.sub(r'("[^"]*")|\t', lambda m: m[1] or " ", line) if "\t" in line else line for line in lines
        )
    reader, index = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 0
    for cells in reader:
        yield index, cells
        index = reader.line_num


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, without their quotes and padding."""
    line = without_remarks(line.strip() if separator == WHITESPACE else line)
    return [cell.strip() for _, cells in quoted_rows([line], separator) for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that is not empty."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]
