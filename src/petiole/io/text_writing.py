"""Clouds as text, in the forms that CloudCompare and PDAL read."""

import csv
import re
from io import StringIO
from pathlib import Path

import numpy as np
import polars as pl

from petiole.core.cloud import Cloud
from petiole.core.field_names import SCALAR_PREFIX
from petiole.io.colours import are_fractions, with_byte_colours
from petiole.io.columns import are_bytes
from petiole.io.fields import AXES, COLOURS, NORMALS
from petiole.io.packing import spread_lists

PTS_COLUMNS = {1: ("intensity",), 3: COLOURS, 4: ("intensity", *COLOURS)}
# In a CSV file, text that a spreadsheet would run as a formula stands behind an apostrophe.
FORMULA = r"'*[=+@-]"


def write(cloud: Cloud, path: Path) -> None:
    """CSV has commas and a plain header. The others have spaces and CloudCompare's header, or that of PTS."""
    suffix, fields = path.suffix.lower(), spread_lists(cloud.fields)
    if suffix == ".csv":
        head = _title_line([*AXES, *(re.sub(f"^({FORMULA})", r"'\1", name) for name in fields)], ",")
    elif suffix == ".pts" and _is_plain_pts(fields):
        head = f"{len(cloud)}\n"
    else:
        fields = with_byte_colours(fields)
        head = _title_line(["//X", "Y", "Z", *_cloudcompare_titles(fields)], " ")
        head += f"{len(cloud)}\n" if suffix == ".pts" else ""
    columns = (_column(values) for values in (*cloud.xyz.T, *fields.values()))
    table = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    if suffix == ".csv":
        table = table.with_columns(pl.col(pl.String).str.replace(f"^({FORMULA})", "'$1"))
    with path.open("wb", buffering=0) as file:
        file.write(head.encode())
        table.write_csv(file, include_header=False, separator="," if suffix == ".csv" else " ")


def _title_line(titles: list[str], separator: str) -> str:
    line, one_line_each = StringIO(), (" ".join(title.splitlines()) for title in titles)
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(one_line_each)
    return line.getvalue()


def _is_plain_pts(fields: dict[str, np.ndarray]) -> bool:
    """Whether the fields are just those that the format has columns for."""
    if tuple(fields) not in ((), PTS_COLUMNS[1], PTS_COLUMNS[4]):
        return False
    values = list(fields.values())
    return all(own.dtype.kind in "iuf" for own in values) and are_bytes(values[1:])


def _cloudcompare_titles(fields: dict[str, np.ndarray]) -> list[str]:
    """CloudCompare goes by the values of a column that is no ``scalar``, and takes labels for normals."""
    known = dict(zip(COLOURS, ("Rf", "Gf", "Bf") if are_fractions(fields) else COLOURS, strict=True))
    known |= {name: name for name in NORMALS}
    return [known.get(name, SCALAR_PREFIX + name) for name in fields]


def _column(values: np.ndarray) -> pl.Series:
    if values.dtype.kind == "f":
        return pl.Series(values.astype(np.float64))
    if values.dtype.kind in "biu":
        return pl.Series(values.astype(np.uint8 if values.dtype == bool else values.dtype.name))
    return pl.Series(values.astype(np.dtypes.StringDType()).tolist(), dtype=pl.String)
