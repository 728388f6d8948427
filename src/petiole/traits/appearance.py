"""The colour of plants, leaves and organs, and the means of any other field."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import CloudError
from petiole.io.colours import unit_colours
from petiole.io.fields import field_name, find_field

COLOUR_POINTS = 5000  # Of each part: their mean is within a level or so of that of all.
YELLOWED_HUES = (10, 70)  # Degrees: from brown to yellow. Young, pale leaves are at 80 or more.
GREY = 0.12  # Below this saturation a point has no hue, as in a highlight.


def fields_to_average(cloud: Cloud, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The (N,) values of the named fields, by the title of the column for their mean."""
    fields = {name: np.asarray(find_field(cloud, name)) for name in names}
    for name, values in fields.items():
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise CloudError(f"the field {name!r} is not a number for each point; give --mean-of another")
    return {f"mean_{name}": values for name, values in fields.items()}


def with_appearance(
    table: pl.DataFrame,
    parts: Sequence[np.ndarray],
    cloud: Cloud,
    averaged: Mapping[str, np.ndarray],
    foliage: np.ndarray | None = None,
) -> pl.DataFrame:
    """A table with the colour columns, if the cloud has colour, and the means of fields.

    Args:
        parts: For each row of the table, the rows of its points in the cloud.
        foliage: (N,) bool: the points that count in ``yellowed_share``. By default all do.
    """
    if not parts:
        return table
    columns = _colours(parts, cloud, foliage)
    if averaged:
        rows, part = _joined(parts)
        for title, values in averaged.items():
            own = values[rows].astype(float)
            columns[title] = _means(own, np.isfinite(own), part, len(parts))
    return table.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in columns.items())


def _colours(parts: Sequence[np.ndarray], cloud: Cloud, foliage: np.ndarray | None) -> dict[str, np.ndarray]:
    if not cloud.fields.keys() >= set(COLOURS):
        return {}
    rows, part = _joined([rows[:: 1 + len(rows) // COLOUR_POINTS] for rows in parts])
    rgb = _fractions(cloud, COLOURS, rows)
    if rgb is None:
        return {}
    painted = np.asarray(rgb.any(axis=0))  # Programs leave black the points that no camera saw.

    def mean(values: np.ndarray, counted: np.ndarray = painted) -> np.ndarray:
        return _means(values, counted, part, len(parts))

    red, green, blue = map(mean, rgb)
    hues = hue(*rgb)
    is_grey = np.ptp(rgb, axis=0) < GREY * rgb.max(axis=0)
    yellowed = (hues >= YELLOWED_HUES[0]) & (hues < YELLOWED_HUES[1]) & ~is_grey
    columns = {
        "red": 255 * red,
        "green": 255 * green,
        "blue": 255 * blue,
        "hue": hue(red, green, blue),
        "green_index": (2 * green - red - blue) / (2 * green + red + blue),
        "yellowed_share": mean(yellowed, painted if foliage is None else painted & foliage[rows]),
    }
    infrared = field_name(cloud, "nir")
    if infrared and (bands := _fractions(cloud, [infrared] * 3, rows)) is not None:
        nir = mean(bands[0])
        columns["ndvi"] = (nir - red) / np.where(nir + red > 0, nir + red, np.nan)
    return columns


def hue(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    """The hue of HSV, in degrees: 0 is red, 60 yellow and 120 green. NaN for grey."""
    brightest = np.maximum(np.maximum(red, green), blue)
    chroma = brightest - np.minimum(np.minimum(red, green), blue)
    chroma[chroma == 0] = np.nan
    sixths = np.select(
        [brightest == red, brightest == green],
        [(green - blue) / chroma, (blue - red) / chroma + 2],
        (red - green) / chroma + 4,
    )
    return np.asarray(60 * sixths % 360)


def _fractions(cloud: Cloud, names: Sequence[str], rows: np.ndarray) -> np.ndarray | None:
    """(3, R) three fields from 0 to 1; None if they are empty, as unused ones are in LAS."""
    channels = {channel: cloud.fields[name][rows] for channel, name in zip(COLOURS, names, strict=True)}
    values = unit_colours(Cloud(np.empty((len(rows), 3)), channels))
    return None if values is None or not values.any() else np.ascontiguousarray(values.T)


def _joined(parts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of all parts, and the part of each."""
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(rows) for rows in parts])


def _means(values: np.ndarray, counted: np.ndarray, part: np.ndarray, parts: int) -> np.ndarray:
    """(parts,) means of the counted values; NaN where there are none."""
    counts = np.bincount(part[counted], minlength=parts)
    return np.asarray(np.bincount(part[counted], values[counted], parts) / np.where(counts, counts, np.nan))
