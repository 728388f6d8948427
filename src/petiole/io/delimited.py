"""Delimited text as rows of cells, for clouds and for users' tables alike."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import TextIO

import polars as pl
from charset_normalizer import from_bytes

from petiole.core.errors import FileError

WHITESPACE = " "
SEPARATORS = (";", "\t", "|", ",")  # The comma is last, as it may also be a decimal mark.
CELL_BREAK = "\x1f"
Rows = dict[int, list[str]]  # Cells by line number, from 1.

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's "CSV UTF-8", "Unicode Text" and "CSV".
_SAMPLE_BYTES = 1 << 16


def open_text(path: Path, sample_bytes: int = _SAMPLE_BYTES) -> TextIO:
    """The file as text, in the encoding of its first lines. Later bytes that do not fit become U+FFFD."""
    with path.open("rb") as file:
        sample = file.read(sample_bytes)
    if len(sample) == sample_bytes and b"\0" not in sample:
        sample = sample.rpartition(b"\n")[0] or sample  # Whole characters only.
    found = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    fitting = {encoding for match in found for encoding in match.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in fitting), None)
    # Letters beyond ASCII come in runs only in other scripts, whose code pages look alike in a short text.
    if encoding is None or (encoding == "cp1252" and re.search(rb"[\x80-\xff]{4}", sample)):
        raise FileError("it is not text in a known encoding; save it as UTF-8")
    return path.open(encoding=encoding.replace("utf_8", "utf_8_sig"), errors="replace")


def split_rows(text: str, separator: str, first_line: int = 1, strict: bool = True) -> pl.DataFrame:
    """The rows that are not empty: the ``line`` that each starts on, and its ``cells`` between `CELL_BREAK`s.

    Cells lose their quotes and padding. Unless `strict` is off, a stray quotation mark is an error.
    """
    if '"' in text:
        rows = _split_quoted(text, separator, first_line, strict)
    else:
        if separator == WHITESPACE:
            text = pl.Series([text.replace("\t", " ")]).str.replace_all("  +", " ").item()
        lines = pl.Series([text.replace(separator, CELL_BREAK)]).str.split("\n")[0]
        rows = lines.to_frame("cells").with_row_index("line", first_line)
    cells = pl.col("cells").str.strip_chars(CELL_BREAK if separator == WHITESPACE else " \t")
    if separator != WHITESPACE and (" " in text or "\t" in text):
        cells = cells.str.replace_all(f"[ \t]*{CELL_BREAK}[ \t]*", CELL_BREAK)
    return rows.with_columns(cells).filter(pl.col("cells").str.strip_chars_start(CELL_BREAK) != "")


def as_rows(text: str, separator: str, strict: bool = False) -> Rows:
    """`split_rows` as lists, for a short text."""
    rows = split_rows(text, separator, strict=strict).select("line", "cells")
    return {line: cells.split(CELL_BREAK) for line, cells in rows.iter_rows()}


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that is not empty."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def usual_width(rows: Iterable[list[str]]) -> int:
    """The commonest number of cells; of two that are as common, the greater."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _split_quoted(text: str, separator: str, first_line: int, strict: bool) -> pl.DataFrame:
    if separator == WHITESPACE and "\t" in text:
        text = re.sub(r'("[^"]*")|\t', lambda match: match[1] or " ", text)
    elif separator != WHITESPACE:
        text = re.sub(rf'" +(?=[\n{separator}])', '"', text)
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    starts, rows = [first_line], []
    try:
        for cells in reader:
            rows.append(CELL_BREAK.join(cells))
            starts.append(first_line + reader.line_num)
    except csv.Error as error:
        if strict:
            raise FileError(
                f"line {starts[-1]} has a quotation mark that is misplaced or never closed"
            ) from error
    return pl.DataFrame({"line": starts[:-1], "cells": rows}, {"line": pl.UInt32, "cells": pl.String})
