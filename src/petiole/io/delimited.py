"""Delimited text as rows of cells, for clouds and for users' tables alike."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import TextIO

import polars as pl

from petiole.core.errors import FileError

WHITESPACE = " "
SEPARATORS = (";", "\t", "|", ",")  # The comma is last, as it may also be a decimal mark.
Rows = dict[int, list[str]]  # Cells by line number, from 1.

# Excel's "CSV UTF-8" and "Unicode Text", and its plain "CSV" in each language of Windows.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp932", "gb18030", "cp949", "cp950"]
_ENCODINGS += [f"cp{page}" for page in range(1250, 1258)]


def open_text(path: Path, sample_bytes: int = 1 << 16) -> TextIO:
    """The file as text, in the encoding of its first lines. Later bytes that do not fit become U+FFFD."""
    with path.open("rb") as file:
        sample = file.read(sample_bytes)
    if sample.isascii():
        return path.open(encoding="utf-8", errors="replace")
    import chardet  # Most clouds need not wait for its models.

    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=sample_bytes)["encoding"]
    if encoding is None:
        raise FileError("it is not text in a known encoding; save it as UTF-8")
    if "utf" not in encoding.lower():  # A few words may fit several code pages.
        words = dict.fromkeys(re.findall(r"[\w\x80-\uffff]+", sample.decode(encoding, "replace")))
        shown = ", ".join([word for word in words if not word.isascii()][:3])
        doubt = f"{path} is not Unicode, and was read as {encoding}: {shown}"
        warnings.warn(f"{doubt}. If that is misspelt, save it as UTF-8", UnicodeWarning, stacklevel=1)
    return path.open(encoding=encoding, errors="replace")


def split_rows(text: str, separator: str, first_line: int = 1, strict: bool = False) -> Rows:
    """The rows that are not empty, without quotes and padding. If `strict`, a stray quote is an error."""
    if separator == WHITESPACE:
        text = re.sub(r'("[^"]*")|\t', lambda match: match[1] or " ", text)
    text = re.sub(rf'(?m)(?<! ) ++$|(?<=") ++(?=[{separator}])', "", text)
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    rows, line = {}, first_line
    try:
        for cells in reader:
            if any(own := [cell.strip(" \t") for cell in cells]):
                rows[line] = own
            line = first_line + reader.line_num
    except csv.Error as error:
        if strict:
            raise FileError(f"line {line} has a quotation mark that is misplaced or never closed") from error
    return rows


def split_plain(text: str, separator: str, width: int) -> pl.DataFrame | None:
    """As `split_rows`, but quick: a row for each line, with nulls for empty cells. None if that fails."""
    pad = " " if separator == "\t" else " \t"
    if any(mark in f"\n{text}" for mark in (("\t", "  ", " \n", "\n ") if separator == WHITESPACE else pad)):
        if '"' in text:
            return None
        gap = f"[{pad}]+" if separator == WHITESPACE else f"[{pad}]*[{separator}][{pad}]*"
        lines = pl.Series([text]).str.replace_all(f"(?m)^[{pad}]+|[{pad}]+$", "")
        text = lines.str.replace_all(gap, separator).item()
    titles = separator.join(map(str, range(width)))
    try:
        table = pl.read_csv(f"{titles}\n{text}".encode(), separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    return table if len(table) == text.count("\n") + (not text.endswith("\n")) else None


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that is not empty."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def usual_width(rows: Iterable[list[str]]) -> int:
    """The commonest number of cells; of two that are as common, the greater."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)
